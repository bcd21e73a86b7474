// Runs a view's queries. An answer is kept until the next refresh, so a click repeats only the queries that it changes.

import { label } from '../lib/format.js';
import { select } from '../lib/query.js';
import { floor, grainFor, grains, next, second, steps } from '../lib/time.js';
import { aggregates, measureLabel } from './measures.js';
import { boundsQuery, topQuery, totalsQuery, trendQuery } from './queries.js';
import { presets } from './view.js';

/** @typedef {import('./view.js').View} View */
/** @typedef {import('../lib/time.js').Range} Range */
/** @typedef {import('../lib/query.js').Result} Result */

const maxKept = 200, usualPoints = 200, maxPoints = 3000, splitValues = 6;

/** The grains that a range can be drawn at. @param {Range} range */
export const fittingGrains = ({ from, to }) => grains.filter((grain) => (to - from) / grain.millis <= maxPoints && grain.millis <= to - from);

/** A table whose first and last rows both fall on the day, say, is taken to hold only whole days. @param {Range} span */
const resolutionOf = ({ from, to }) => grains.findLast((grain) => ['PT1M', 'PT1H', 'P1D', 'P1M'].includes(grain.period)
  && to - from > grain.millis * (grain.months ? 11 : 1) && [from, to - 1].every((time) => floor(time, grain) === time)) ?? grains[0];

/** @param {import('./measures.js').Measure} measure */
const absentValue = (measure) => (aggregates[measure.of].zero ? 0 : null);

/** @param {Range} range */
const periodBefore = ({ from, to }) => ({ from: 2 * from - to, to: from });

/** The values are sorted, so that a change of rank makes no new query. @param {View} view @param {string} column @param {any[]} values @returns {View} */
const narrowed = (view, column, values) => ({ ...view, filters: [...view.filters, { column, test: 'in', values: values.toSorted() }] });

/** The answers as of one moment, for which another is made to refresh; or, with a feed, as of whenever they are asked for. */
export class Answers {
  #made = Date.now();
  /** @type {Map<string, Result>} */
  #kept = new Map();
  /** @type {Map<string, Promise<Result>>} */
  #bounds = new Map();
  #feed;

  /** @param {import('./feed.js').Feed} [feed] */
  constructor(feed) {
    this.#feed = feed;
  }

  #now() {
    return this.#feed ? Date.now() : this.#made;
  }

  /** @param {{text: string}} query @param {AbortSignal} signal */
  async result(query, signal) {
    if (this.#feed) return this.#feed.result(query);
    const result = this.#kept.get(query.text) ?? await select(query, signal);
    if (this.#kept.size >= maxKept) this.#kept.clear();
    this.#kept.set(query.text, result);
    return result;
  }

  /** @param {{text: string}} query @param {AbortSignal} signal */
  async #rows(query, signal) {
    return (await this.result(query, signal)).rows;
  }

  /** The times that a table's rows span. Every panel waits for this, so they share one query. @param {string} table @returns {Promise<Range>} */
  async span(table) {
    const asked = this.#feed?.result(boundsQuery(table)) ?? this.#bounds.get(table) ?? select(boundsQuery(table));
    this.#bounds.set(table, asked);
    asked.catch(() => this.#bounds.delete(table));
    const [[first, last]] = (await asked).rows;
    return first === null ? { from: this.#made - second, to: this.#made } : { from: Date.parse(first), to: Date.parse(last) + 1 };
  }

  /** @param {View} view @returns {Promise<Range>} */
  async range({ table, time }) {
    if (typeof time !== 'string') return time;
    const { millis, ends } = presets[time];
    const span = ends === 'data' ? await this.span(table) : { from: 0, to: this.#now() };
    // Whole steps of the chart, so that its first point is not a part of one.
    const grain = grainFor(millis ? { from: 0, to: millis } : span, usualPoints), to = next(floor(span.to - 1, grain), grain);
    return { from: millis ? to - millis : floor(span.from, grain), to };
  }

  /** No finer than the table's own times, unless asked, or the line would fall to zero between them. @param {View} view */
  async grain(view) {
    const [range, span] = await Promise.all([this.range(view), this.span(view.table)]), usual = grainFor(range, usualPoints), finest = resolutionOf(span);
    return fittingGrains(range).find((grain) => grain.period === view.grain) ?? (finest.millis > usual.millis ? finest : usual);
  }

  /** Each measure's value, now and before. @param {View} view @param {AbortSignal} signal */
  async totals(view, signal) {
    const range = await this.range(view);
    const [now, before] = await Promise.all([range, ...view.compare ? [periodBefore(range)] : []].map((one) => this.#rows(totalsQuery(view, one), signal)));
    return view.measures.map((measure, i) => ({ name: measureLabel(measure), value: now[0][i] ?? absentValue(measure), before: before && (before[0][i] ?? absentValue(measure)) }));
  }

  /** A column's leading values. @param {View} view @param {string} column @param {number} limit @param {AbortSignal} signal */
  async top(view, column, limit, signal) {
    const range = await this.range(view), rows = await this.#rows(topQuery(view, range, column, limit), signal);
    const earlier = view.compare && rows.length
      ? await this.#rows(topQuery(narrowed(view, column, rows.map(([key]) => key)), periodBefore(range), column), signal) : [];
    return rows.map(([key, value]) => ({ key, value, before: earlier.find((row) => row[0] === key)?.[1] }));
  }

  /** The measure over time, or null if no row matches. @param {View} view @param {AbortSignal} signal */
  async trend(view, signal) {
    const range = await this.range(view), grain = await this.grain(view), measure = view.measures[view.focus];
    const keys = view.split ? (await this.top({ ...view, compare: false }, view.split, splitValues, signal)).map((top) => top.key) : [null];
    if (!keys.length) return null;
    const asked = view.split ? narrowed(view, view.split, keys) : view;
    const [now, before] = await Promise.all([
      this.#rows(trendQuery(asked, range, grain.period), signal),
      view.compare ? this.#rows(trendQuery(asked, periodBefore(range), grain.period, range.to - range.from), signal) : [],
    ]);
    if (!now.length && !before.length) return null;

    const xs = steps(range, grain), absent = absentValue(measure);
    /** @param {any[][]} rows @param {boolean} dashed */
    const seriesOf = (rows, dashed) => keys.map((key, color) => {
      const values = new Map(rows.filter((row) => !view.split || row[1] === key).map((row) => [Date.parse(row[0]), row.at(-1)]));
      const name = view.split ? label(key) : measureLabel(measure);
      return { name: dashed ? `${name}, period before` : name, color, dashed, values: xs.map((x) => values.get(x) ?? absent) };
    });
    const span = await this.span(view.table), last = xs[xs.length - 1];
    const unfinished = [span.to - 1, this.#now()].some((time) => time > last && time < last + grain.millis * 0.9);
    return { range, grain, xs, unfinished, legend: Boolean(view.split), series: [...seriesOf(now, false), ...view.compare ? seriesOf(before, true) : []] };
  }
}
