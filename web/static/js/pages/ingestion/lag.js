import { plot } from '../../charts/plot.js';
import { h } from '../../lib/dom.js';

const maxReadings = 600;

/** Each stream's lag as this console has seen it. @type {Map<string, {at: number, lag: number | null}[]>} */
const readings = new Map();

/** @param {any} stream */
export function lagChart(stream) {
  const seen = [...readings.get(stream.id) ?? [], { at: Math.floor(stream.seenMillis / 1000) * 1000, lag: stream.aggregateLag ?? null }].slice(-maxReadings);
  readings.set(stream.id, seen);
  return h('div', null, h('small', null, 'Messages behind'),
    plot({ title: `Lag of ${stream.id}`, time: true, xs: seen.map(({ at }) => at), series: [{ name: 'Messages behind', values: seen.map(({ lag }) => lag) }] }));
}
