// Starts a load, and follows it until its rows can be queried.

import { get, post, upload } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { count, number } from '../../lib/format.js';
import { toJson } from '../../lib/json.js';
import { href } from '../../lib/location.js';
import { indexer, supervisorPath, tablePath, taskPath } from '../../lib/paths.js';
import { dataTables, firstRowsSql } from '../../lib/schema.js';
import { button, linkButton } from '../../ui/controls.js';
import { confirm } from '../../ui/dialog.js';
import { empty } from '../../ui/states.js';
import { dataSchema, readingOptions } from './plan.js';

/** @typedef {{table: string, rows?: number, rejected: number}} Loaded A stream has no final count. */

const pollMillis = 400;

/** @param {HTMLElement} progress @param {string} title @param {...import('../../lib/dom.js').Children} actions */
function showProgress(progress, title, ...actions) {
  const note = h('span', { role: 'status' }), bar = h('progress');
  fill(progress, empty('load', title, [bar, h('br'), note], ...actions));
  return { note, bar };
}

/** Leaving the page does not stop an upload. @param {import('./plan.js').Plan} plan @param {File[]} files @param {HTMLElement} progress */
export async function uploadFiles(plan, files, progress) {
  const table = plan.table.trim(), cancel = new AbortController();
  const params = new URLSearchParams({ skipBadRows: String(plan.skipBadRows), dataSchema: toJson(dataSchema(plan)) });
  for (const [option, values] of Object.entries(readingOptions(plan))) for (const value of [values].flat()) params.append(option, value);
  const stop = button('Cancel', () => cancel.abort(new Error('The upload was cancelled, and nothing was loaded.')));
  const { note, bar } = showProgress(progress, `Loading into ${table}`, stop);
  const reply = await upload(`${tablePath(table)}/load?${params}`, files, (fraction) => {
    stop.hidden = fraction === 1; // the server may commit at any moment now
    if (fraction < 1) bar.value = fraction;
    else bar.removeAttribute('value');
    note.textContent = fraction < 1 ? `Uploading: ${Math.floor(fraction * 100)}%` : 'Reading and storing the rows';
  }, cancel.signal);
  return { table, rows: reply.loaded, rejected: reply.rejected };
}

/** @template T @param {() => Promise<T | undefined>} look @returns {Promise<T>} */
async function until(look) {
  for (;;) {
    const found = await look();
    if (found) return found;
    await new Promise((resolve) => setTimeout(resolve, pollMillis));
  }
}

/** @param {any} spec @param {HTMLElement} progress @param {AbortSignal} signal */
async function runTask(spec, progress, signal) {
  const { task } = await post(`${indexer}/task`, spec);
  const { note } = showProgress(progress, 'Loading', linkButton('See the task', href('ingestion')),
    button('Stop', () => confirm('Stop this load?', 'Nothing of it will be kept.', 'Stop', () => post(`${taskPath(task)}/shutdown`))));
  return until(async () => {
    const { status } = await get(`${taskPath(task)}/status`, signal), { processed, processedWithError, unparseable } = status.rowStats;
    if (status.status === 'FAILED') throw new Error(status.errorMsg);
    note.textContent = `${status.runnerStatusCode === 'RUNNING' ? 'Running' : 'Waiting for its turn'}. It goes on if you leave this page.`;
    return status.status === 'SUCCESS' ? { table: status.dataSource, rows: processed + processedWithError, rejected: unparseable } : undefined;
  });
}

/** @param {any} spec @param {HTMLElement} progress @param {AbortSignal} signal */
async function startStream(spec, progress, signal) {
  const id = spec.id ?? spec.spec?.dataSchema?.dataSource, start = () => post(`${indexer}/supervisor`, spec);
  const { note } = showProgress(progress, 'Waiting for the first rows', linkButton('See the stream', href('ingestion')));
  if (!(await get(`${indexer}/supervisor`, signal)).includes(id)) await start();
  else if (!await confirm(`Replace the stream “${id}”?`, 'It is already being read. This spec will take the place of its present one.', 'Replace', start)) return undefined;
  return until(async () => {
    const [{ payload }, tables] = await Promise.all([get(`${supervisorPath(id)}/status`, signal), dataTables(signal)]);
    const { processed, unparseable } = payload.rowStats;
    note.textContent = payload.recentErrors[0]?.message ?? `${number(processed)} read, ${number(unparseable)} rejected. It goes on if you leave this page.`;
    return processed && tables.some((table) => table.name === payload.dataSource) ? { table: payload.dataSource, rejected: unparseable } : undefined;
  });
}

/** Resolves to nothing if the user thinks better of it. @param {any} spec @param {HTMLElement} progress @param {AbortSignal} signal */
export const submitSpec = (spec, progress, signal) => (['kafka', 'kinesis'].includes(spec.type) ? startStream : runTask)(spec, progress, signal);

/** @param {Loaded} loaded @param {() => void} again */
export function finish({ table, rows, rejected }, again) {
  const explore = linkButton(`Explore ${table}`, href('explore', table), { look: 'primary', icon: 'explore' });
  queueMicrotask(() => explore.focus());
  return empty('check', rows === undefined ? `Rows are arriving in ${table}` : `Loaded ${count(rows, 'row')} into ${table}`,
    rejected ? [h('a', { href: href('tables', table, { tab: 'rejects' }) }, count(rejected, 'record')), ' could not be read, and can be seen with the reasons.'] : 'They can be queried now.',
    explore, linkButton('Query', href('query', '', { sql: firstRowsSql({ name: table }) })), button('Load more', again, { look: 'quiet' }));
}
