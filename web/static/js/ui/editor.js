// A text area over a highlighted copy of its text, so that selection, undo and input methods are the browser's own.

import { fill, h } from '../lib/dom.js';
import { offsetOf, tokenize } from '../lib/tokens.js';
import { suggestions } from './suggestions.js';

/** @typedef {import('../lib/dialects.js').Dialect} Dialect */

/** Longer text is not highlighted, since every key would redraw it. */
const maxHighlighted = 50_000;

/** @param {string} text @param {Dialect} [dialect] @param {number} [errorAt] */
function highlight(text, dialect, errorAt = -1) {
  if (text.length > maxHighlighted) return text;
  const tokens = tokenize(text, dialect), wrong = tokens.findLast((token) => token.start <= errorAt && token.text.trim());
  return tokens.map((token) => (token.kind === 'plain' && token !== wrong
    ? token.text : h('span', `token-${token.kind}${token === wrong ? ' token-error' : ''}`, token.text)));
}

/** A query or JSON to read. @param {string} text @param {Dialect} [dialect] */
export const code = (text, dialect) => h('pre', { class: 'code', tabindex: 0 }, highlight(text, dialect));

/** @param {{title: string, text?: string, dialect?: Dialect, onInput?: (text: string) => void, complete?: import('./suggestions.js').Complete}} options */
export function editor({ title, text = '', dialect, onInput, complete }) {
  const gutter = h('pre', { class: 'gutter', 'aria-hidden': true }), painted = h('pre', { 'aria-hidden': true });
  const area = h('textarea', {
    value: text, 'aria-label': title, wrap: 'off', spellcheck: 'false', autocapitalize: 'off', autocomplete: 'off',
    oninput() {
      paint();
      onInput?.(area.value);
    },
  });
  const element = h('div', 'editor', h('div', null, gutter, h('div', 'sheet', painted, area)));

  /** @param {number} [errorAt] */
  function paint(errorAt) {
    fill(painted, highlight(area.value, dialect, errorAt), '\n');
    fill(gutter, area.value.split('\n').map((_, i) => i + 1).join('\n'));
    area.ariaInvalid = errorAt === undefined ? null : 'true';
  }

  /** Types in place of the selection. No newer API keeps the undo history. @param {string} typed */
  function insert(typed) {
    area.focus();
    document.execCommand('insertText', false, typed);
  }

  if (complete) element.append(suggestions(area, painted, complete, insert));
  area.addEventListener('keydown', (event) => {
    if (event.key !== 'Enter' || event.defaultPrevented || event.isComposing || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    insert(`\n${/^[ \t]*/.exec(area.value.slice(0, area.selectionStart).split('\n').at(-1) ?? '')?.[0]}`);
  });
  paint();

  return {
    element, insert,
    focus: () => area.focus(),
    text: () => area.value,
    /** @param {string} replacement */
    setText(replacement) {
      area.value = replacement;
      paint();
    },
    /** @param {Dialect} chosen @param {string} placeholder */
    setDialect(chosen, placeholder) {
      dialect = chosen;
      area.placeholder = placeholder;
      paint();
    },
    /** The selection, or else everything, and where it starts. */
    chosen() {
      const selected = area.value.slice(area.selectionStart, area.selectionEnd);
      return selected.trim() ? { text: selected, start: area.selectionStart } : { text: area.value, start: 0 };
    },
    /** @param {{line: number, column: number}} position @param {number} start of the text that the position is in */
    markError(position, start) {
      const at = start + offsetOf(area.value.slice(start), position);
      paint(at);
      area.setSelectionRange(at, at);
      area.focus();
      painted.querySelector('.token-error')?.scrollIntoView({ block: 'nearest', inline: 'nearest' });
    },
  };
}
