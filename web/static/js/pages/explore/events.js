// The rows behind a view. They are asked for only while they are on the screen.

import { fill, h } from '../../lib/dom.js';
import { href, go } from '../../lib/location.js';
import { button, card, linkButton } from '../../ui/controls.js';
import { grid } from '../../ui/grid.js';
import { region } from '../../ui/states.js';
import { eventsQuery } from '../../views/queries.js';

const listedEvents = 100;

/** @param {import('./page.js').Session} session */
export function eventsPanel(session) {
  const body = h('div', 'events'), query = async () => eventsQuery(session.view, await session.answers.range(session.view), listedEvents);
  /** @type {ReturnType<typeof region> | undefined} */
  let rows;
  let visible = false, stale = true;

  function load() {
    if (!visible || !stale) return;
    stale = false;
    if (rows) return void rows.refresh();
    rows = region(session.signal, async (signal) => session.answers.result(await query(), signal),
      (result) => (result.rows.length ? grid(result) : h('p', 'nothing', 'No rows match')));
    fill(body, rows.element);
  }

  new IntersectionObserver((entries) => {
    visible = entries[entries.length - 1].isIntersecting;
    load();
  }).observe(body);

  return {
    element: card('Newest events', body, linkButton('Live tail', href('tail', session.view.table), { icon: 'tail', look: 'quiet' }),
      button('SQL', async () => go(href('query', '', { sql: (await query()).text })), { icon: 'query', look: 'quiet' })),
    catchUp: () => visible && rows?.catchUp(),
    update() {
      stale = true;
      load();
    },
  };
}
