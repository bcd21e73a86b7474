// Numbers and values as people read them.

import { toJson } from './json.js';

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 2 });
const small = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const share = new Intl.NumberFormat('en', { style: 'percent', maximumFractionDigits: 1, signDisplay: 'exceptZero' });

/** @typedef {number | bigint | string | null | undefined} Amount A double that is not finite arrives as text. */

/** @param {Amount} value */
export function number(value) {
  if (value === null || value === undefined) return '–';
  return typeof value === 'string' ? value : (value < 1 && value > -1 ? small : whole).format(value);
}

/** Such as 1.25M. @param {Amount} value */
export const compact = (value) => (Math.abs(Number(value)) >= 1e5 ? short.format(Number(value)) : number(value));

/** @param {number} amount @param {string} noun */
export const count = (amount, noun) => `${number(amount)} ${amount === 1 ? noun : `${noun.replace(/([^aeiou])y$/, '$1ie')}s`}`;

/** The relative change, or '' if there is none to speak of. @param {Amount} now @param {Amount} before */
export function change(now, before) {
  const ratio = (Number(now ?? NaN) - Number(before)) / Math.abs(Number(before));
  return Number.isFinite(ratio) ? share.format(ratio) : '';
}

/** @param {number} fraction @param {number} [digits] after the point, at most */
export const percent = (fraction, digits = 1) => fraction.toLocaleString('en', { style: 'percent', maximumFractionDigits: digits });

/** @param {number | null} size */
export function bytes(size) {
  if (size === null) return '–';
  const power = Math.min(5, Math.floor(Math.log10(Math.max(1, size * 1.0005)) / 3));
  return `${small.format(size / 1000 ** power)} ${['B', 'kB', 'MB', 'GB', 'TB', 'PB'][power]}`;
}

/** @type {[string, number][]} */
const units = [['d', 86_400_000], ['h', 3_600_000], ['min', 60_000], ['s', 1000]];

/** @param {number} millis */
export function duration(millis) {
  const [unit, size] = units.find(([, length]) => millis >= length) ?? ['ms', 1];
  const amount = millis / size;
  return `${amount < 10 && size > 1 ? Number(amount.toFixed(1)) : Math.round(amount)} ${unit}`;
}

/** @param {string | number} time */
export function ago(time) {
  const millis = Date.now() - new Date(time).getTime();
  return millis < 60_000 ? 'just now' : `${duration(millis).replace(/\.\d/, '')} ago`;
}

/** A value in full, with nothing rounded. @param {unknown} value */
export const exact = (value) => (typeof value === 'object' ? toJson(value) : String(value));

/** A value as the name of a group. @param {unknown} value */
export const label = (value) => (value === null ? '(null)' : value === '' ? '(empty)' : exact(value));

/** UNABLE_TO_CONNECT becomes Unable to connect. @param {string} code */
export const words = (code) => code.charAt(0).toUpperCase() + code.slice(1).toLowerCase().replaceAll('_', ' ');
