import { post } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { bytes, count } from '../../lib/format.js';
import { records } from '../../lib/query.js';
import { dataTables, typeLabel } from '../../lib/schema.js';
import { sql } from '../../lib/sql.js';
import { card, meter } from '../../ui/controls.js';
import { empty, region } from '../../ui/states.js';
import { table } from '../../ui/table.js';

/** Sizes are measured by reading, so only on the newest time chunks. */
const measuredChunks = 3;

/** @param {string} name @param {AbortSignal} signal */
async function describe(name, signal) {
  const [tables, chunks] = await Promise.all([dataTables(signal),
    records(sql`SELECT DISTINCT "start", "end" FROM sys.segments WHERE datasource = ${name} ORDER BY 2 DESC LIMIT ${measuredChunks + 1}`, signal)]);
  const columns = tables.find((one) => one.name === name)?.columns;
  if (!columns || !chunks.length) return null;
  const intervals = chunks.slice(0, measuredChunks).map((chunk) => `${chunk.start}/${chunk.end}`);
  const [sizes] = await post('druid/v2', { queryType: 'segmentMetadata', dataSource: name, intervals, analysisTypes: ['size'], merge: true }, signal);
  return { partial: chunks.length > measuredChunks, columns: columns.map((column) => ({ ...column, size: sizes?.columns[column.name]?.size ?? 0 })) };
}

/** @param {string} name @param {AbortSignal} signal */
export const columnsTab = (name, signal) => region(signal, (wanted) => describe(name, wanted), (found) => {
  if (!found) return empty('tables', 'No columns', 'They appear with the first rows.');
  const largest = Math.max(1, ...found.columns.map((column) => column.size));
  return card(count(found.columns.length, 'column'), table(found.columns, [
    ['Name', (column) => h('b', null, column.name)],
    ['Type', (column) => h('code', null, typeLabel(column))],
    [found.partial ? `Uncompressed, newest ${measuredChunks} chunks` : 'Uncompressed size', (column) => bytes(column.size), 'number'],
    ['', (column) => meter(column.size / largest, bytes(column.size))],
  ]));
}).element;
