// A stream's lag over the last minutes: what Ogham recorded, and then what this page sees for itself.

import { plot } from '../../charts/plot.js';
import { h } from '../../lib/dom.js';
import { records } from '../../lib/query.js';
import { dataTables } from '../../lib/schema.js';
import { sql, timestamp } from '../../lib/sql.js';
import { minute, second } from '../../lib/time.js';

const shownMillis = 15 * minute, stepMillis = 10 * second;

/** @param {AbortSignal} signal */
async function recorded(signal) {
  if (!(await dataTables(signal)).some((table) => table.name === 'ogham_ingestion')) return [];
  return records(sql`SELECT source, step, SUM(behind) AS behind FROM (
    SELECT source, server, TIMESTAMP_TO_MILLIS(__time) / ${stepMillis} AS step, MAX(lag_records) AS behind
    FROM ogham_ingestion WHERE kind = 'stream' AND __time >= ${timestamp(Date.now() - shownMillis)} GROUP BY 1, 2, 3) GROUP BY 1, 2`, signal);
}

/** Returns a function that notes the streams' present lags, and adds to each stream its recent ones. */
export function lagHistory() {
  /** @type {Record<string, any>[] | undefined} */
  let readings;
  return async (/** @type {any[]} */ streams, /** @type {AbortSignal} */ signal) => {
    const now = Math.floor(Date.now() / stepMillis), first = now - shownMillis / stepMillis;
    const all = [...(readings ?? await recorded(signal)).filter(({ step }) => step >= first),
      ...streams.map((stream) => ({ source: stream.id, step: now, behind: stream.aggregateLag ?? null }))];
    readings = all;
    const steps = Array.from({ length: now - first + 1 }, (_, i) => first + i);
    return streams.map((stream) => {
      const lags = new Map(all.filter(({ source }) => source === stream.id).map(({ step, behind }) => [step, behind]));
      return { ...stream, lag: { xs: steps.map((step) => step * stepMillis), values: steps.map((step) => lags.get(step) ?? null) } };
    });
  };
}

/** @param {{id: string, lag: {xs: number[], values: (number | null)[]}}} stream */
export const lagChart = ({ id, lag }) => h('div', null, h('small', null, 'Messages behind'),
  plot({ title: `Lag of ${id}`, time: true, xs: lag.xs, series: [{ name: 'Messages behind', values: lag.values }] }));
