// Finds what is wrong, and says it in plain words.

import { get } from '../lib/api.js';
import { count, duration } from '../lib/format.js';
import { href } from '../lib/location.js';
import { coordinator, indexer } from '../lib/paths.js';
import { records } from '../lib/query.js';
import { me } from '../lib/session.js';
import { sql } from '../lib/sql.js';
import { day, minute } from '../lib/time.js';
import { alerts, levels } from './alerts/store.js';
import { streamStatuses } from './ingestion/status.js';

/** @typedef {{tone: 'warn' | 'bad', text: string, href: string}} Concern */
/** @typedef {(signal: AbortSignal) => Promise<Concern[]>} Check */

const tolerableLagMillis = 5 * minute, tolerableFill = 0.9;

/** @param {Concern['tone']} tone @param {string} text @param {string} href @returns {Concern[]} */
const concern = (tone, text, href) => [{ tone, text, href }];

/** @type {Check} */
const streams = async (signal) => (await streamStatuses(signal)).flatMap(({ id, suspended, recentErrors, aggregateLagMillis }) => {
  if (suspended) return concern('warn', `The stream ${id} is suspended, so its table gets no new rows.`, href('ingestion'));
  if (recentErrors.length) return concern('bad', `The stream ${id} is failing: ${recentErrors[0].message}`, href('ingestion'));
  return aggregateLagMillis > tolerableLagMillis ? concern('warn', `The stream ${id} is ${duration(aggregateLagMillis)} behind.`, href('ingestion')) : [];
});

/** A failure is forgiven once a later task of its kind has run. @type {Check} */
async function tasks(signal) {
  /** @type {any[]} */
  const newestFirst = await get(`${indexer}/completeTasks?max=200`, signal);
  return [...Map.groupBy(newestFirst, (task) => `${task.type}/${task.dataSource}`).values()].flatMap(([last]) =>
    (last.status === 'FAILED' && Date.now() - Date.parse(last.createdTime) < day
      ? concern('bad', `The last task for ${last.dataSource} failed: ${last.errorMsg}`, href('ingestion')) : []));
}

/** @type {Check} */
const rejects = async (signal) => (await records(sql`SELECT datasource, COUNT(*) AS n FROM sys.rejects
  WHERE __time > CURRENT_TIMESTAMP - INTERVAL '1' DAY GROUP BY 1`, signal)).flatMap(({ datasource, n }) =>
  concern('warn', `${count(n, 'record')} for ${datasource} could not be stored whole in the last day.`, href('tables', datasource, { tab: 'rejects' })));

/** @type {Check} */
const lookups = async (signal) => Object.values(await get(`${coordinator}/lookups/status`, signal)).flatMap((named) => Object.entries(named))
  .flatMap(([name, { error }]) => (error ? concern('warn', `The lookup ${name} cannot be refreshed, so its last good copy is used: ${error}`, href('lookups')) : []));

/** @type {Check} */
async function servers(signal) {
  const all = await records(sql`SELECT server, server_type, curr_size, max_size FROM sys.servers`, signal);
  return [
    ...['coordinator', 'overlord', 'historical', 'middle_manager'].filter((role) => !all.some((one) => one.server_type === role))
      .flatMap((role) => concern('bad', `No ${role.replace('_', ' ')} is running.`, href('cluster'))),
    ...all.filter((one) => one.max_size && one.curr_size > tolerableFill * Number(one.max_size))
      .flatMap((one) => concern('warn', `The cache of ${one.server} is nearly full. Segments that do not fit are slower to query.`, href('cluster'))),
  ];
}

/** @type {Check} */
const pipelines = async (signal) => (await get('api/v1/pipelines', signal)).flatMap((/** @type {any} */ { name, state, error }) =>
  (state === 'failing' ? concern('bad', `The pipeline ${name} is failing: ${error}`, href('ingestion', '', { tab: 'pipelines' })) : []));

/** @type {Check} */
const rules = async (signal) => (await get('api/v1/rules', signal)).flatMap((/** @type {any} */ { name, problem }) =>
  (problem ? concern('bad', `The rule ${name} cannot be applied: ${problem}`, href('ingestion', '', { tab: 'rules' })) : []));

/** What is silenced needs no attention. @param {typeof alerts | typeof levels} collection @param {string} page @returns {Check} */
const watches = (collection, page) => async (signal) => (await collection.list(signal)).flatMap(({ name, status: { state, error, facets } }) => {
  const firing = facets.filter((facet) => facet.state === 'firing' && !facet.silencedBy?.length).length;
  if (state === 'error') return concern('bad', `The ${collection.noun} ${name} cannot be checked: ${error}`, href(page, name));
  return firing ? concern('bad', `The ${collection.noun} ${name} is firing${firing > 1 ? ` for ${count(firing, 'facet')}` : ''}.`, href(page, name)) : [];
});

/** The gravest first. A check that cannot be made is itself a concern. @param {AbortSignal} signal */
export async function concerns(signal) {
  const checks = {
    ...me.can.monitor && { servers }, alerts: watches(alerts, 'alerts'), 'service levels': watches(levels, 'levels'), streams, pipelines,
    ...me.can.admin && { rules }, tasks, rejects, lookups,
  };
  const found = await Promise.all(Object.entries(checks).map(([subject, check]) =>
    check(signal).catch((error) => concern('bad', `Cannot check the ${subject}: ${error.message}`, href(me.can.monitor ? 'cluster' : 'ingestion')))));
  return found.flat().sort((a, b) => a.tone.localeCompare(b.tone));
}
