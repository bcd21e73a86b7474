// Draws a chart's axes and its lines or columns.

import { svg } from '../lib/dom.js';
import { linear, roundSteps, timeTicks } from './scale.js';

/** @typedef {import('./plot.js').Plot} Plot */
/** @typedef {(value: number) => number} Scale */

const top = 10, right = 14, bottom = 26, characterWidth = 6.6;
const shortNumber = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 5 }).format;

/** @param {import('./plot.js').Series} series @param {number} index */
export const colorOf = (series, index) => `var(--series-${(series.color ?? index) % 8})`;

/** A value that cannot be drawn is NaN. @param {unknown} value */
export const drawable = (value) => (Number.isFinite(Number(value ?? NaN)) ? Number(value) : NaN);

/** @param {Plot} plot @param {number} count */
function valueTicks({ series }, count) {
  const values = series.flatMap((one) => one.values.map(drawable)).filter(Number.isFinite);
  const high = values.reduce((a, b) => Math.max(a, b), 0), low = values.reduce((a, b) => Math.min(a, b), 0);
  const ticks = roundSteps(low, high === low ? 1 : high, count);
  return values.every(Number.isInteger) ? ticks.filter(Number.isInteger) : ticks;
}

/** @param {number[][]} points */
const through = (points) => `M${points.map((point) => point.map((n) => n.toFixed(1))).join('L')}`;

/** @param {Plot} plot @param {Scale} x @param {Scale} y */
function lines({ xs, series, unfinished }, x, y) {
  const filled = series.filter((one) => !one.dashed).length === 1;
  return series.map((one, s) => {
    /** @type {number[][][]} */
    const runs = [[]];
    one.values.map(drawable).forEach((value, i) => (Number.isNaN(value) ? runs.push([]) : runs[runs.length - 1].push([x(xs[i]), y(value)])));
    return svg('g', { style: { color: colorOf(one, s) } }, runs.filter((run) => run.length).map((run) => {
      if (run.length === 1) return svg('circle', { cx: run[0][0], cy: run[0][1], r: 2.5, fill: 'currentColor' });
      const tail = unfinished && !one.dashed && run === runs.at(-1) && run.length > 2, d = through(tail ? run.slice(0, -1) : run);
      return [
        filled && !one.dashed && svg('path', { class: 'area', d: `${d}V${y(0)}H${run[0][0]}Z` }),
        svg('path', { class: one.dashed ? 'line dashed' : 'line', d }),
        tail && svg('path', { class: 'line unfinished', d: through(run.slice(-2)) }),
      ];
    }));
  }).reverse();
}

/** @param {Plot} plot @param {Scale} x @param {Scale} y */
const columns = ({ xs, ends = [], series }, x, y) => series.map((one, s) => svg('g', { class: 'columns', fill: colorOf(one, s) }, one.values.map(drawable).map((value, i) => {
  const width = x(ends[i]) - x(xs[i]), gap = Math.min(1, width / 8);
  return Boolean(value) && svg('rect', {
    x: x(xs[i]) + gap, width: Math.max(1, width - 2 * gap), y: Math.min(y(value), y(0) - 1), height: Math.max(1, Math.abs(y(0) - y(value))), rx: 1.5,
  });
})));

/** Returns the drawing, and the scales that it used. @param {Plot} plot @param {number} width @param {number} height */
export function drawMarks(plot, width, height) {
  const from = plot.xs[0], to = (plot.ends ?? plot.xs).reduce((a, b) => Math.max(a, b)), floor = height - bottom;
  const yTicks = valueTicks(plot, Math.max(2, Math.round(height / 52))).map((value) => ({ value, text: (plot.format ?? shortNumber)(value) }));
  const left = Math.max(...yTicks.map((tick) => tick.text.length)) * characterWidth + 16, across = Math.max(2, Math.floor((width - left) / 84));
  const x = linear(from, to, left, width - right), y = linear(yTicks[0].value, yTicks[yTicks.length - 1].value, floor, top);
  const xTicks = plot.time ? timeTicks({ from, to: to + 1 }, across)
    : roundSteps(from, to, across).filter((value) => value >= from && value <= to).map((value) => ({ value, text: shortNumber(value) }));
  const drawing = svg('svg', { width, height, 'aria-hidden': true },
    yTicks.map(({ value, text }) => [
      svg('path', { class: value ? 'rule' : 'axis', d: `M${left} ${Math.round(y(value)) + 0.5}H${width - right}` }),
      svg('text', { x: left - 8, y: y(value) + 4, 'text-anchor': 'end' }, text),
    ]),
    xTicks.map(({ value, text }) => [
      svg('path', { class: 'axis', d: `M${Math.round(x(value)) + 0.5} ${floor}v4` }),
      svg('text', { x: Math.min(x(value), width - text.length * characterWidth / 2), y: height - 7, 'text-anchor': 'middle' }, text),
    ]),
    (plot.ends ? columns : lines)(plot, x, y));
  return { drawing, x, y, top, floor };
}
