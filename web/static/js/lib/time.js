// Times are milliseconds since 1970, and are always shown in UTC.

export const second = 1000, minute = 60 * second, hour = 60 * minute, day = 24 * hour;

/** @typedef {{from: number, to: number}} Range It includes from, and not to. */
/** @typedef {{period: string, label: string, millis: number, months?: number}} Grain */

/** @type {Grain[]} */
export const grains = [
  { period: 'PT1S', label: 'second', millis: second },
  { period: 'PT10S', label: '10 seconds', millis: 10 * second },
  { period: 'PT1M', label: 'minute', millis: minute },
  { period: 'PT5M', label: '5 minutes', millis: 5 * minute },
  { period: 'PT15M', label: '15 minutes', millis: 15 * minute },
  { period: 'PT1H', label: 'hour', millis: hour },
  { period: 'PT3H', label: '3 hours', millis: 3 * hour },
  { period: 'PT6H', label: '6 hours', millis: 6 * hour },
  { period: 'P1D', label: 'day', millis: day },
  { period: 'P1W', label: 'week', millis: 7 * day },
  { period: 'P1M', label: 'month', millis: 30 * day, months: 1 },
  { period: 'P3M', label: 'quarter', millis: 91 * day, months: 3 },
  { period: 'P1Y', label: 'year', millis: 365 * day, months: 12 },
];

/** The finest grain that cuts a range into about so many steps at most. @param {Range} range @param {number} steps */
export const grainFor = ({ from, to }, steps) => grains.find((grain) => (to - from) / grain.millis <= steps) ?? grains[grains.length - 1];

/** As TIME_FLOOR does. @param {number} time @param {Grain} grain */
export function floor(time, { millis, months }) {
  if (!months) {
    const monday = millis === 7 * day ? 4 * day : 0;
    return Math.floor((time - monday) / millis) * millis + monday;
  }
  const date = new Date(Math.floor(time / day) * day);
  return date.setUTCMonth(Math.floor(date.getUTCMonth() / months) * months, 1);
}

/** The start of the next step. @param {number} start @param {Grain} grain */
export const next = (start, grain) => floor(start + grain.millis * 1.5, grain);

/** The start of each step that a range touches. @param {Range} range @param {Grain} grain */
export function steps({ from, to }, grain) {
  const starts = [];
  for (let time = floor(from, grain); time < to; time = next(time, grain)) starts.push(time);
  return starts;
}

/** @param {number} time */
const monthOfYear = (time) => new Date(time).toUTCString().slice(8, 11);

/** @param {number} time */
const dayOfYear = (time) => `${new Date(time).getUTCDate()} ${monthOfYear(time)}`;

/** @param {number} time */
const clock = (time) => new Date(time).toISOString().slice(-13, time % minute ? -5 : -8);

/** @param {number} time */
export const date = (time) => `${dayOfYear(time)} ${new Date(time).getUTCFullYear()}`;

/** @param {number} time */
export const dateTime = (time) => (time % day ? `${date(time)}, ${clock(time)}` : date(time));

/** The shortest text that places a tick on an axis. @param {number} time @param {Grain} grain */
export function tickLabel(time, grain) {
  if (!grain.months) return time % day ? clock(time) : dayOfYear(time);
  return new Date(time).getUTCMonth() ? monthOfYear(time) : String(new Date(time).getUTCFullYear());
}

/** @param {Range} range */
export const rangeLabel = ({ from, to }) =>
  (date(from) === date(to) ? `${date(from)}, ${clock(from)} – ${clock(to)}` : `${dateTime(from)} – ${dateTime(to)}`);

/** For a datetime-local input. @param {number} time */
export const toInput = (time) => new Date(time).toISOString().slice(0, 19);

/** @param {string} text */
export const fromInput = (text) => Date.parse(`${text}Z`);

/** A time from the API, to the second. @param {string | null | undefined} iso */
export const stamp = (iso) => (iso ? dateTime(Date.parse(iso)) : '–');
