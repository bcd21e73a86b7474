// What a view can measure.

import { isNumeric } from '../lib/query.js';
import { name, sql } from '../lib/sql.js';

/** @typedef {import('../lib/sql.js').Sql} Sql */
/** @typedef {{of: string, column?: string}} Measure */

/**
 * An aggregate that counts or adds up is zero where there are no rows; any other has no value there.
 * @type {Record<string, {label: string, write: (column: Sql) => Sql, takes: (column: import('../lib/query.js').Column) => boolean, zero?: boolean}>}
 */
export const aggregates = {
  count: { label: 'Rows', write: () => sql`COUNT(*)`, takes: () => false, zero: true },
  sum: { label: 'Sum of', write: (column) => sql`SUM(${column})`, takes: isNumeric, zero: true },
  avg: { label: 'Average', write: (column) => sql`AVG(CAST(${column} AS DOUBLE))`, takes: isNumeric },
  min: { label: 'Least', write: (column) => sql`MIN(${column})`, takes: isNumeric },
  max: { label: 'Greatest', write: (column) => sql`MAX(${column})`, takes: isNumeric },
  p50: { label: 'Median', write: (column) => sql`QUANTILE_CONT(${column}, 0.5)`, takes: isNumeric },
  p95: { label: '95th percentile of', write: (column) => sql`QUANTILE_CONT(${column}, 0.95)`, takes: isNumeric },
  p99: { label: '99th percentile of', write: (column) => sql`QUANTILE_CONT(${column}, 0.99)`, takes: isNumeric },
  distinct: { label: 'Distinct', write: (column) => sql`COUNT(DISTINCT ${column})`, takes: (column) => isDimension(column), zero: true },
};

/** @param {import('../lib/query.js').Column} column */
export const isDimension = (column) => isNumeric(column) || column.type === 'VARCHAR';

/** @param {Measure} measure */
export const measureLabel = ({ of, column = '' }) => `${aggregates[of].label} ${column}`.trim();

/** @param {Measure} measure */
export const measureSql = ({ of, column = '' }) => aggregates[of].write(name(column));

/** @param {import('../lib/query.js').Column[]} columns @returns {Measure[]} */
export const possibleMeasures = (columns) => [{ of: 'count' }, ...Object.entries(aggregates).flatMap(([of, { takes }]) =>
  columns.filter(takes).map((column) => ({ of, column: column.name })))];
