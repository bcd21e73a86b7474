// Choosing a column's filter: values found by searching, some text that it contains, or bounds.

import { h } from '../../lib/dom.js';
import { parseJson } from '../../lib/json.js';
import { isNumeric } from '../../lib/query.js';
import { typeLabel } from '../../lib/schema.js';
import { button, field, input, segmented } from '../../ui/controls.js';
import { picker, popover } from '../../ui/popover.js';
import { region } from '../../ui/states.js';
import { topFigure } from '../../views/figures.js';
import { isDimension } from '../../views/measures.js';
import { picksFrom, toggled } from '../../views/view.js';

/** @typedef {import('./page.js').Session} Session */
/** @typedef {import('../../views/view.js').Filter} Filter */

const listedValues = 50;

/** @param {HTMLElement} anchor @param {Session} session @param {string} prompt @param {(column: string) => void} act @param {string[]} [except] */
export const pickColumn = (anchor, session, prompt, act, except = []) => picker(anchor, prompt, session.columns
  .filter((column) => isDimension(column) && !except.includes(column.name))
  .map((column) => ({ text: column.name, note: typeLabel(column), act: () => act(column.name) })));

/** @param {HTMLElement} anchor @param {Session} session */
export const addFilter = (anchor, session) => pickColumn(anchor, session, 'Filter by…', (column) => editFilter(anchor, session, column));

/** @param {Session} session @param {string} column @param {Filter['test']} test @param {Filter['values']} values none removes the filter */
function setFilter(session, column, test, values) {
  const others = session.view.filters.filter((filter) => filter.column !== column || filter.test !== test);
  session.change({ filters: values.length ? [...others, { column, test, values }] : others });
}

/** @param {Session} session @param {string} column @param {'min' | 'max'} test */
function bound(session, column, test) {
  const box = input({
    type: 'number', step: 'any', value: session.view.filters.find((filter) => filter.column === column && filter.test === test)?.values[0]?.toString(),
    onchange: () => setFilter(session, column, test, box.value ? [/^-?[1-9]\d*$/.test(box.value) ? parseJson(box.value) : box.valueAsNumber] : []),
  });
  return box;
}

/** @param {HTMLElement} anchor @param {Session} session @param {string} column */
export function editFilter(anchor, session, column) {
  const numeric = session.columns.some((one) => one.name === column && isNumeric(one));
  const picked = () => session.view.filters.find((filter) => picksFrom(filter, column));
  /** @type {'in' | 'out'} */
  let test = picked()?.test === 'out' ? 'out' : 'in';

  popover(anchor, (close) => {
    const search = input({ placeholder: `Search ${column}`, 'aria-label': `Search ${column}`, oninput: () => values.refresh() });
    const values = region(session.signal, (signal) => {
      const filters = session.view.filters.filter((filter) => filter.column !== column);
      if (search.value) filters.push({ column, test: 'contains', values: [search.value] });
      return session.answers.top({ ...session.view, filters, compare: false }, column, listedValues, signal);
    }, (top) => [
      search.value && button(`Anything that contains “${search.value}”`, () => {
        close();
        setFilter(session, column, 'contains', [search.value]);
      }, { look: 'quiet' }),
      topFigure(top, false, {
        chosen: picked()?.values ?? [],
        onPick(key) {
          session.change({ filters: toggled(session.view.filters, column, key, test) });
          void values.refresh();
        },
      }),
    ]);
    return h('div', 'filter-editor',
      numeric ? h('div', 'fields', field('At least', bound(session, column, 'min')), field('At most', bound(session, column, 'max'))) : search,
      segmented([['in', 'Include'], ['out', 'Exclude']], test, (chosen) => {
        test = chosen;
        session.change({ filters: session.view.filters.map((filter) => (picksFrom(filter, column) ? { ...filter, test } : filter)) });
      }),
      values.element);
  });
}
