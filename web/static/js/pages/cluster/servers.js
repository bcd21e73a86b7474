import { get, path, remove } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { ago, bytes, count, duration, number, words } from '../../lib/format.js';
import { href } from '../../lib/location.js';
import { coordinator } from '../../lib/paths.js';
import { records, select, toRecords } from '../../lib/query.js';
import { me } from '../../lib/session.js';
import { sql } from '../../lib/sql.js';
import { badge, button, card, meter, stats } from '../../ui/controls.js';
import { confirm } from '../../ui/dialog.js';
import { region } from '../../ui/states.js';
import { table } from '../../ui/table.js';

/** @typedef {Record<string, any>} Role A row of sys.servers. */

const listedQueries = 200;

/** A maximum of zero means that there is none. @param {Role[]} historicals */
function cacheFill(historicals) {
  const total = (/** @type {string} */ key) => historicals.reduce((sum, role) => sum + Number(role[key]), 0), used = total('curr_size'), room = total('max_size');
  if (!historicals.length) return '–';
  if (historicals.some((role) => !role.max_size)) return [bytes(used), h('span', 'muted', ', read in place')];
  return h('span', 'row', meter(used / room, 'Cache fill'), `${bytes(used)} of ${bytes(room)}`);
}

/** @param {[Role[], Record<string, any>, any]} found */
function overview([roles, queues, status]) {
  const servers = [...Map.groupBy(roles, (role) => role.server).values()], isHistorical = (/** @type {Role} */ role) => role.server_type === 'historical';
  const tiers = [...Map.groupBy(roles.filter(isHistorical), (role) => role.tier)];
  const sum = (/** @type {string} */ key) => servers.reduce((total, [role]) => total + role[key], 0);
  return [
    stats([
      ['Servers', number(servers.length)], ['Cores', number(sum('available_processors'))], ['Memory budget', bytes(sum('total_memory'))],
      ['In use on this server', bytes(status.memory.usedMemory)],
    ]),
    card('Servers', table(servers, [
      ['Address', ([role]) => h('b', null, role.server)],
      ['Roles', (all) => h('span', 'row', all.map((role) => badge(words(role.server_type) + (role.is_leader ? ', leader' : ''), role.is_leader ? 'good' : 'plain'))), 'prose'],
      ['Cache', (all) => cacheFill(all.filter(isHistorical))],
      ['Version', ([role]) => h('span', { class: 'clip version', title: role.version }, role.version)],
      ['Started', ([role]) => ago(role.start_time), 'number'],
    ])),
    card('Tiers', table(tiers, [
      ['Tier', ([name]) => h('b', null, name)],
      ['Historicals', ([, members]) => members.length],
      ['Cache', ([, members]) => cacheFill(members)],
      ['Still to load', ([, members]) => count(members.reduce((total, role) => total + (queues[role.server]?.segmentsToLoad ?? 0), 0), 'segment'), 'number'],
    ])),
  ];
}

/** @param {AbortSignal} signal */
async function runningQueries(signal) {
  const sqlQueryId = `console-${Math.random().toString(36).slice(2)}`;
  return toRecords(await select(sql`SELECT id, info FROM sys.queries WHERE id <> ${sqlQueryId} ORDER BY state = 'STANDING', id LIMIT ${listedQueries}`, signal, { sqlQueryId }))
    .map(({ id, info }) => ({ id, ...JSON.parse(info) })).map((query) => ({ ...query, millis: Math.max(0, Date.now() - Date.parse(query.startTime)) }));
}

/** @param {AbortSignal} signal */
export function serversTab(signal) {
  /** @param {any} query */
  const cancel = ({ id, sql: text }) => confirm('Cancel this query?', 'Whoever sent it will get an error.', 'Cancel query',
    () => remove(text ? path`druid/v2/sql/${id}` : path`druid/v2/${id}`).then(queries.refresh));
  /** @type {ReturnType<typeof region>} */
  const queries = region(signal, runningQueries, (all) => (all.length ? table(all, [
    ['Query', (query) => (query.sql ? h('a', { href: href('query', '', { sql: query.sql }) }, h('code', 'clip', query.sql)) : `Native query ${query.id}`)],
    ['User', (query) => query.identity],
    ['State', (query) => (query.state === 'RUNNING' ? badge('Running', 'busy') : query.state === 'STANDING' ? badge('Standing', 'good') : badge('Waiting', 'plain'))],
    ['For', (query) => duration(query.millis), 'number'],
    ['', (query) => button('Cancel', () => cancel(query), { look: 'quiet' }), 'actions'],
  ]) : h('p', 'nothing', 'No query is running on this broker.')), 2000);
  const servers = me.can.monitor && region(signal, (wanted) => Promise.all([
    records(sql`SELECT * FROM sys.servers ORDER BY server`, wanted), get(`${coordinator}/loadqueue?simple`, wanted), get('status', wanted),
  ]), overview, 5000);
  return [servers && servers.element, card('Running queries', queries.element)];
}
