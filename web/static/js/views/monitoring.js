// The built-in dashboard, on the tables in which Ogham records its own work.

/** @typedef {import('./view.js').View} View */
/** @typedef {import('./store.js').Tile} Tile */

/** @param {string} table @param {string[]} facets for when a tile is opened in Explore */
const tilesOf = (table, facets) =>
  /** @param {string} title @param {Tile['show']} show @param {import('./measures.js').Measure} measure @param {Partial<View>} [view] @returns {Tile} */
  (title, show, measure, view) => ({ title, show, view: { table, facets, time: '1h', measures: [measure], ...view } });

const queries = tilesOf('ogham_queries', ['datasource', 'outcome', 'identity', 'query', 'error', 'server']);
const ingestion = tilesOf('ogham_ingestion', ['datasource', 'kind', 'source', 'server']);
const rows = { of: 'count' }, slow = { of: 'p95', column: 'duration_ms' }, stored = { of: 'sum', column: 'rows_stored' };

/** @type {Partial<View>} */
const unanswered = { filters: [{ column: 'outcome', test: 'out', values: ['ok', 'canceled'] }] };

/** Its name starts with a dot, which no saved dashboard's can. @type {import('./store.js').Dashboard} */
export const monitoring = {
  name: '.ogham', revision: 0, refreshSeconds: 10,
  tiles: [
    queries('Queries', 'total', rows, { compare: true }),
    queries('Failed queries', 'total', rows, unanswered),
    queries('95th percentile, ms', 'total', slow, { compare: true }),
    ingestion('Rows stored', 'total', stored, { compare: true }),
    ingestion('Rows rejected', 'total', { of: 'sum', column: 'rows_rejected' }),
    queries('Queries by outcome', 'trend', rows, { split: 'outcome' }),
    queries('95th percentile of query time, ms', 'trend', slow),
    ingestion('Rows stored by table', 'trend', stored, { split: 'datasource' }),
    ingestion('Time behind by stream, ms', 'trend', { of: 'max', column: 'lag_ms' }, { split: 'source', filters: [{ column: 'kind', test: 'in', values: ['stream'] }] }),
    queries('Costliest queries, ms in all', 'top', { of: 'sum', column: 'duration_ms' }, { split: 'query' }),
    queries('Commonest errors', 'top', rows, { ...unanswered, split: 'error' }),
  ],
};
