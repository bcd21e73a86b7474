// A tenant's limits, and the operator's form for them.

import { get, path, post } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { bytes, number } from '../../lib/format.js';
import { defaultTenant } from '../../lib/session.js';
import { field, input, meter } from '../../ui/controls.js';
import { ask } from '../../ui/dialog.js';
import { pairsField } from '../../ui/rows.js';
import { table } from '../../ui/table.js';
import { parseLimit, typedLimit } from './amounts.js';

/** @typedef {{given: Record<string, number>, effective: Record<string, number>, storedBytes?: number}} Limits */

const lane = 'lane:', defaultsPath = 'api/v1/limits/defaults';

/** @type {Record<string, string>} */
const titles = {
  weight: 'Weight for cores', queriesPerSecond: 'Queries a second', concurrentQueries: 'Queries at once', waitingQueries: 'Queries waiting',
  standingQueries: 'Standing queries', queryMemoryBytes: 'Memory for queries', scannedBytesPerQuery: 'Scanned by a query', scannedBytesPerHour: 'Scanned in an hour',
  ingestEventsPerSecond: 'Events a second', ingestBytesPerSecond: 'Ingested a second', storedBytes: 'Stored',
};

/** @param {string} key */
const isSize = (key) => Object.hasOwn(titles, key) && key.includes('Bytes');

/** @param {string} key */
const titleOf = (key) => (key.startsWith(lane) ? `Queries at once in the lane “${key.slice(lane.length)}”` : titles[key] ?? key);

/** @param {string} key @param {number} value */
const limitLabel = (key, value) => (isSize(key) ? bytes : number)(value);

/** @param {Limits} limits @param {Record<string, any>} usage sums of the columns of sys.usage */
export function limitTable({ effective, storedBytes }, usage) {
  const keys = [...new Set([...Object.keys(titles), ...Object.keys(effective)])].filter((key) => key in effective);
  const refusals = (/** @type {string} */ key) => usage[`refused_${key.startsWith(lane) ? 'lane' : key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)}`];
  if (!keys.length) return h('p', 'nothing', 'No limit is set');
  return table(keys, [
    ['Limit', (key) => h('b', null, titleOf(key))],
    ['In use', (key) => key === 'storedBytes' && storedBytes !== undefined
      && h('span', 'row figure', meter(storedBytes / effective[key], 'In use', storedBytes > 0.9 * effective[key] ? 'bad' : undefined), bytes(storedBytes))],
    ['Set to', (key) => limitLabel(key, effective[key]), 'number'],
    ['Refusals', (key) => h('span', refusals(key) ? 'toned bad' : null, number(refusals(key))), 'number'],
  ]);
}

/** @param {string} [tenant] or none, for what tenants inherit */
export async function editLimits(tenant) {
  const address = tenant ? path`api/v1/tenants/${tenant}/limits` : defaultsPath, inherits = tenant && tenant !== defaultTenant;
  /** @type {[Limits, Limits | false]} */
  const [{ given, effective }, defaults] = await Promise.all([get(address), Boolean(inherits) && get(defaultsPath)]);
  const typed = (/** @type {Record<string, number>} */ values, /** @type {string} */ key) => typedLimit(values[key], isSize(key) ? 'B' : '');
  const otherwise = (/** @type {string} */ key) => (!defaults && key in given ? '' : typed(defaults ? defaults.effective : effective, key) || 'none');
  const inputs = Object.keys(titles).map((key) => ({ key, control: input({ value: typed(given, key), placeholder: otherwise(key) }) }));
  const lanes = pairsField('Lanes', 'lane', Object.fromEntries(Object.keys(given).filter((key) => key.startsWith(lane)).map((key) => [key.slice(lane.length), typed(given, key)])),
    'How many of a lane’s queries may run at once.');
  return ask({
    title: tenant ? `Limits of ${tenant}` : 'Default limits', action: 'Save', wide: true,
    body: [
      h('p', 'muted', tenant ? '' : 'Every tenant but the default one has these, unless it has its own. ', 'Write sizes as 500 MB or 2 TB. ', inherits && 'An empty field has the default, and “none” lifts that.'),
      h('div', 'fields', inputs.map(({ key, control }) => field(titles[key], control))), lanes.element,
    ],
    submit() {
      const texts = [...inputs.map(({ key, control }) => [key, control.value]), ...Object.entries(lanes.read()).map(([name, text]) => [lane + name, text])];
      const removed = Object.keys(given).filter((key) => key.startsWith(lane)).map((key) => [key, null]);
      return post(address, Object.fromEntries([...removed, ...texts.map(([key, text]) => [key, parseLimit(text, titleOf(key))])]));
    },
  });
}
