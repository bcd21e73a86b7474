// Panels that open from a button, and close on Escape or a click elsewhere.

import { fill, focusables, h } from '../lib/dom.js';
import { guarded, iconButton, input } from './controls.js';

/** @typedef {import('../lib/dom.js').Children} Children */
/** @typedef {{text: string, note?: string, danger?: boolean, act: () => unknown}} Item */

const gap = 6, maxListed = 200;

/** @param {HTMLElement} anchor @param {(close: () => void) => Children} content */
export function popover(anchor, content) {
  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || (event.target instanceof Element && event.target.matches('select, [type=datetime-local]'))) return;
    event.preventDefault();
    const all = focusables(element);
    all.at((all.findIndex((item) => item === document.activeElement) + step) % all.length)?.focus();
  }

  /** @type {HTMLElement} */
  const element = h('div', { class: 'popover', popover: 'auto', onkeydown, ontoggle: () => element.matches(':popover-open') || element.remove() });
  document.body.append(fill(element, content(() => element.hidePopover())));
  element.showPopover();
  const { left, top, bottom } = anchor.getBoundingClientRect(), below = innerHeight - bottom > Math.min(320, top);
  Object.assign(element.style, {
    left: `${Math.max(gap, Math.min(left, innerWidth - element.offsetWidth - gap))}px`,
    top: below ? `${bottom + gap}px` : 'auto',
    bottom: below ? 'auto' : `${innerHeight - top + gap}px`,
    maxHeight: `${Math.min(480, (below ? innerHeight - bottom : top) - 2 * gap)}px`,
  });
  focusables(element)[0]?.focus();
  addEventListener('hashchange', () => element.remove(), { once: true });
}

/** @param {(Item | false)[]} items @param {() => void} close */
export const menuItems = (items, close) => items.filter((item) => item !== false).map(({ text, note, danger, act }) => h('button', {
  type: 'button', class: `menu-item ${danger ? 'bad' : ''}`,
  onclick: guarded(() => {
    close();
    return act();
  }),
}, h('span', 'clip', text), note && h('small', null, note)));

/** @param {HTMLElement} anchor @param {(Item | false)[]} items */
export const menu = (anchor, items) => popover(anchor, (close) => menuItems(items, close));

/** The button for a thing's rarer actions. @param {string} name @param {(Item | false)[]} items */
export const more = (name, items) => iconButton('more', `More for ${name}`, (anchor) => menu(anchor, items));

/** A menu that typing narrows. Enter takes the first item. @param {HTMLElement} anchor @param {string} prompt @param {Item[]} items */
export function picker(anchor, prompt, items) {
  popover(anchor, (close) => {
    const list = h('div');
    const search = input({
      placeholder: prompt, 'aria-label': prompt, oninput: narrow,
      onkeydown(/** @type {KeyboardEvent} */ event) {
        if (event.key !== 'Enter') return;
        event.preventDefault();
        list.querySelector('button')?.click();
      },
    });
    function narrow() {
      const terms = search.value.toLowerCase().split(' ');
      const found = items.filter((item) => terms.every((term) => item.text.toLowerCase().includes(term)));
      fill(list, found.length ? menuItems(found.slice(0, maxListed), close) : h('p', 'menu-item muted', 'Nothing matches.'));
    }
    narrow();
    return [search, list];
  });
}
