// Tenants, for the operator.

import { get, post, remove } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { bytes, count, duration, number } from '../../lib/format.js';
import { href } from '../../lib/location.js';
import { records } from '../../lib/query.js';
import { defaultTenant, enterTenant, me } from '../../lib/session.js';
import { sql } from '../../lib/sql.js';
import { Collection } from '../../ui/collection.js';
import { badge, button, card, field, input, nameInput, select } from '../../ui/controls.js';
import { ask } from '../../ui/dialog.js';
import { more } from '../../ui/popover.js';
import { notice, region } from '../../ui/states.js';
import { table } from '../../ui/table.js';
import { editLimits } from '../usage/limits.js';
import { listCells } from './cells.js';

/** @typedef {{name: string, cell: string, segmentsToMove: number, streamsToMove: number, used?: Record<string, any>}} Tenant */

const tenants = new Collection('tenants', 'tenant');

/** Each one's place takes a request. */
const listedTenants = 25;

/** The busiest first. @param {string} search @param {AbortSignal} signal */
async function load(search, signal) {
  const [all, usage] = await Promise.all([tenants.list(signal), records(sql`SELECT tenant, SUM(queries) AS queries, SUM(processor_seconds) AS seconds,
    SUM(ingested_events) AS events, LATEST(stored_bytes) AS stored, SUM(refusals) AS refusals
    FROM sys.usage WHERE __time > CURRENT_TIMESTAMP - INTERVAL '1' DAY GROUP BY 1`, signal)]);
  const used = new Map(usage.map((row) => [row.tenant, row])), busyness = (/** @type {string} */ name) => Math.round(used.get(name)?.seconds ?? 0);
  const found = all.map(({ name }) => name).filter((name) => name.includes(search)).sort((a, b) => busyness(b) - busyness(a));
  /** @type {Tenant[]} */
  const listed = await Promise.all(found.slice(0, listedTenants).map(async (name) => ({ ...await get(`${tenants.pathOf(name)}/cell`, signal), used: used.get(name) })));
  return { listed, others: found.length - listed.length };
}

function create() {
  const name = nameInput('shop');
  return ask({
    title: 'New tenant', action: 'Create', submit: () => tenants.create(name.value.trim()),
    body: [field('Name', name, 'Open it afterwards to give it users and keys.'), me.kind === 'open' && notice('warn', 'From then on this server asks for credentials. The file admin-token in its data folder gets you in.')],
  });
}

/** @param {Tenant} tenant */
async function move({ name, cell }) {
  const chosen = select('Cell', (await listCells()).map((one) => [one.name, one.name]), cell);
  return ask({
    title: `Move ${name}`, action: 'Move', submit: () => post(`${tenants.pathOf(name)}/cell`, { cell: chosen.value }),
    body: field('Cell', chosen, 'Requests go there at once. No segment is copied, and nothing is lost.'),
  });
}

/** @param {Tenant} tenant */
function erase({ name }) {
  const typed = input({ required: true });
  return ask({
    title: `Delete “${name}”?`, action: 'Delete tenant', danger: true,
    body: [h('p', null, 'Its tables, users, keys and all else go. This cannot be undone, and the name cannot be used again.'), field('Type its name', typed)],
    submit() {
      if (typed.value.trim() !== name) throw new Error(`That is not “${name}”.`);
      return remove(tenants.pathOf(name));
    },
  });
}

/** @param {AbortSignal} signal */
export function tenantsTab(signal) {
  const search = input({ type: 'search', placeholder: 'Find a tenant', 'aria-label': 'Find a tenant', oninput: () => list.refresh() });
  /** @type {ReturnType<typeof region>} */
  const list = region(signal, (wanted) => load(search.value.trim().toLowerCase(), wanted), ({ listed, others }) => (listed.length ? [table(listed, [
    ['Tenant', (one) => h('b', null, one.name)],
    ['Cell', (one) => h('span', 'row figure', one.cell,
      one.segmentsToMove + one.streamsToMove > 0 && badge(`Moving ${count(one.segmentsToMove, 'segment')}, ${count(one.streamsToMove, 'stream')}`, 'busy'))],
    ['Queries', ({ used }) => number(used?.queries), 'number'],
    ['Processor time', ({ used }) => (used ? duration(used.seconds * 1000) : '–'), 'number'],
    ['Events', ({ used }) => number(used?.events), 'number'],
    ['Stored', ({ used }) => bytes(used?.stored ?? null), 'number'],
    ['Refusals', ({ used }) => h('span', used?.refusals ? 'toned bad' : null, number(used?.refusals)), 'number'],
    ['', (one) => [
      button('Open', () => enterTenant(one.name, href('home')), { look: 'quiet', title: `Act in ${one.name}` }),
      more(one.name, [
        { text: 'Limits…', act: () => editLimits(one.name) },
        { text: 'Move to a cell…', act: () => move(one).then(list.refresh) },
        one.name !== defaultTenant && { text: 'Delete…', danger: true, act: () => erase(one).then(list.refresh) },
      ]),
    ], 'actions'],
  ]), others > 0 && h('p', 'nothing', `And ${number(others)} quieter ones. Search to find them.`)] : h('p', 'nothing', 'Nothing matches')), 10_000);
  return [
    h('div', 'row spread', search, h('div', 'row', button('Default limits', () => editLimits()), button('New tenant', () => create().then(list.refresh), { look: 'primary', icon: 'plus' }))),
    card('Tenants, and their last 24 hours', list.element),
  ];
}
