// A result of any length. Only the rows in view are in the document.

import { fill, h } from '../lib/dom.js';
import { exact } from '../lib/format.js';
import { isNumeric } from '../lib/query.js';
import { typeLabel } from '../lib/schema.js';
import { dialog } from './dialog.js';

/** @typedef {import('../lib/query.js').Result} Result */

const rowHeight = 28, headHeight = 44, spareRows = 8, measuredRows = 100, maxCellCharacters = 300;

/** @param {Result} result */
const columnWidths = ({ columns, rows }) => columns.map((column, c) => {
  const longest = Math.max(column.name.length + 2, 9, ...rows.slice(0, measuredRows).map((row) => exact(row[c]).length));
  return `${Math.round(Math.min(isNumeric(column) ? 26 : 44, longest) * 7.4 + 26)}px`;
});

/** Null sorts lowest, as in SQL. @param {any} a @param {any} b */
const compare = (a, b) => (a === b ? 0 : a === null ? -1 : b === null ? 1 : a < b ? -1 : +(a > b));

/** @param {Result['columns']} columns @param {any[]} row @param {number} index */
const showRow = (columns, row, index) => dialog(`Row ${index + 1}`, h('dl', 'record', columns.map((column, c) =>
  [h('dt', null, column.name), h('dd', row[c] === null ? 'null' : null, exact(row[c]))])), { wide: true });

/** Click a heading to sort. Double-click a row, or press Enter on it, to see it whole. @param {Result} result */
export function grid(result) {
  const { columns } = result, looks = columns.map((column) => (isNumeric(column) ? 'number' : ''));
  let rows = result.rows, active = -1, drawn = '';

  /** @type {HTMLElement[]} */
  const headings = columns.map((column, c) => h('div', { role: 'columnheader', class: looks[c] },
    h('button', { type: 'button', title: `Sort by ${column.name}`, onclick: () => sortBy(c) },
      h('span', 'clip', column.name), h('small', null, typeLabel(column)))));
  const body = h('div', { class: 'grid-body', role: 'rowgroup', style: { height: `${rows.length * rowHeight}px` } });
  const element = h('div', {
    class: 'grid', role: 'table', tabindex: 0, 'aria-label': 'Rows', 'aria-rowcount': rows.length + 1, onscroll: draw, onkeydown,
    style: { '--columns': `${String(rows.length).length * 8 + 24}px ${columnWidths(result).join(' ')}` },
  }, h('div', { class: 'grid-head', role: 'row' }, h('div', { role: 'columnheader', 'aria-label': 'Row' }), headings), body);

  /** @param {any[]} row @param {number} index */
  const drawRow = (row, index) => h('div', {
    role: 'row', 'aria-rowindex': index + 2, class: index === active ? 'active' : null,
    style: { top: `${index * rowHeight}px` }, ondblclick: () => showRow(columns, row, index),
  }, h('div', { role: 'rowheader' }, index + 1), row.map((value, c) =>
    h('div', { role: 'cell', class: value === null ? `${looks[c]} null` : looks[c] }, exact(value).slice(0, maxCellCharacters))));

  function draw() {
    const first = Math.max(0, (Math.floor(element.scrollTop / rowHeight / spareRows) - 1) * spareRows);
    const end = first + Math.ceil(element.clientHeight / rowHeight) + 3 * spareRows, wanted = `${first} ${end} ${active}`;
    if (wanted !== drawn) fill(body, rows.slice(first, end).map((row, i) => drawRow(row, first + i)));
    drawn = wanted;
  }

  /** @param {number} c */
  function sortBy(c) {
    const sign = headings[c].ariaSort === 'ascending' ? -1 : 1;
    for (const heading of headings) heading.ariaSort = null;
    headings[c].ariaSort = sign > 0 ? 'ascending' : 'descending';
    rows = result.rows.toSorted((a, b) => sign * compare(a[c], b[c]));
    drawn = '';
    draw();
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.target !== element) return;
    const page = Math.floor((element.clientHeight - headHeight) / rowHeight);
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity, Enter: 0 }[event.key];
    if (step === undefined || !rows.length) return;
    event.preventDefault();
    active = Math.max(0, Math.min(rows.length - 1, active + step));
    element.scrollTop = Math.max((active + 1 - page) * rowHeight, Math.min(element.scrollTop, active * rowHeight));
    draw();
    if (event.key === 'Enter') showRow(columns, rows[active], active);
  }

  new ResizeObserver(draw).observe(element);
  return element;
}
