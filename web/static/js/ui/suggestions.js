// The list of completions beneath an editor's caret.

import { fill, h, newId } from '../lib/dom.js';

/** @typedef {{text: string, typed: string, note: string}} Suggestion Text is shown, and typed is inserted. */
/** @typedef {(text: string, caret: number, asked: boolean) => {start: number, end: number, found: Suggestion[]}} Complete */

/** Where a character of an element's text is on the screen. @param {HTMLElement} element @param {number} offset */
function placeOf(element, offset) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), range = new Range();
  for (let node = walker.nextNode(), left = offset; node instanceof Text; left -= node.length, node = walker.nextNode()) {
    if (left >= node.length) continue;
    range.setStart(node, left);
    range.setEnd(node, left + 1);
    break;
  }
  return range.getBoundingClientRect();
}

/**
 * @param {HTMLTextAreaElement} area @param {HTMLElement} painted the same text, laid out alike
 * @param {Complete} complete @param {(text: string) => void} insert
 */
export function suggestions(area, painted, complete, insert) {
  const list = h('div', { class: 'suggestions', role: 'listbox', id: newId(), 'aria-label': 'Completions', hidden: true });
  /** @type {ReturnType<Complete>} */
  let offer = { start: 0, end: 0, found: [] };
  let active = 0;

  function close() {
    list.hidden = true;
    area.removeAttribute('aria-activedescendant');
  }

  /** @param {Suggestion} suggestion */
  function accept(suggestion) {
    area.setSelectionRange(offer.start, offer.end);
    insert(suggestion.typed);
    close();
  }

  function draw() {
    fill(list, offer.found.map((suggestion, i) => h('div', {
      role: 'option', id: `${list.id}-${i}`, 'aria-selected': i === active,
      onmousedown(/** @type {Event} */ event) {
        event.preventDefault();
        accept(suggestion);
      },
    }, h('span', null, suggestion.text), h('small', 'clip', suggestion.note))));
    area.setAttribute('aria-activedescendant', `${list.id}-${active}`);
  }

  /** @param {boolean} asked */
  function open(asked) {
    offer = complete(area.value, area.selectionStart, asked);
    if (!offer.found.length) return close();
    active = 0;
    draw();
    list.hidden = false;
    const { left, bottom } = placeOf(painted, offer.start);
    Object.assign(list.style, { left: `${Math.min(left - 10, innerWidth - list.offsetWidth - 8)}px`, top: `${bottom + 4}px` });
  }

  area.setAttribute('aria-controls', list.id);
  area.addEventListener('input', (event) => (event instanceof InputEvent && event.data?.length === 1 ? open(false) : close()));
  area.addEventListener('blur', close);
  area.addEventListener('pointerdown', close);
  area.addEventListener('keydown', (event) => {
    const step = { ArrowDown: 1, ArrowUp: offer.found.length - 1 }[event.key];
    if (event.ctrlKey && event.key === ' ') open(true);
    else if (list.hidden) return;
    else if (event.ctrlKey || event.metaKey || ['ArrowLeft', 'ArrowRight', 'Home', 'End'].includes(event.key)) return close();
    else if (event.key === 'Escape') close();
    else if (event.key === 'Enter' || event.key === 'Tab') accept(offer.found[active]);
    else if (step === undefined) return;
    else {
      active = (active + step) % offer.found.length;
      draw();
    }
    event.preventDefault();
  });
  return list;
}
