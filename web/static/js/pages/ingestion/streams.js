// Supervisors: how far behind each is, and its controls.

import { get, post } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { duration, number, words } from '../../lib/format.js';
import { href } from '../../lib/location.js';
import { indexer, supervisorPath } from '../../lib/paths.js';
import { me } from '../../lib/session.js';
import { badge, button, card, stats } from '../../ui/controls.js';
import { confirm, dialog } from '../../ui/dialog.js';
import { editJson } from '../../ui/json-dialog.js';
import { more } from '../../ui/popover.js';
import { empty, notice, region } from '../../ui/states.js';
import { table } from '../../ui/table.js';
import { lagChart, lagHistory } from './lag.js';
import { streamStatuses } from './status.js';

/** @param {any} stream */
const partitions = (stream) => dialog(`Partitions of ${stream.stream}`, table(Object.keys(stream.currentOffsets ?? {}), [
  ['Partition', (partition) => partition],
  ['Read up to', (partition) => number(stream.currentOffsets[partition]), 'number'],
  ['Messages behind', (partition) => number(stream.minimumLag?.[partition]), 'number'],
]));

/** @param {any} stream @param {() => unknown} refresh */
function controls(stream, refresh) {
  const { id, suspended } = stream, order = (/** @type {string} */ verb) => () => post(`${supervisorPath(id)}/${verb}`).then(refresh);
  const edit = async () => editJson({
    title: `Spec of ${id}`, action: 'Apply', value: await get(supervisorPath(id)),
    about: 'A change takes effect at the present offsets, without a pause. Passwords are hidden here: put them back first.',
    submit: (text) => post(`${indexer}/supervisor`, text).then(refresh),
  });
  return [
    button(suspended ? 'Resume' : 'Suspend', order(suspended ? 'resume' : 'suspend'), { icon: suspended ? 'play' : 'pause', look: 'quiet' }),
    more(id, [
      { text: 'Partitions and offsets', act: () => partitions(stream) },
      { text: 'Edit spec…', act: edit },
      { text: 'Reset offsets…', danger: true, act: () => confirm(`Reset “${id}”?`, 'It forgets how far it has read, so rows may be repeated or skipped.', 'Reset offsets', order('reset')) },
      { text: 'Terminate…', danger: true, act: () => confirm(`Terminate “${id}”?`, 'Reading stops and the spec is removed. The rows and offsets are kept.', 'Terminate', order('terminate')) },
    ]),
  ];
}

/** @param {any} stream @param {() => unknown} refresh */
function streamCard(stream, refresh) {
  const { processed, processedWithError, unparseable } = stream.rowStats;
  const tone = stream.suspended ? 'plain' : !stream.healthy ? 'bad' : stream.state === 'RUNNING' ? 'good' : 'busy';
  return card(h('span', 'row', stream.id, badge(words(stream.detailedState), tone),
    h('small', null, `${stream.stream} → `, h('a', { href: href('tables', stream.dataSource) }, stream.dataSource))),
  h('div', 'stream',
    stream.recentErrors.map((/** @type {any} */ problem) => notice('bad', problem.message)),
    stats([
      ['Messages behind', number(stream.aggregateLag)], ['Time behind', stream.suspended ? '–' : duration(stream.aggregateLagMillis ?? 0)],
      ['Rows read', number(processed + processedWithError)], ['Rejected', number(unparseable)],
    ]),
    lagChart(stream)),
  me.can.admin && controls(stream, refresh));
}

/** @param {AbortSignal} signal */
export function streams(signal) {
  const withLag = lagHistory();
  /** @type {ReturnType<typeof region>} */
  const view = region(signal, async (wanted) => withLag(await streamStatuses(wanted), wanted),
    (all) => (all.length ? all.map((stream) => streamCard(stream, view.refresh))
      : card('Streams', empty('ingestion', 'No streams', 'Connect a Kafka topic, and its rows can be queried as they arrive.'))), 3000);
  return view;
}
