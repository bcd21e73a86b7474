import { grainFor, steps, tickLabel } from '../lib/time.js';

/** @typedef {{value: number, text: string}} Tick */

/** Round numbers, evenly spaced, that cover low to high in about so many steps. @param {number} low @param {number} high @param {number} count */
export function roundSteps(low, high, count) {
  const rough = (high - low || Math.abs(high) || 1) / count, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((multiple) => multiple * power >= rough) ?? 10);
  const first = Math.floor(low / step), last = Math.max(first + 1, Math.ceil(high / step));
  return Array.from({ length: Math.max(2, last - first + 1) }, (_, i) => Number(((first + i) * step).toPrecision(15)));
}

/** @param {import('../lib/time.js').Range} range @param {number} count @returns {Tick[]} */
export function timeTicks(range, count) {
  const grain = grainFor(range, count * 3), all = steps(range, grain).filter((time) => time >= range.from);
  const stride = [1, 2, 3, 4, 6].find((every) => all.length / every <= count) ?? Math.ceil(all.length / count);
  const roundest = Math.max(0, all.findIndex((time) => (grain.months ? new Date(time).getUTCMonth() % (grain.months * stride) : time % (grain.millis * stride)) === 0));
  return all.filter((_, i) => (i - roundest) % stride === 0).map((value) => ({ value, text: tickLabel(value, grain) }));
}

/** Maps one span onto another. @param {number} low @param {number} high @param {number} start @param {number} end */
export const linear = (low, high, start, end) => (/** @type {number} */ value) =>
  start + (high === low ? 0.5 : (value - low) / (high - low)) * (end - start);
