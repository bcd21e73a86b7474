import { h } from '../lib/dom.js';

/**
 * A short list of things. Long results go in a grid.
 * @template T
 * @param {T[]} items
 * @param {[title: string, cell: (item: T) => import('../lib/dom.js').Children, look?: 'number' | 'actions' | 'prose'][]} columns
 */
export const table = (items, columns) => h('div', 'table-scroll', h('table', 'table',
  h('thead', null, h('tr', null, columns.map(([title, , look]) => h('th', { class: look, scope: 'col' }, title)))),
  h('tbody', null, items.map((item) => h('tr', null, columns.map(([, cell, look]) => h('td', look, cell(item))))))));
