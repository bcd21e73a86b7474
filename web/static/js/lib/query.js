// Runs queries. Aborting the signal closes the connection, which cancels the query on the server.

import { ApiError, errorOf, events, post } from './api.js';

/** @typedef {{name: string, type: string}} Column The type is SQL's. */
/** @typedef {{columns: Column[], rows: any[][]}} Result */

/** @param {{text: string}} query @param {AbortSignal} [signal] @param {Record<string, unknown>} [context] @returns {Promise<Result>} */
export async function select(query, signal, context) {
  const reply = await post('druid/v2/sql', { query: query.text, resultFormat: 'array', header: true, sqlTypesHeader: true, context }, signal);
  const [names, types] = reply.splice(0, 2);
  return { columns: names.map((/** @type {string} */ name, /** @type {number} */ i) => ({ name, type: types[i] })), rows: reply };
}

/** @param {{columns: {name: string, sqlType: string}[]}} event @returns {Column[]} */
export const columnsOf = ({ columns }) => columns.map(({ name, sqlType }) => ({ name, type: sqlType }));

/** @typedef {{done: number, result?: Result, truncated?: boolean}} Progress The result is that of the share of rows that is done, newest first. */

/**
 * Like select, for a query that only reads. It reports on the way.
 * @param {{text: string}} query @param {AbortSignal} signal @param {Record<string, unknown>} context @param {(progress: Progress) => void} report
 * @returns {Promise<Result>}
 */
export async function selectProgressively(query, signal, context, report) {
  /** @type {any[][][]} */
  const parts = [];
  for await (const { kind, data } of events('api/v1/progressive', { query: query.text, context }, signal)) {
    if (kind === 'error') throw errorOf(data);
    if (kind === 'progress') report(data);
    if (kind === 'interim') report({ done: data.done, truncated: data.truncated, result: { columns: columnsOf(data), rows: data.rows } });
    if (kind === 'rows' || kind === 'result') parts.push(data.rows);
    if (kind === 'result') return { columns: columnsOf(data), rows: parts.flat() };
  }
  throw new ApiError('The connection ended before the answer was complete.');
}

/** @param {Result} result @returns {Record<string, any>[]} */
export const toRecords = ({ columns, rows }) => rows.map((row) => Object.fromEntries(columns.map((column, i) => [column.name, row[i]])));

/** @param {{text: string}} query @param {AbortSignal} [signal] */
export const records = (query, signal) => select(query, signal).then(toRecords);

/** @param {Column} column */
export const isNumeric = ({ type }) => ['BIGINT', 'INTEGER', 'DOUBLE', 'FLOAT', 'DECIMAL'].includes(type);

/** @param {Column} column */
export const isTime = ({ type }) => type === 'TIMESTAMP' || type === 'DATE';
