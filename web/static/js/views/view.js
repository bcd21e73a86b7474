// A view is one question about a table. Explore edits it, a link carries it, and a dashboard's tile keeps it.

import { label } from '../lib/format.js';
import { parseJson, toJson } from '../lib/json.js';
import { href } from '../lib/location.js';
import { day, hour, minute, rangeLabel } from '../lib/time.js';
import { aggregates } from './measures.js';

/** @typedef {string | number | bigint | boolean | null} Scalar */
/** @typedef {{column: string, test: 'in' | 'out' | 'contains' | 'min' | 'max', values: Scalar[]}} Filter */
/**
 * @typedef {object} View
 * @property {string} table
 * @property {string | import('../lib/time.js').Range} time the name of a preset, or fixed times
 * @property {Filter[]} filters
 * @property {import('./measures.js').Measure[]} measures not empty
 * @property {number} focus the measure that is charted and ranks values
 * @property {string} split a column, or ''
 * @property {boolean} compare with the period before
 * @property {string} grain a period, or '' to suit the range
 * @property {string[]} facets the columns whose top values are listed
 */

/** Each ends now, or with the table's newest row. @type {Record<string, {label: string, millis?: number, ends: 'now' | 'data'}>} */
export const presets = {
  '15m': { label: 'Last 15 minutes', millis: 15 * minute, ends: 'now' },
  '1h': { label: 'Last hour', millis: hour, ends: 'now' },
  '6h': { label: 'Last 6 hours', millis: 6 * hour, ends: 'now' },
  '24h': { label: 'Last 24 hours', millis: day, ends: 'now' },
  '7d': { label: 'Last 7 days', millis: 7 * day, ends: 'now' },
  '30d': { label: 'Last 30 days', millis: 30 * day, ends: 'now' },
  'latest-1h': { label: 'Latest hour of data', millis: hour, ends: 'data' },
  'latest-6h': { label: 'Latest 6 hours of data', millis: 6 * hour, ends: 'data' },
  'latest-24h': { label: 'Latest day of data', millis: day, ends: 'data' },
  'latest-7d': { label: 'Latest week of data', millis: 7 * day, ends: 'data' },
  'latest-30d': { label: 'Latest 30 days of data', millis: 30 * day, ends: 'data' },
  all: { label: 'All time', ends: 'data' },
};

/** @type {Record<Filter['test'], string>} */
export const tests = { in: 'is', out: 'is not', contains: 'contains', min: 'is at least', max: 'is at most' };

/** @param {View['time']} time */
export const timeLabel = (time) => (typeof time === 'string' ? presets[time].label : rangeLabel(time));

/** @param {Filter} filter */
export const valuesLabel = ({ values }) => values.slice(0, 3).map(label).join(', ') + (values.length > 3 ? ` or ${values.length - 3} more` : '');

/** @param {Filter} filter */
export const filterLabel = (filter) => `${filter.column} ${tests[filter.test]} ${valuesLabel(filter)}`;

/** @param {unknown} value */
const isText = (value) => typeof value === 'string';

/** @param {unknown} value @param {(item: any) => boolean} fits */
const isListOf = (value, fits) => Array.isArray(value) && value.every((item) => fits(item));

/** @type {Record<keyof View, (value: any) => boolean>} */
const checks = {
  table: isText,
  time: (time) => (isText(time) ? Object.hasOwn(presets, time) : Number.isInteger(time?.from) && Number.isInteger(time?.to) && time.from < time.to),
  filters: (filters) => isListOf(filters, (filter) => isText(filter?.column) && Object.hasOwn(tests, filter.test)
    && isListOf(filter.values, (value) => value === null || typeof value !== 'object') && filter.values.length > 0),
  measures: (measures) => isListOf(measures, (measure) => Object.hasOwn(aggregates, measure?.of) && (measure.of === 'count' || isText(measure.column)))
    && measures.length > 0,
  focus: (focus) => Number.isInteger(focus) && focus >= 0,
  split: isText,
  compare: (compare) => typeof compare === 'boolean',
  grain: isText,
  facets: (facets) => isListOf(facets, isText),
};

/** Fills in defaults, and refuses what it cannot understand rather than answer another question. @param {Partial<View>} given @returns {View} */
export function toView(given) {
  /** @type {any} */
  const view = { time: 'all', filters: [], measures: [{ of: 'count' }], focus: 0, split: '', compare: false, grain: '', facets: [], ...given };
  for (const [part, fits] of Object.entries(checks)) {
    if (!fits(view[part])) throw new Error(`This view cannot be opened, because its “${part}” is damaged.`);
  }
  return { ...view, focus: Math.min(view.focus, view.measures.length - 1) };
}

/** @param {Partial<View>} view */
export const viewHref = ({ table, ...rest }) => href('explore', table, { view: toJson(rest) });

/** @param {string} table @param {string} text */
export function parseView(table, text) {
  let given;
  try {
    given = parseJson(text);
  } catch {
    throw new Error('This link is incomplete or damaged. Ask for it again, or open the table afresh.');
  }
  return toView({ ...given, table });
}

/** Whether a filter names values of a column. @param {Filter} filter @param {string} column */
export const picksFrom = (filter, column) => filter.column === column && (filter.test === 'in' || filter.test === 'out');

/** Adds a value to its column's filter, or takes it out again. @param {Filter[]} filters @param {string} column @param {Scalar} value @param {'in' | 'out'} test */
export function toggled(filters, column, value, test) {
  const old = filters.find((filter) => filter.column === column && filter.test === test);
  const values = old?.values.includes(value) ? old.values.filter((kept) => kept !== value) : [...old?.values ?? [], value];
  return filters.filter((filter) => !picksFrom(filter, column)).concat(values.length ? [{ column, test, values }] : []);
}
