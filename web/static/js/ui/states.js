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

/** What is being read or pressed is not redrawn from under the pointer. */
const inUse = '.canvas:is(:hover, :focus-visible), .grid:is(:hover, :focus-within), :active';

/** Like refill, but tables stay scrolled as they were. @param {Element} element @param {Children} children */
export function redraw(element, children) {
  const scrolled = () => [...element.querySelectorAll('.grid, .table-scroll')], places = scrolled().map((one) => [one.scrollLeft, one.scrollTop]);
  refill(element, children);
  scrolled().forEach((one, i) => places[i] && one.scrollTo(places[i][0], places[i][1]));
}

/**
 * Shows what load returns. A refresh cancels the load that it supersedes, and leaves the old content up until the new is there.
 * Catching up is the quiet kind: it lets a load finish, and draws only what has changed.
 * With everyMillis it catches up by itself, while the browser's tab is in view.
 * @template T
 * @param {AbortSignal} signal
 * @param {(signal: AbortSignal) => Promise<T>} load
 * @param {(data: T) => Children} show
 * @param {number} [everyMillis]
 */
export function region(signal, load, show, everyMillis = 0) {
  const element = h('div', 'region', loading());
  let current = new AbortController(), timer = 0;
  /** @type {Promise<void> | undefined} */
  let underWay;
  /** @type {unknown} */
  let shown;

  /** @param {boolean} quietly */
  async function update(quietly) {
    clearTimeout(timer);
    current.abort();
    current = new AbortController();
    const wanted = AbortSignal.any([signal, current.signal]);
    /** @param {unknown} data @param {() => Children} content */
    function draw(data, content) {
      if (wanted.aborted || (quietly && (element.querySelector(inUse) || toJson(data) === toJson(shown)))) return;
      redraw(element, content());
      shown = data;
    }

    if (!quietly) element.ariaBusy = 'true';
    await (async () => load(wanted))().then((data) => draw({ data }, () => show(data))).catch((error) => draw(String(error), () => failed(error, refresh)));
    if (wanted.aborted) return;
    element.ariaBusy = null;
    underWay = undefined;
    if (everyMillis) wait();
  }

  const refresh = () => (underWay = update(false)), catchUp = () => (underWay ??= update(true));

  function wait() {
    timer = setTimeout(() => (document.hidden ? wait() : catchUp()), everyMillis);
  }

  signal.addEventListener('abort', () => clearTimeout(timer));
  void refresh();
  return { element, refresh, catchUp };
}
