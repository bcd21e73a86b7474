// How the state of an alert or a service level is shown, and what can be done to either.

import { h } from '../../lib/dom.js';
import { ago, duration, label, number } from '../../lib/format.js';
import { me } from '../../lib/session.js';
import { badge, button } from '../../ui/controls.js';
import { more } from '../../ui/popover.js';
import { table } from '../../ui/table.js';
import { silence } from './silences.js';

/** @typedef {import('./store.js').FacetStatus} FacetStatus */
/** @typedef {import('./store.js').Watch} Watch */

const maxListed = 200;

/** Worst first. @type {Record<string, [string, import('../../ui/controls.js').Tone]>} */
const states = {
  firing: ['Firing', 'bad'], error: ['Query fails', 'bad'], pending: ['Pending', 'warn'], noData: ['No data', 'warn'],
  unknown: ['Starting', 'busy'], ok: ['OK', 'good'], paused: ['Paused', 'plain'],
};

/** @param {string} state */
export const stateBadge = (state) => badge(...states[state] ?? [state, 'plain']);

/** @param {Watch} a @param {Watch} b */
export const worstFirst = (a, b) => Object.keys(states).indexOf(a.status.state) - Object.keys(states).indexOf(b.status.state);

/** @param {import('./store.js').Facets} facets */
export const facetsLabel = (facets) => Object.entries(facets).map(([name, value]) => `${name} = ${label(value)}`).join(', ');

/** @param {Watch} watch */
export const scheduleLabel = ({ everySeconds, receivers, owner, status }) => [
  `Every ${duration(everySeconds * 1000)}, as ${owner}`, status.evaluatedAt && `checked ${ago(status.evaluatedAt)}`,
  receivers?.length ? `notifies ${receivers.join(', ')}` : 'notifies nobody',
].filter(Boolean).join(' · ');

/** @param {FacetStatus[]} all @param {{name: string, refresh: () => unknown}} [saved] what they are of, unless this is a preview */
export function facetTable(all, saved) {
  if (!all.length) return h('p', 'nothing', 'The query gives no rows');
  /** @type {Parameters<typeof table<FacetStatus>>[1]} */
  const columns = [
    ['Facet', (one) => h('b', null, facetsLabel(one.facets) || 'The whole result'), 'prose'],
    ['State', (one) => h('span', 'row', stateBadge(one.state), one.silencedBy?.length ? badge('Silenced', 'plain') : null)],
    ['Value', (one) => number(one.value), 'number'],
    ['Threshold', (one) => number(one.threshold), 'number'],
  ];
  if (saved) {
    columns.push(['Since', (one) => (one.since ? ago(one.since) : '–'), 'number'], ['', (one) => me.can.write && one.state !== 'ok' && !one.silencedBy?.length
      && button('Silence…', () => silence(saved.name, one.facets).then(saved.refresh), { look: 'quiet' }), 'actions']);
  }
  return [table(all.slice(0, maxListed), columns), all.length > maxListed && h('p', 'nothing', `The worst ${maxListed} of ${number(all.length)}`)];
}

/**
 * @template {Watch} T
 * @param {import('../../ui/collection.js').Collection<T>} collection @param {T} watch @param {(old: T) => Promise<unknown>} edit
 * @param {() => unknown} changed @param {() => unknown} [deleted]
 */
export const watchMenu = (collection, watch, edit, changed, deleted = changed) => me.can.write && more(watch.name, [
  { text: 'Edit…', act: () => edit(watch).then(changed) },
  { text: 'Silence…', act: () => silence(watch.name).then(changed) },
  { text: watch.paused ? 'Resume' : 'Pause', act: () => collection.save(watch.name, { ...watch, paused: !watch.paused, status: undefined }).then(changed) },
  collection.removal(watch.name, 'Its open incidents are closed. Its history stays.', deleted),
]);
