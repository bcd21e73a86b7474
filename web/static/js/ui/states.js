// The faces of data that is coming, missing or failed, and the region that switches among them.

import { h, refill } from '../lib/dom.js';
import { toJson } from '../lib/json.js';
import { button } from './controls.js';
import { icon } from './icons.js';

/** @typedef {import('../lib/dom.js').Children} Children */

/** @param {import('./icons.js').IconName} name @param {string} title @param {Children} [advice] @param {...Children} actions */
export const empty = (name, title, advice, ...actions) =>
  h('div', 'empty', icon(name), h('strong', null, title), advice && h('p', null, advice), actions.length > 0 && h('div', 'row', ...actions));

export const loading = () => h('div', { class: 'skeleton', role: 'status', 'aria-label': 'Loading' }, h('span'), h('span'), h('span'));

/** @param {'good' | 'warn' | 'bad'} tone @param {Children} message @param {...Children} actions */
export const notice = (tone, message, ...actions) =>
  h('div', { class: `notice ${tone}`, role: tone === 'bad' ? 'alert' : null }, icon(tone === 'good' ? 'check' : 'alert'), h('p', null, message), ...actions);

/** @param {unknown} error @param {() => unknown} [retry] */
export function failed(error, retry) {
  const message = error instanceof Error ? error.message : String(error);
  return notice('bad', message.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1)), retry && button('Try again', retry));
}

/**
 * Shows what load returns. A refresh cancels the load that it supersedes, and leaves the old content up until the new is there.
 * With everyMillis it also refreshes by itself, while the browser's tab is in view.
 * @template T
 * @param {AbortSignal} signal
 * @param {(signal: AbortSignal) => Promise<T>} load
 * @param {(data: T) => Children} show
 * @param {number} [everyMillis]
 */
export function region(signal, load, show, everyMillis = 0) {
  const element = h('div', 'region', loading());
  let current = new AbortController(), timer = 0, shown = '';

  /** @param {boolean} [quietly] */
  async function refresh(quietly = false) {
    clearTimeout(timer);
    current.abort();
    current = new AbortController();
    const wanted = AbortSignal.any([signal, current.signal]);
    if (!quietly) element.ariaBusy = 'true';
    try {
      const data = await load(wanted), fingerprint = everyMillis ? toJson(data) : '';
      if (!wanted.aborted && !(quietly && fingerprint === shown)) {
        refill(element, show(data));
        shown = fingerprint;
      }
    } catch (error) {
      if (!wanted.aborted) {
        refill(element, failed(error, () => refresh()));
        shown = '';
      }
    }
    if (wanted.aborted) return;
    element.ariaBusy = null;
    if (everyMillis) wait();
  }

  function wait() {
    timer = setTimeout(() => (document.hidden ? wait() : refresh(true)), everyMillis);
  }

  signal.addEventListener('abort', () => clearTimeout(timer));
  void refresh();
  return { element, refresh: () => refresh() };
}
