// Buttons, inputs and other small parts.

import { h, newId } from '../lib/dom.js';
import { icon } from './icons.js';

/** @typedef {import('../lib/dom.js').Children} Children */
/** @typedef {import('../lib/dom.js').Attributes} Attributes */
/** @typedef {import('./icons.js').IconName} IconName */
/** @typedef {{icon?: IconName, look?: 'primary' | 'danger' | 'quiet', title?: string}} Look */
/** @typedef {'good' | 'warn' | 'bad' | 'busy' | 'plain'} Tone */

/** Shows a short message that goes away by itself. @param {Children} message @param {'good' | 'bad'} [tone] */
export function toast(message, tone = 'good') {
  const element = h('div', { class: `toast ${tone}`, role: tone === 'bad' ? 'alert' : 'status' }, icon(tone === 'bad' ? 'alert' : 'check'), h('span', null, message));
  document.querySelector('.toasts')?.append(element);
  setTimeout(() => element.remove(), tone === 'bad' ? 12_000 : 5000);
}

/** Wraps an action so that it runs once at a time, and its failure is shown. @param {(control: HTMLElement) => unknown} act */
export function guarded(act) {
  return async (/** @type {Event} */ event) => {
    const control = /** @type {HTMLElement} */ (event.currentTarget);
    if (control.ariaBusy) return;
    control.ariaBusy = 'true';
    try {
      await act(control);
    } catch (error) {
      toast(/** @type {Error} */ (error).message, 'bad');
    } finally {
      control.ariaBusy = null;
    }
  };
}

/** @param {Children} text @param {(control: HTMLElement) => unknown} act @param {Look} [look] */
export const button = (text, act, { icon: name, look, title } = {}) =>
  h('button', { type: 'button', class: `button ${look ?? ''}`, title, onclick: guarded(act) }, name && icon(name), text);

/** @param {IconName} name @param {string} title @param {(control: HTMLElement) => unknown} act */
export const iconButton = (name, title, act) =>
  h('button', { type: 'button', class: 'icon-button', title, 'aria-label': title, onclick: guarded(act) }, icon(name));

/** @param {string} text @param {string} href @param {Look} [look] */
export const linkButton = (text, href, { icon: name, look } = {}) => h('a', { class: `button ${look ?? ''}`, href }, name && icon(name), text);

/** @param {Attributes} attributes */
export const input = (attributes) => h('input', { class: 'input', autocomplete: 'off', spellcheck: 'false', ...attributes });

/**
 * @param {string} title @param {[value: string, text: string][]} options @param {string} chosen @param {(value: string) => void} [onChange]
 * @returns {HTMLSelectElement}
 */
export function select(title, options, chosen, onChange) {
  const element = h('select', { class: 'input', 'aria-label': title, onchange: () => onChange?.(element.value) },
    options.map(([value, text]) => h('option', { value, selected: value === chosen }, text)));
  return element;
}

/** @param {string} text @param {boolean} checked @param {(checked: boolean) => void} onChange */
export function checkbox(text, checked, onChange) {
  const box = h('input', { type: 'checkbox', checked, onchange: () => onChange(box.checked) });
  return h('label', 'checkbox', box, text);
}

/** Any number of a few things. @param {string} title @param {string[]} options @param {string[]} chosen */
export function choices(title, options, chosen) {
  const picked = new Set(chosen);
  const boxes = [...new Set([...options, ...chosen])].map((one) => checkbox(one, picked.has(one), (checked) => (checked ? picked.add(one) : picked.delete(one))));
  return { element: h('fieldset', 'field', h('legend', null, title), h('div', 'row', boxes)), chosen: () => [...picked] };
}

/** The input for a name that goes into an address. @param {string} [placeholder] */
export const nameInput = (placeholder) => input({ required: true, pattern: '.*[^\\s.].*', placeholder });

/** A control with its name above it. @param {string} name @param {HTMLElement} control @param {string} [hint] */
export function field(name, control, hint) {
  control.id ||= newId();
  if (hint) control.setAttribute('aria-describedby', `${control.id}-hint`);
  return h('div', 'field', h('label', { for: control.id }, name), control, hint && h('small', { id: `${control.id}-hint` }, hint));
}

/** A choice among a few. @template {string} T @param {[value: T, text: string][]} options @param {T} chosen @param {(value: T) => void} onChange */
export function segmented(options, chosen, onChange) {
  const buttons = options.map(([value, text], i) => h('button', {
    type: 'button', 'aria-pressed': value === chosen,
    onclick() {
      buttons.forEach((other, j) => other.setAttribute('aria-pressed', String(i === j)));
      onChange(value);
    },
  }, text));
  return h('div', { class: 'segmented', role: 'group' }, buttons);
}

/** @param {string} text @param {Tone} tone */
export const badge = (text, tone) => h('span', `badge ${tone}`, text);

/** @param {number} fraction @param {string} title @param {Tone} [tone] */
export const meter = (fraction, title, tone) =>
  h('span', { class: `meter ${tone ?? ''}`, role: 'img', 'aria-label': title }, h('span', { style: { width: `${Math.max(0, Math.min(1, fraction)) * 100}%` } }));

/** @param {Children} title @param {Children} about @param {...Children} actions */
export const pageHeader = (title, about, ...actions) =>
  h('header', 'page-header', h('div', null, h('h1', null, title), about && h('p', 'muted', about)), h('div', 'row', ...actions));

/** The title of one thing, after a link to the list of them. @param {string} list @param {string} address @param {string} name */
export const trail = (list, address, name) => [h('a', { class: 'muted', href: address }, list), h('span', 'muted', ' / '), name];

/** @param {Children} title @param {Children} body @param {...Children} actions */
export const card = (title, body, ...actions) =>
  h('section', 'card', h('header', null, h('h2', null, title), h('div', 'row', ...actions)), body);

/** @param {[name: string, value: string, note?: string][]} figures */
export const stats = (figures) => h('dl', 'stats', figures.map(([name, value, note]) =>
  h('div', null, h('dt', null, name), h('dd', null, value), note && h('dd', 'note', note))));
