// The SQL behind a view. It is laid out for reading, since people open it.

import { join, name, sql, timestamp } from '../lib/sql.js';
import { measureLabel, measureSql } from './measures.js';

/** @typedef {import('./view.js').View} View */
/** @typedef {import('./view.js').Filter} Filter */
/** @typedef {import('../lib/time.js').Range} Range */

/** A null is a value like any other here: "is not x" keeps the rows that have none. @param {Filter} filter */
function condition({ column, test, values }) {
  const field = name(column), known = values.filter((value) => value !== null), hasNull = known.length < values.length;
  switch (test) {
    case 'contains': return sql`ICONTAINS_STRING(${field}, ${values[0]})`;
    case 'min': return sql`${field} >= ${values[0]}`;
    case 'max': return sql`${field} <= ${values[0]}`;
    case 'in':
      if (!known.length) return sql`${field} IS NULL`;
      return hasNull ? sql`(${field} IN (${join(known)}) OR ${field} IS NULL)` : sql`${field} IN (${join(known)})`;
    case 'out':
      if (!known.length) return sql`${field} IS NOT NULL`;
      return hasNull ? sql`${field} NOT IN (${join(known)})` : sql`(${field} NOT IN (${join(known)}) OR ${field} IS NULL)`;
  }
}

/** @param {Pick<View, 'table' | 'filters'>} view @param {Range} range */
const source = ({ table, filters }, { from, to }) => sql`FROM ${name(table)}
WHERE ${join([sql`__time >= ${timestamp(from)} AND __time < ${timestamp(to)}`, ...filters.map(condition)], '\n  AND ')}`;

/** @param {import('./measures.js').Measure} measure */
const named = (measure) => sql`${measureSql(measure)} AS ${name(measureLabel(measure))}`;

/** @param {string} table */
export const boundsQuery = (table) => sql`SELECT MIN(__time), MAX(__time) FROM ${name(table)}`;

/** @param {View} view @param {Range} range */
export const totalsQuery = (view, range) => sql`SELECT ${join(view.measures.map(named))}\n${source(view, range)}`;

/**
 * Rows of the time, the split's value if there is one, and the measure.
 * @param {View} view @param {Range} range @param {string} period @param {number} [shiftMillis] added to each row's time
 */
export function trendQuery(view, range, period, shiftMillis = 0) {
  const time = shiftMillis ? sql`MILLIS_TO_TIMESTAMP(TIMESTAMP_TO_MILLIS(__time) + ${shiftMillis})` : sql`__time`;
  const keys = [sql`TIME_FLOOR(${time}, ${period}) AS "Time"`, ...view.split ? [name(view.split)] : []];
  return sql`SELECT ${join([...keys, named(view.measures[view.focus])])}\n${source(view, range)}\nGROUP BY ${join(keys.map((_, i) => i + 1))}\nORDER BY 1`;
}

/** Without a limit it lists every value. @param {View} view @param {Range} range @param {string} column @param {number} [limit] */
export function topQuery(view, range, column, limit) {
  const all = sql`SELECT ${name(column)}, ${named(view.measures[view.focus])}\n${source(view, range)}\nGROUP BY 1`;
  return limit ? sql`${all}\nORDER BY 2 DESC\nLIMIT ${limit}` : all;
}

/** @param {View} view @param {Range} range @param {number} limit */
export const eventsQuery = (view, range, limit) => sql`SELECT *\n${source(view, range)}\nORDER BY __time DESC\nLIMIT ${limit}`;
