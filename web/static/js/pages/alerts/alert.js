// One alert: each facet's state, its query, and its incidents.

import { get } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { duration } from '../../lib/format.js';
import { go, href } from '../../lib/location.js';
import { card, linkButton, pageHeader, trail } from '../../ui/controls.js';
import { code } from '../../ui/editor.js';
import { notice, region } from '../../ui/states.js';
import { conditionLabel, editAlert } from './edit.js';
import { historyCard } from './history.js';
import { facetTable, scheduleLabel, stateBadge, watchMenu } from './status.js';
import { alerts } from './store.js';

/** @param {import('../../lib/location.js').Visit} visit */
export default function alertPage({ root, name, signal }) {
  /** @type {ReturnType<typeof region>} */
  const view = region(signal, (wanted) => get(alerts.pathOf(name), wanted), (/** @type {import('./store.js').Alert} */ alert) => [
    pageHeader(trail('Alerts', href('alerts'), name), alert.description,
      stateBadge(alert.status.state), watchMenu(alerts, alert, editAlert, view.refresh, () => go(href('alerts')))),
    alert.status.error && notice('bad', alert.status.error),
    card(`Fires when ${conditionLabel(alert)}${alert.forSeconds ? ` for ${duration(alert.forSeconds * 1000)}` : ''}`,
      h('div', 'padded field', code(alert.query, alert.dialect), h('small', null, scheduleLabel(alert))),
      linkButton('Query', href('query', '', { sql: alert.query, dialect: alert.dialect ?? 'druid' }), { icon: 'query', look: 'quiet' })),
    !['paused', 'unknown'].includes(alert.status.state) && card('Facets', facetTable(alert.status.facets, { name, refresh: view.refresh })),
  ], 3000);
  fill(root, view.element, historyCard(signal, name));
}
