import { h } from '../lib/dom.js';
import { button, iconButton, input } from './controls.js';

/**
 * A part of a form with any number of like rows.
 * @template T
 * @param {string} title @param {string} noun for one row @param {T[]} items @param {T} blank what a new row holds
 * @param {(item: T) => {controls: HTMLElement[], read: () => T}} edit @param {string} [hint]
 */
export function rowsField(title, noun, items, blank, edit, hint) {
  /** @type {Map<HTMLElement, () => T>} */
  const rows = new Map();
  const list = h('div', 'form-rows'), adder = button(`Add a ${noun}`, () => add(blank).focus(), { icon: 'plus', look: 'quiet' });

  /** @param {T} item */
  function add(item) {
    const { controls, read } = edit(item);
    /** @type {HTMLElement} */
    const row = h('div', 'row', controls, iconButton('close', `Remove this ${noun}`, () => {
      rows.delete(row);
      row.remove();
      adder.focus();
    }));
    rows.set(row, read);
    list.append(row);
    return controls[0];
  }

  items.forEach(add);
  return { element: h('fieldset', 'field', h('legend', null, title), list, h('div', 'row', adder, hint && h('small', null, hint))), read: () => [...rows.values()].map((read) => read()) };
}

/** Names with their values. @param {string} title @param {string} noun @param {Record<string, string>} pairs @param {string} [hint] */
export function pairsField(title, noun, pairs, hint) {
  const rows = rowsField(title, noun, /** @type {string[][]} */ (Object.entries(pairs)), ['', ''], (pair) => {
    const controls = [`The ${noun}`, 'Its value'].map((name, i) => input({ required: true, value: pair[i], placeholder: name, 'aria-label': name }));
    return { controls, read: () => controls.map((control) => control.value.trim()) };
  }, hint);
  return { element: rows.element, /** @returns {Record<string, string>} */ read: () => Object.fromEntries(rows.read()) };
}
