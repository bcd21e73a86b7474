import { get, getText, post } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { ago, duration, number } from '../../lib/format.js';
import { toJson } from '../../lib/json.js';
import { href } from '../../lib/location.js';
import { indexer, taskPath } from '../../lib/paths.js';
import { me } from '../../lib/session.js';
import { badge, button, segmented } from '../../ui/controls.js';
import { confirm, dialog } from '../../ui/dialog.js';
import { code } from '../../ui/editor.js';
import { empty, region } from '../../ui/states.js';
import { table } from '../../ui/table.js';

const finishedTasks = 100;

/** @param {any} task */
function state({ status, runnerStatusCode }) {
  if (status === 'RUNNING') return runnerStatusCode === 'RUNNING' ? badge('Running', 'busy') : badge('Waiting', 'plain');
  return status === 'SUCCESS' ? badge('Succeeded', 'good') : badge('Failed', 'bad');
}

/** @param {string} id @param {AbortSignal} signal */
function showTask(id, signal) {
  const json = (/** @type {string} */ suffix) => async () => code(toJson(await get(taskPath(id) + suffix, signal), 2));
  /** @type {Record<string, () => Promise<HTMLElement>>} */
  const parts = { Log: async () => h('pre', 'code log', await getText(`${taskPath(id)}/log`, signal)), Report: json('/reports'), ...me.can.admin && { Spec: json('') } };
  const body = h('div', 'task-part'), show = (/** @type {string} */ part) => fill(body, region(signal, parts[part], (element) => element).element);
  show('Log');
  dialog(id, h('div', 'stack', h('div', null, segmented(Object.keys(parts).map((part) => [part, part]), 'Log', show)), body), { wide: true });
}

/** @param {AbortSignal} signal */
export function tasks(signal) {
  /** @param {string} id */
  const stop = (id) => confirm('Stop this task?', 'Nothing that it has read will be kept.', 'Stop task', () => post(`${taskPath(id)}/shutdown`).then(view.refresh));
  /** @type {ReturnType<typeof region>} */
  const view = region(signal, (wanted) => get(`${indexer}/tasks?max=${finishedTasks}`, wanted), (/** @type {any[]} */ all) => (all.length ? table(all, [
    ['Task', (task) => [h('button', { type: 'button', class: 'link clip', onclick: () => showTask(task.id, signal) }, task.id), task.errorMsg && h('small', null, task.errorMsg)], 'prose'],
    ['Table', (task) => h('a', { href: href('tables', task.dataSource) }, task.dataSource)],
    ['State', state],
    ['Rows', (task) => number(task.rowStats && task.rowStats.processed + task.rowStats.processedWithError), 'number'],
    ['Took', (task) => (task.duration < 0 ? '–' : duration(task.duration)), 'number'],
    ['Submitted', (task) => ago(task.createdTime), 'number'],
    ['', (task) => me.can.admin && task.status === 'RUNNING' && button('Stop', () => stop(task.id), { look: 'quiet' }), 'actions'],
  ]) : empty('clock', 'No tasks in the last 7 days', 'Loads from URLs and buckets, and submitted specs, are listed here.')), 3000);
  return view;
}
