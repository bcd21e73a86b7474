import { fill, h } from '../../lib/dom.js';
import { ago, number } from '../../lib/format.js';
import { href } from '../../lib/location.js';
import { me } from '../../lib/session.js';
import { button, card, pageHeader } from '../../ui/controls.js';
import { sections } from '../../ui/sections.js';
import { empty, region } from '../../ui/states.js';
import { table } from '../../ui/table.js';
import { conditionLabel, createAlert, editAlert } from './edit.js';
import { historyCard } from './history.js';
import { receiversTab } from './receivers.js';
import { silencesTab } from './silences.js';
import { facetsLabel, stateBadge, watchMenu, worstFirst } from './status.js';
import { alerts } from './store.js';

const listedFacets = 4;

/** @param {import('./store.js').Status} status which has only the facets that are not well */
const troubles = ({ error, facets }) => (error ? h('small', null, error) : h('div', 'troubles',
  facets.slice(0, listedFacets).map((one) => h('div', 'row', stateBadge(one.state), facetsLabel(one.facets), h('b', null, number(one.value)), Boolean(one.silencedBy?.length) && h('small', null, 'silenced'))),
  facets.length > listedFacets && h('small', null, `and ${number(facets.length - listedFacets)} more`)));

/** @param {AbortSignal} signal */
function alertsTab(signal) {
  /** @type {ReturnType<typeof region>} */
  const list = region(signal, alerts.list, (all) => (all.length ? table(all.toSorted(worstFirst), [
    ['Alert', (one) => [h('a', { href: href('alerts', one.name) }, one.name), h('small', 'under', one.description || `When ${conditionLabel(one)}`)], 'prose'],
    ['State', (one) => stateBadge(one.status.state)],
    ['Facets in trouble', (one) => troubles(one.status), 'prose'],
    ['Checked', ({ status }) => (status.evaluatedAt ? ago(status.evaluatedAt) : '–'), 'number'],
    ['', (one) => watchMenu(alerts, one, editAlert, list.refresh), 'actions'],
  ]) : empty('alerts', 'No alerts yet', 'An alert runs a query again and again, and fires for each facet whose value crosses a threshold.')), 3000);
  return card(me.can.admin ? 'Alerts' : 'Your alerts', list.element, me.can.write && button('New alert', () => createAlert(), { look: 'primary', icon: 'plus' }));
}

/** @param {import('../../lib/location.js').Visit} visit */
export default function alertsPage(visit) {
  const { tabs, chosen } = sections('alerts', visit, { Alerts: alertsTab, Silences: silencesTab, History: historyCard, Receivers: me.can.admin && receiversTab });
  fill(visit.root, pageHeader('Alerts', null), tabs, chosen(visit.signal));
}
