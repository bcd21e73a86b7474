// The top values of each chosen column.

import { h, refill } from '../../lib/dom.js';
import { go, href } from '../../lib/location.js';
import { me } from '../../lib/session.js';
import { button, card, iconButton } from '../../ui/controls.js';
import { menu } from '../../ui/popover.js';
import { region } from '../../ui/states.js';
import { topFigure } from '../../views/figures.js';
import { topQuery } from '../../views/queries.js';
import { picksFrom, toggled } from '../../views/view.js';
import { editFilter, pickColumn } from './filter.js';
import { saveView } from './save.js';

/** @typedef {import('./page.js').Session} Session */

const topValues = 7;

/** @param {Session} session @param {string} column */
function facet(session, column) {
  const removed = new AbortController();
  // A facet still lists the values that were not picked from it, so that more can be.
  const view = () => ({ ...session.view, filters: session.view.filters.filter((filter) => filter.column !== column || filter.test !== 'in') });
  const values = region(AbortSignal.any([session.signal, removed.signal]), (signal) => session.answers.top(view(), column, topValues, signal),
    (top) => topFigure(top, session.view.compare, {
      chosen: session.view.filters.find((filter) => picksFrom(filter, column) && filter.test === 'in')?.values ?? [],
      onPick: (key, exclude) => session.change({ filters: toggled(session.view.filters, column, key, exclude ? 'out' : 'in') }),
    }));
  const element = card(column, values.element,
    iconButton('search', `Search ${column}`, (anchor) => editFilter(anchor, session, column)),
    iconButton('more', `More for ${column}`, (anchor) => menu(anchor, [
      { text: 'Split the chart by this', act: () => session.change({ split: column }) },
      { text: 'Open as SQL', act: async () => go(href('query', '', { sql: topQuery(view(), await session.answers.range(view()), column, 100).text })) },
      me.can.write && { text: 'Save to dashboard', act: () => saveView({ ...view(), split: column }, 'top') },
      { text: 'Hide', act: () => session.change({ facets: session.view.facets.filter((other) => other !== column) }) },
    ])));
  element.ariaLabel = column;
  return { element, refresh: values.refresh, catchUp: values.catchUp, remove: () => removed.abort() };
}

/** @param {Session} session */
export function facetsPanel(session) {
  const element = h('div', 'facets');
  const add = button('Show another column', (anchor) => pickColumn(anchor, session, 'Show the top values of…',
    (column) => session.change({ facets: [...session.view.facets, column] }), session.view.facets), { icon: 'plus', look: 'quiet' });
  /** @type {Map<string, ReturnType<typeof facet>>} */
  let shown = new Map();

  function update() {
    const { facets } = session.view;
    for (const [column, one] of shown) void (facets.includes(column) ? one.refresh() : one.remove());
    if (facets.join() === [...shown.keys()].join()) return;
    shown = new Map(facets.map((column) => [column, shown.get(column) ?? facet(session, column)]));
    refill(element, [...shown.values()].map((one) => one.element));
  }

  update();
  return { element: h('div', 'facets-panel', element, add), update, catchUp: () => Promise.all([...shown.values()].map((one) => one.catchUp())) };
}
