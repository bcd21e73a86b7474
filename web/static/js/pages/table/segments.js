import { plot } from '../../charts/plot.js';
import { h } from '../../lib/dom.js';
import { bytes, count, number } from '../../lib/format.js';
import { records } from '../../lib/query.js';
import { sql } from '../../lib/sql.js';
import { rangeLabel } from '../../lib/time.js';
import { badge, card } from '../../ui/controls.js';
import { empty, region } from '../../ui/states.js';
import { table } from '../../ui/table.js';

const listedSegments = 200;

/** Null for a chunk of all time, which no axis can hold. @param {Record<string, any>} chunk */
function rangeOf({ start, end }) {
  const range = { from: Date.parse(start), to: Date.parse(end) };
  return Number.isNaN(range.from + range.to) ? null : range;
}

/** @param {ReturnType<typeof rangeOf>} range */
const chunkLabel = (range) => (range ? rangeLabel(range) : 'All time');

/** @param {Record<string, any>[]} chunks */
function timeline(chunks) {
  const placed = chunks.flatMap((chunk) => {
    const range = rangeOf(chunk);
    return range ? { ...range, size: chunk.size } : [];
  });
  return placed.length > 0 && card('Size by time chunk', h('div', 'timeline', plot({
    title: 'Size by time chunk', time: true, format: bytes,
    xs: placed.map((chunk) => chunk.from), ends: placed.map((chunk) => chunk.to), series: [{ name: 'Size', values: placed.map((chunk) => chunk.size) }],
  })));
}

/** @param {string} name @param {AbortSignal} signal */
export const segmentsTab = (name, signal) => region(signal, (wanted) => Promise.all([
  records(sql`SELECT "start", "end", SUM(size) AS size FROM sys.segments WHERE datasource = ${name} GROUP BY 1, 2 ORDER BY 1, 2`, wanted),
  records(sql`SELECT "start", "end", partition_num, s.num_rows, d.num_rows AS deleted, size, num_replicas, is_realtime
    FROM sys.segments AS s LEFT JOIN sys.deleted_rows AS d ON s.segment_id = d.segment_id
    WHERE s.datasource = ${name} ORDER BY 1 DESC, 3 DESC LIMIT ${listedSegments}`, wanted),
]), ([chunks, segments]) => (segments.length ? [
  timeline(chunks),
  card(segments.length < listedSegments ? count(segments.length, 'segment') : `The newest ${listedSegments} segments`, table(segments, [
    ['Time chunk (UTC)', (segment) => h('b', null, chunkLabel(rangeOf(segment)))],
    ['State', (segment) => (segment.is_realtime ? badge('Live', 'good') : badge('Published', 'plain'))],
    ['Partition', (segment) => segment.partition_num, 'number'],
    ['Rows', (segment) => number(segment.num_rows), 'number'],
    ['Deleted', (segment) => number(segment.deleted), 'number'],
    ['Size', (segment) => bytes(segment.size), 'number'],
    ['Replicas', (segment) => segment.num_replicas, 'number'],
  ])),
] : empty('tables', 'No segments', 'They appear with the first rows.')), 10_000).element;
