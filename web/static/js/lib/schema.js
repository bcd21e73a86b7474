// What tables there are.

import { get } from './api.js';
import { records } from './query.js';
import { name, sql } from './sql.js';

/** @typedef {{schema: string, name: string, columns: import('./query.js').Column[]}} Table */

/** Every table, system tables and lookups included. @param {AbortSignal} [signal] @returns {Promise<Table[]>} */
export async function allTables(signal) {
  const columns = await records(sql`SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, DATA_TYPE FROM INFORMATION_SCHEMA.COLUMNS
    ORDER BY 1, 2, ORDINAL_POSITION`, signal);
  return [...Map.groupBy(columns, (c) => `${c.TABLE_SCHEMA}.${c.TABLE_NAME}`).values()].map((group) => ({
    schema: group[0].TABLE_SCHEMA,
    name: group[0].TABLE_NAME,
    columns: group.map((c) => ({ name: c.COLUMN_NAME, type: c.DATA_TYPE })),
  }));
}

/** Whether Ogham fills the table with records of its own work. @param {string} table */
export const isMonitoring = (table) => table === 'ogham_queries' || table === 'ogham_ingestion';

/** The tables of events, with the user's own first. @param {AbortSignal} [signal] */
export const dataTables = async (signal) => (await allTables(signal))
  .filter((table) => table.schema === 'druid' && table.columns.some((column) => column.name === '__time'))
  .sort((a, b) => +isMonitoring(a.name) - +isMonitoring(b.name));

/** @typedef {{name: string, connector: string, location: string, columns: import('./query.js').Column[], estimatedRows: number, timeoutSeconds: number, createdBy: string}} External */

/** @param {AbortSignal} [signal] @returns {Promise<External[]>} */
export const externalTables = (signal) => get('api/v1/external-tables', signal);

/** Each stored table's size. It is null for one without segments, and for a reader who sees only some of the rows. @param {AbortSignal} [signal] */
export async function tableSizes(signal) {
  const [all, external] = await Promise.all([records(sql`SELECT TABLE_NAME AS name, "rows", bytes, segments, live, COALESCE(deleted, 0) AS deleted
    FROM INFORMATION_SCHEMA.TABLES
    LEFT JOIN (SELECT datasource, SUM(num_rows) AS "rows", SUM(size) AS bytes, SUM(is_published) AS segments, SUM(num_rows * is_realtime) AS live
      FROM sys.segments GROUP BY 1) AS sizes ON sizes.datasource = TABLE_NAME
    LEFT JOIN (SELECT datasource, SUM(num_rows) AS deleted FROM sys.deleted_rows GROUP BY 1) AS gone ON gone.datasource = TABLE_NAME
    WHERE TABLE_SCHEMA = 'druid' ORDER BY 1`, signal), externalTables(signal)]);
  return all.filter((table) => !external.some((other) => other.name === table.name));
}

/** @param {import('./query.js').Column} column */
export const typeLabel = ({ type }) => type.toLowerCase();

/** How a table is written in a query. @param {{schema?: string, name: string}} table */
const tableSql = ({ schema = 'druid', name: table }) => (schema === 'druid' ? name(table) : sql`${name(schema)}.${name(table)}`);

/** @param {{schema?: string, name: string}} table */
export const firstRowsSql = (table) => sql`SELECT *\nFROM ${tableSql(table)}\nLIMIT 100`.text;
