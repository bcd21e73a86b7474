import { get, path, post, remove } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { bytes, count } from '../../lib/format.js';
import { toJson } from '../../lib/json.js';
import { indexer } from '../../lib/paths.js';
import { me } from '../../lib/session.js';
import { button, card, stats } from '../../ui/controls.js';
import { confirm } from '../../ui/dialog.js';
import { code } from '../../ui/editor.js';
import { editJson } from '../../ui/json-dialog.js';
import { notice, region } from '../../ui/states.js';

const stages = [['Compacted', 'Compact'], ['AwaitingCompaction', 'Waiting to be compacted'], ['Skipped', 'Left alone for now']];

/** @param {string} name @param {AbortSignal} signal */
export function compactionTab(name, signal) {
  const configs = `${indexer}/compaction/config/datasources`, own = configs + path`/${name}`;
  const mine = (/** @type {any[]} */ all) => all.find((one) => one.dataSource === name);

  /** @param {unknown} config */
  const edit = (config) => editJson({
    title: `Compaction of ${name}`, action: 'Save', value: config ?? { dataSource: name, skipOffsetFromLatest: 'P1D', granularitySpec: { segmentGranularity: 'day' } },
    about: 'Druid’s compaction config. A coarser queryGranularity, a filter or fewer dimensions discard detail from stored rows.',
    submit: (text) => post(own, text).then(view.refresh),
  });
  const reset = () => confirm('Go back to the default?', 'This table’s compaction config will be removed.', 'Remove config', () => remove(own).then(view.refresh));

  /** @type {{element: HTMLElement, refresh: () => Promise<void>}} */
  const view = region(signal, async (wanted) => {
    const [statuses, all] = await Promise.all([get(`${indexer}/compaction/status/datasources`, wanted), get(configs, wanted)]);
    return { status: mine(statuses.latestStatus), config: mine(all.compactionConfigs) };
  }, ({ status, config }) => [
    status?.scheduleStatus === 'NOT_ENABLED' && notice('warn', 'Compaction is switched off for the whole cluster.'),
    status && stats(stages.map(([stage, title]) => [title, count(status[`segmentCount${stage}`], 'segment'), bytes(status[`bytes${stage}`])])),
    card('Config', h('div', 'padded', config ? code(toJson(config, 2))
      : h('p', 'muted', 'The default: small segments of a time chunk are merged in the background, and no detail is lost.')),
    me.can.admin && [config && button('Use the default', reset, { look: 'quiet' }), button(config ? 'Edit' : 'Customise', () => edit(config), { look: 'quiet' })]),
  ], 5000);
  return view.element;
}
