// A service level's attainment, its error budget, and how fast that is burnt.

import { plot } from '../../charts/plot.js';
import { h } from '../../lib/dom.js';
import { number, percent } from '../../lib/format.js';
import { card, meter, stats } from '../../ui/controls.js';

/** @typedef {{good: number, valid: number, attainment: number | null, budgetLeft: number | null}} Tally Shares are in percent. */
/** @typedef {Tally & {target: number, stepSeconds: number, series: (Tally & {time: string})[]}} Report */

const lowBudget = 25;

/** It is rounded down, so that a miss never reads as the target. @param {number | null} value in percent @param {number} [digits] */
export const shareLabel = (value, digits = 3) => (value === null ? '–' : percent(Math.floor(value * 10 ** digits + 1e-6) / 10 ** digits / 100, digits));

/** @param {Tally} tally */
export const budgetMeter = ({ budgetLeft: left }) => (left === null ? h('span', 'muted', 'No events')
  : h('span', 'row figure', meter(left / 100, 'Error budget left', left < lowBudget ? 'warn' : 'good'), h('span', left < 0 ? 'toned bad' : null, shareLabel(left, 1))));

/** @param {Report} report */
export const reportStats = ({ attainment, target, budgetLeft, good, valid }) => stats([
  ['Attainment', shareLabel(attainment), `the target is ${target}%`],
  ['Error budget left', shareLabel(budgetLeft, 1), budgetLeft !== null && budgetLeft < 0 ? 'overspent' : undefined],
  ['Bad events', number(valid - good), `${number(Math.floor(valid * (100 - target) / 100 + 1e-6))} are allowed`],
  ['Valid events', number(valid)],
]);

/** @param {Report} report */
export function reportCharts({ series, target, stepSeconds }) {
  const xs = series.map((step) => Date.parse(step.time)), ends = xs.map((x, i) => xs[i + 1] ?? x + stepSeconds * 1000);
  const burn = series.map(({ attainment }) => (attainment === null ? null : (100 - attainment) / (100 - target)));
  /** @param {string} unit @returns {(value: number | null) => string} */
  const withUnit = (unit) => (value) => (value === null ? '–' : `${number(value)}${unit}`);
  return xs.length > 0 && h('div', 'tiles',
    card('Error budget left', plot({ title: 'Error budget left', time: true, xs, format: withUnit('%'), series: [{ name: 'Left', values: series.map((step) => step.budgetLeft) }] })),
    card(['Burn rate ', h('small', null, 'At 1×, the budget lasts exactly the period')],
      plot({ title: 'Burn rate', time: true, xs, ends, format: withUnit('×'), series: [{ name: 'Burn rate', color: 2, values: burn }] })));
}
