// Incidents, newest first.

import { get } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { duration } from '../../lib/format.js';
import { stamp } from '../../lib/time.js';
import { badge, button, card } from '../../ui/controls.js';
import { empty, region } from '../../ui/states.js';
import { table } from '../../ui/table.js';
import { facetsLabel } from './status.js';

/** @typedef {{alert: string, facets: import('./store.js').Facets, summary: string, openedAt: string, closedAt?: string, closedBecause?: string}} Incident */

const listedFirst = 50, maxListed = 1000;

/** @type {Record<string, string>} */
const endings = { recovered: 'Recovered', noData: 'Data stopped', expired: 'Facet went', changed: 'Alert changed', paused: 'Paused', deleted: 'Deleted' };

/** @param {AbortSignal} signal @param {string} [alert] for only its own */
export function historyCard(signal, alert) {
  let limit = listedFirst;
  const load = (/** @type {AbortSignal} */ wanted) => get(`api/v1/incidents?${new URLSearchParams({ limit: String(limit), ...alert && { alert } })}`, wanted);
  function showMore() {
    limit = Math.min(maxListed, limit * 4);
    return list.refresh();
  }
  /** @type {ReturnType<typeof region>} */
  const list = region(signal, load, (/** @type {Incident[]} */ all) => (all.length ? [
    table(all, [
      ['Incident', (one) => [h('b', null, [!alert && one.alert, facetsLabel(one.facets)].filter(Boolean).join(': ') || one.alert), h('small', 'under', one.summary)], 'prose'],
      ['Outcome', ({ closedBecause: why }) => (why ? badge(endings[why] ?? why, why === 'recovered' ? 'good' : 'plain') : badge('Open', 'bad'))],
      ['Opened (UTC)', (one) => stamp(one.openedAt), 'number'],
      ['Lasted', ({ openedAt, closedAt }) => (closedAt ? duration(Date.parse(closedAt) - Date.parse(openedAt)) : '–'), 'number'],
    ]),
    all.length === limit && h('p', 'nothing', limit < maxListed ? button('Show more', showMore) : ['Older ones are in ', h('code', null, 'sys.incidents'), '.']),
  ] : empty('check', 'No incidents', 'Each time a facet fires, that is listed here.')), 5000);
  return card('History', list.element);
}
