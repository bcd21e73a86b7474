// Runs queries. Aborting the signal closes the connection, which cancels the query on the server.

import { post } from './api.js';

/** @typedef {{name: string, type: string}} Column The type is SQL's. */
/** @typedef {{columns: Column[], rows: any[][]}} Result */

/** @param {{text: string}} query @param {AbortSignal} [signal] @param {Record<string, unknown>} [context] @returns {Promise<Result>} */
export async function select(query, signal, context) {
  const reply = await post('druid/v2/sql', { query: query.text, resultFormat: 'array', header: true, sqlTypesHeader: true, context }, signal);
  const [names, types] = reply.splice(0, 2);
  return { columns: names.map((/** @type {string} */ name, /** @type {number} */ i) => ({ name, type: types[i] })), rows: reply };
}

/** @param {Result} result @returns {Record<string, any>[]} */
export const toRecords = ({ columns, rows }) => rows.map((row) => Object.fromEntries(columns.map((column, i) => [column.name, row[i]])));

/** @param {{text: string}} query @param {AbortSignal} [signal] */
export const records = (query, signal) => select(query, signal).then(toRecords);

/** @param {Column} column */
export const isNumeric = ({ type }) => ['BIGINT', 'INTEGER', 'DOUBLE', 'FLOAT', 'DECIMAL'].includes(type);

/** @param {Column} column */
export const isTime = ({ type }) => type === 'TIMESTAMP' || type === 'DATE';
