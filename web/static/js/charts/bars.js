// Values by name, as horizontal bars that can be read without an axis.

import { h } from '../lib/dom.js';
import { compact, label, number } from '../lib/format.js';
import { drawable } from './marks.js';

/** @typedef {{key: any, value: any, note?: string, chosen?: boolean}} Bar */

/** @param {Bar[]} items @param {(key: any, exclude: boolean) => void} [onPick] Alt-click excludes. */
export function bars(items, onPick) {
  const longest = Math.max(...items.map((item) => Math.abs(drawable(item.value)) || 0)) || 1;
  return h('div', 'bars', items.map(({ key, value, note, chosen }) => h(onPick ? 'button' : 'div', {
    class: value < 0 ? 'bar negative' : 'bar', title: `${label(key)}: ${number(value)}`, 'aria-pressed': onPick && Boolean(chosen),
    style: { '--share': `${(Math.abs(drawable(value)) || 0) / longest * 100}%` },
    onclick: onPick && ((/** @type {MouseEvent} */ event) => onPick(key, event.altKey)),
  }, h('span', key === null || key === '' ? 'clip null' : 'clip', label(key)), h('b', null, compact(value)), note !== undefined && h('small', null, note))));
}
