// The table, the time and the filters.

import { h, refill } from '../../lib/dom.js';
import { go, href } from '../../lib/location.js';
import { button, checkbox, iconButton } from '../../ui/controls.js';
import { icon } from '../../ui/icons.js';
import { picker } from '../../ui/popover.js';
import { filterLabel, tests, timeLabel, valuesLabel } from '../../views/view.js';
import { addFilter, editFilter } from './filter.js';
import { pickTime } from './time-picker.js';

/** @param {import('./page.js').Session} session @param {import('../../lib/schema.js').Table[]} tables @param {HTMLElement} live its switch */
export function toolbar(session, tables, live) {
  const element = h('header', 'explore-bar');

  /** @param {import('../../views/view.js').Filter} filter */
  const chip = (filter) => h('span', 'chip',
    button([h('span', 'muted', `${filter.column} ${tests[filter.test]}`), h('b', 'clip', valuesLabel(filter))],
      (anchor) => editFilter(anchor, session, filter.column), { look: 'quiet' }),
    iconButton('close', `Remove the filter: ${filterLabel(filter)}`, () => session.change({ filters: session.view.filters.filter((other) => other !== filter) })));

  function update() {
    const { view } = session;
    refill(element,
      h('div', 'row spread',
        h('h1', null, button([h('span', 'clip', view.table), icon('down')], (anchor) => picker(anchor, 'Find a table',
          tables.map((table) => ({ text: table.name, act: () => go(href('explore', table.name)) }))), { look: 'quiet', title: 'Choose a table' })),
        h('div', 'row',
          checkbox('Compare with the period before', view.compare, (compare) => session.change({ compare })),
          button([timeLabel(view.time), icon('down')], (anchor) => pickTime(anchor, session), { icon: 'clock' }),
          live, iconButton('refresh', 'Refresh', session.refresh))),
      h('div', 'row',
        button('Filter', (anchor) => addFilter(anchor, session), { icon: 'filter' }),
        view.filters.map(chip),
        !view.filters.length && h('span', 'muted hint', 'Click a value below to filter by it. Drag across the chart to zoom.'),
        view.filters.length > 1 && button('Clear', () => session.change({ filters: [] }), { look: 'quiet' })));
  }

  update();
  return { element, update };
}
