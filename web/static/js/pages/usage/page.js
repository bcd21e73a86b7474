// What the tenant has used, and the limits that it has met.

import { plot } from '../../charts/plot.js';
import { get } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { bytes, compact, duration, number } from '../../lib/format.js';
import { go, href } from '../../lib/location.js';
import { records } from '../../lib/query.js';
import { me } from '../../lib/session.js';
import { sql, timestamp } from '../../lib/sql.js';
import { day, floor, grainFor, hour, next, steps } from '../../lib/time.js';
import { button, card, pageHeader, select, stats } from '../../ui/controls.js';
import { region } from '../../ui/states.js';
import { editLimits, limitTable } from './limits.js';

/** No step is shorter than the periods that sys.usage keeps for that far back. */
const ranges = [
  { id: '24h', label: 'Last 24 hours', millis: day, count: 24 }, { id: '1h', label: 'Last hour', millis: hour, count: 60 },
  { id: '7d', label: 'Last 7 days', millis: 7 * day, count: 28 }, { id: '30d', label: 'Last 30 days', millis: 30 * day, count: 30 },
];

/** @type {[column: string, title: string, format: (value: number) => string][]} */
const measures = [
  ['queries', 'Queries', compact], ['processor_seconds', 'Processor time', (seconds) => duration(seconds * 1000)],
  ['scanned_bytes', 'Scanned', bytes], ['ingested_events', 'Events ingested', compact],
];

/** @param {Record<string, any>[]} periods @param {string} column */
const total = (periods, column) => periods.reduce((sum, period) => sum + Number(period[column]), 0);

/** @param {typeof ranges[number]} range @param {AbortSignal} signal */
async function load({ millis, count }, signal) {
  const grain = grainFor({ from: 0, to: millis }, count), to = next(floor(Date.now(), grain), grain), from = to - millis;
  const [periods, limits] = await Promise.all([
    records(sql`SELECT * FROM sys.usage WHERE tenant = ${me.tenant} AND __time >= ${timestamp(from)}`, signal), get('api/v1/limits', signal),
  ]);
  return { periods, limits, grain, xs: steps({ from, to }, grain) };
}

/** @param {import('../../lib/location.js').Visit} visit */
export default function usage({ root, params, signal }) {
  const range = ranges.find(({ id }) => id === params.get('time')) ?? ranges[0];
  /** @type {ReturnType<typeof region>} */
  const view = region(signal, (wanted) => load(range, wanted), ({ periods, limits, grain, xs }) => {
    const byStep = Map.groupBy(periods, (period) => floor(Date.parse(period.__time), grain));
    const sums = Object.fromEntries(Object.keys(periods[0] ?? {}).map((column) => [column, total(periods, column)]));
    return [
      stats([
        ...measures.map(([column, title, format]) => /** @type {[string, string]} */ ([title, format(sums[column] ?? 0)])),
        ['Stored now', bytes(limits.storedBytes)], ['Refusals', number(sums.refusals ?? 0)],
      ]),
      h('div', 'tiles short', measures.map(([column, title, format]) => card([title, h('small', null, ` by ${grain.label}`)], plot({
        title, xs, format, time: true, ends: xs.map((x) => next(x, grain)), series: [{ name: title, values: xs.map((x) => total(byStep.get(x) ?? [], column)) }],
      })))),
      card('Limits', limitTable(limits, sums), me.can.operator && button('Edit limits', () => editLimits(me.tenant).then(view.refresh), { look: 'quiet' })),
    ];
  }, 10_000);
  fill(root, pageHeader('Usage', `Of the tenant ${me.tenant}`, select('Time', ranges.map(({ id, label }) => [id, label]), range.id, (time) => go(href('usage', '', { time })))), view.element);
}
