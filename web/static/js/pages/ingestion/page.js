import { post } from '../../lib/api.js';
import { fill } from '../../lib/dom.js';
import { href } from '../../lib/location.js';
import { indexer } from '../../lib/paths.js';
import { me } from '../../lib/session.js';
import { button, card, linkButton, pageHeader } from '../../ui/controls.js';
import { editJson } from '../../ui/json-dialog.js';
import { sections } from '../../ui/sections.js';
import { pipelinesTab } from './pipelines.js';
import { rulesTab } from './rules.js';
import { streams } from './streams.js';
import { tasks } from './tasks.js';

/** @typedef {(signal: AbortSignal) => {actions: import('../../lib/dom.js').Children, body: import('../../lib/dom.js').Children}} Tab */

/** @type {Tab} */
function streamsTab(signal) {
  const streamList = streams(signal), taskList = tasks(signal);
  const submit = () => editJson({
    title: 'Submit a spec', action: 'Submit', value: {},
    about: 'Paste a Druid task or supervisor spec. Unless it sets appendToExisting, a task replaces the time chunks that it has rows for.',
    async submit(text) {
      await post(`${indexer}/${['kafka', 'kinesis'].includes(JSON.parse(text).type) ? 'supervisor' : 'task'}`, text);
      await Promise.all([streamList.refresh(), taskList.refresh()]);
    },
  });
  return {
    actions: [button('Submit a spec', submit), me.can.external && linkButton('Connect a stream', href('load', 'kafka'), { look: 'primary', icon: 'plus' })],
    body: [streamList.element, card('Tasks', taskList.element)],
  };
}

/** @param {import('../../lib/location.js').Visit} visit */
export default function ingestion(visit) {
  const { tabs, chosen } = sections('ingestion', visit, { 'Streams and tasks': streamsTab, Pipelines: pipelinesTab, Rules: me.can.admin && rulesTab });
  const { actions, body } = chosen(visit.signal);
  fill(visit.root, pageHeader('Ingestion', null, me.can.admin && actions), tabs, body);
}
