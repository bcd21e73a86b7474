// Draws a view's answers, alike in Explore and on dashboards.

import { bars } from '../charts/bars.js';
import { plot } from '../charts/plot.js';
import { h } from '../lib/dom.js';
import { change, compact, number } from '../lib/format.js';
import { next } from '../lib/time.js';
import { empty } from '../ui/states.js';

/** @typedef {import('./answers.js').Answers} Answers */

/** So few steps read better as columns than as a line. */
const maxColumns = 12;

/** @param {Awaited<ReturnType<Answers['trend']>>} trend @param {(range: import('../lib/time.js').Range) => void} [onZoom] */
export function trendFigure(trend, onZoom) {
  if (!trend) return empty('explore', 'No rows match', 'Try a longer time, or fewer filters.');
  const { xs, series, grain, range, unfinished, legend } = trend;
  return plot({
    title: 'Values over time', xs, series, unfinished, legend, time: true,
    ends: xs.length <= maxColumns && series.length === 1 ? xs.map((x) => next(x, grain)) : undefined,
    onZoom: onZoom && ((first, last) => onZoom({ from: Math.max(range.from, xs[first]), to: Math.min(range.to, next(xs[last], grain)) })),
  });
}

/**
 * @param {Awaited<ReturnType<Answers['top']>>} top @param {boolean} compare
 * @param {{chosen: any[], onPick: (key: any, exclude: boolean) => void}} [picking]
 */
export const topFigure = (top, compare, picking) => (top.length
  ? bars(top.map(({ key, value, before }) => ({ key, value, note: compare ? change(value, before) || '–' : undefined, chosen: picking?.chosen.includes(key) })), picking?.onPick)
  : h('p', 'nothing', 'No values'));

/** @param {Awaited<ReturnType<Answers['totals']>>[number]} total */
export const totalFigure = ({ value, before }) => h('span', 'total',
  h('b', { title: number(value) }, compact(value)),
  before !== undefined && h('small', null, change(value, before) ? `${change(value, before)} from ${compact(before)}` : 'nothing before'));
