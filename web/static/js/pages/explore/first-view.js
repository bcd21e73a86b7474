import { select } from '../../lib/query.js';
import { tableSizes } from '../../lib/schema.js';
import { join, name, sql } from '../../lib/sql.js';
import { toView } from '../../views/view.js';

const sampledRows = 1000, sampledColumns = 60, firstFacets = 6, maxRowsShownWhole = 100_000_000;

/** How well a column's values divide the rows: mostly present, and neither all alike nor all different. @param {unknown[]} values */
function usefulness(values) {
  const known = values.filter((value) => value !== null && value !== ''), distinct = new Set(known).size;
  const length = known.reduce((/** @type {number} */ sum, value) => sum + String(value).length, 0) / known.length;
  return distinct < 2 ? 0 : (known.length / values.length) * (1.2 - distinct / known.length) * (length > 32 ? 0.2 : 1);
}

/**
 * What to show of a table about which nothing has been asked.
 * @param {import('../../lib/schema.js').Table} table @param {AbortSignal} signal
 */
export async function firstView(table, signal) {
  const texts = table.columns.filter((column) => column.type === 'VARCHAR').slice(0, sampledColumns).map((column) => column.name);
  const [sizes, sample] = await Promise.all([
    tableSizes(signal),
    texts.length > firstFacets ? select(sql`SELECT ${join(texts.map(name))} FROM ${name(table.name)} LIMIT ${sampledRows}`, signal) : { rows: [] },
  ]);
  const best = texts.map((column, c) => ({ column, score: usefulness(sample.rows.map((row) => row[c])) }))
    .sort((a, b) => b.score - a.score).slice(0, firstFacets).map(({ column }) => column);
  const large = sizes.some((size) => size.name === table.name && size.rows > maxRowsShownWhole);
  return toView({
    table: table.name, facets: texts.filter((column) => best.includes(column)),
    time: large ? 'latest-24h' : 'all',
    measures: [{ of: 'count' }, ...table.columns.filter((column) => column.name === 'count' && column.type === 'BIGINT').map(() => ({ of: 'sum', column: 'count' }))],
  });
}
