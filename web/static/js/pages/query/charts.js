// The charts that a result's shape allows.

import { bars } from '../../charts/bars.js';
import { drawable } from '../../charts/marks.js';
import { plot } from '../../charts/plot.js';
import { roundSteps } from '../../charts/scale.js';
import { h } from '../../lib/dom.js';
import { label, number } from '../../lib/format.js';
import { toJson } from '../../lib/json.js';
import { isNumeric, isTime } from '../../lib/query.js';

/** @typedef {import('../../lib/query.js').Result} Result */

const maxSeries = 8, maxBars = 100, bins = 40, leastForHistogram = 20;

/** @param {string} caption @param {HTMLElement} chart */
const captioned = (caption, chart) => h('div', 'query-chart', h('p', 'muted', caption), chart);

/** A line for each number, or for each group of the other columns. @param {Result} result @param {number} time @param {number[]} numbers @param {number[]} keys */
function lines({ columns, rows }, time, numbers, keys) {
  const xs = [...new Set(rows.map((row) => Date.parse(row[time])))].filter(Number.isFinite).sort((a, b) => a - b);
  const groups = [...Map.groupBy(rows, (row) => toJson(keys.map((c) => row[c]))).values()].sort((a, b) => b.length - a.length);
  const all = groups.flatMap((group) => numbers.map((c) => ({ group, c })));
  const series = all.slice(0, maxSeries).map(({ group, c }) => {
    const values = new Map(group.map((row) => [Date.parse(row[time]), row[c]]));
    const name = [...keys.map((key) => label(group[0][key])), ...keys.length && numbers.length === 1 ? [] : [columns[c].name]].join(' · ');
    return { name, dashed: columns[c].name.startsWith('previous.'), values: xs.map((x) => values.get(x) ?? null) };
  });
  const caption = `${numbers.map((c) => columns[c].name).join(', ')} over ${columns[time].name}`;
  const [before, last] = xs.slice(-2), unfinished = last <= Date.now() && Date.now() < 2 * last - before;
  return captioned(all.length > maxSeries ? `${caption}: ${maxSeries} of ${number(all.length)} lines` : caption,
    plot({ title: caption, xs, series, unfinished, time: true, legend: keys.length > 0 }));
}

/** @param {Result} result @param {number} c @param {number[]} keys */
function ranking({ columns, rows }, c, keys) {
  const caption = `${columns[c].name} by ${keys.map((key) => columns[key].name).join(', ')}${rows.length > maxBars ? `: the first ${maxBars} rows` : ''}`;
  return captioned(caption, bars(rows.slice(0, maxBars).map((row) => ({ key: keys.map((key) => label(row[key])).join(' · '), value: row[c] }))));
}

/** Counts values in bins of a round width. @param {number[]} values */
export function histogram(values) {
  const edges = roundSteps(values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b)), bins);
  const xs = edges.slice(0, -1), counts = xs.map(() => 0);
  for (const value of values) counts[Math.max(0, xs.findLastIndex((edge) => edge <= value))]++;
  return { xs, ends: edges.slice(1), series: [{ name: 'Rows', values: counts }] };
}

/** Whether no two rows are alike in some columns. @param {any[][]} rows @param {number[]} places */
const identifies = (rows, places) => new Set(rows.map((row) => toJson(places.map((c) => row[c])))).size === rows.length;

/** Each chart by name, to be drawn when it is chosen. @param {Result} result @param {boolean} [isSeries] whether it is NRQL's TIMESERIES */
export function chartsFor(result, isSeries) {
  const { columns, rows } = result, places = columns.map((_, c) => c), time = columns.findIndex(isTime);
  const numbers = places.filter((c) => isNumeric(columns[c])), keys = places.filter((c) => c !== time && !numbers.includes(c));
  /** @type {Record<string, () => HTMLElement>} */
  const charts = {};
  if (!numbers.length || rows.length < 2) return charts;

  // A line needs one row for each time and group, or it would hide the others.
  // A series has its facets before its values, and those may be numbers too.
  const groupings = isSeries ? numbers.map((first) => places.slice(1, first)) : keys.length < 3 ? [keys] : [];
  const groups = time >= 0 && groupings.find((some) => identifies(rows, [time, ...some]));
  if (groups && rows.some((row) => row[time] !== null && row[time] !== rows[0][time])) {
    charts.Line = () => lines(result, time, numbers.filter((c) => !groups.includes(c)), groups);
  }
  const names = keys.length ? keys : places.slice(0, 1), measure = numbers.find((c) => !names.includes(c));
  if (measure !== undefined && names.length < 4) charts.Bars = () => ranking(result, measure, names);
  const spread = measure ?? numbers[0], values = rows.map((row) => drawable(row[spread])).filter(Number.isFinite);
  if (values.length >= leastForHistogram) {
    const title = `Rows by ${columns[spread].name}`;
    charts.Histogram = () => captioned(title, plot({ title, ...histogram(values) }));
  }
  return charts;
}
