// Pipelines: how far each stage has come, and what became of each stream's events.

import { get } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { bytes, duration, number, words } from '../../lib/format.js';
import { go, href } from '../../lib/location.js';
import { select } from '../../lib/query.js';
import { me } from '../../lib/session.js';
import { name as quoted, sql } from '../../lib/sql.js';
import { badge, button, card, stats } from '../../ui/controls.js';
import { confirm, dialog } from '../../ui/dialog.js';
import { code } from '../../ui/editor.js';
import { more } from '../../ui/popover.js';
import { editStatement } from '../../ui/statement-dialog.js';
import { empty, notice, region } from '../../ui/states.js';
import { table } from '../../ui/table.js';

/** @typedef {{name: 'read' | 'join' | 'write', events: number, lagMillis: number | null, lagRecords: number}} Stage */
/** @typedef {{name: string, topic: string, idle: boolean} & Record<'read' | 'unreadable' | 'late' | 'unmatched' | 'waiting' | 'lagRecords', number>} Stream */
/** @typedef {{name: string, table: string, sql: string, state: string, error: string | null, windowMillis: number, stateBytes: number, stages: Stage[], streams: Stream[]}} Pipeline */

/** @type {Record<string, import('../../ui/controls.js').Tone>} */
const tones = { starting: 'busy', running: 'good', suspended: 'plain', failing: 'bad' };
const stageTitles = { read: 'Events read', join: 'Events through the join', write: 'Rows written' };

/** @param {AbortSignal} signal @returns {Promise<Pipeline[]>} */
const listPipelines = (signal) => get('api/v1/pipelines', signal);

/** @param {Pipeline} pipeline @param {() => unknown} refresh */
function controls({ name, state, sql: definition }, refresh) {
  const suspended = state === 'suspended', run = (/** @type {{text: string}} */ statement) => () => select(statement).then(refresh);
  const setAside = sql`SELECT __time, reason, origin, bytes\nFROM sys.rejects\nWHERE source = ${`pipeline ${name}`}\nORDER BY __time DESC\nLIMIT 500`;
  return [
    me.can.admin && button(suspended ? 'Resume' : 'Suspend', run(sql`ALTER PIPELINE ${quoted(name)} ${suspended ? sql`RESUME` : sql`SUSPEND`}`),
      { icon: suspended ? 'play' : 'pause', look: 'quiet' }),
    more(name, [
      { text: 'Definition', act: () => dialog(name, h('div', 'wrapped', code(definition)), { wide: true }) },
      { text: 'Late, unmatched and unreadable events', act: () => go(href('query', '', { sql: setAside.text })) },
      me.can.admin && {
        text: 'Drop…', danger: true,
        act: () => confirm(`Drop “${name}”?`, 'Events that wait in its window are not joined. The table and its rows stay.', 'Drop pipeline', run(sql`DROP PIPELINE ${quoted(name)}`)),
      },
    ]),
  ];
}

/** @param {number} amount of events that were set aside */
const trouble = (amount) => h('span', amount ? 'toned warn' : null, number(amount));

/** @param {Pipeline} pipeline @param {() => unknown} refresh */
const pipelineCard = (pipeline, refresh) => card(
  h('span', 'row', pipeline.name, badge(words(pipeline.state), tones[pipeline.state]),
    h('small', null, pipeline.windowMillis > 0 && `within ${duration(pipeline.windowMillis)} `, '→ ', h('a', { href: href('tables', pipeline.table) }, pipeline.table))),
  [
    h('div', 'padded stack', pipeline.error && notice('bad', pipeline.error), stats([
      ...pipeline.stages.map(({ name, events, lagMillis }) =>
        /** @type {[string, string, string]} */ ([stageTitles[name], number(events), lagMillis === null ? 'lag not known yet' : `${duration(lagMillis)} behind`])),
      ['State on disk', bytes(pipeline.stateBytes)],
    ])),
    table(pipeline.streams, [
      ['Stream', (one) => h('span', 'row', h('b', null, one.name), one.topic !== one.name && h('small', null, one.topic), one.idle && badge('Idle', 'plain'))],
      ['Messages behind', (one) => number(one.lagRecords), 'number'],
      ['Read', (one) => number(one.read), 'number'],
      ['In the window', (one) => number(one.waiting), 'number'],
      ['Unmatched', (one) => trouble(one.unmatched), 'number'],
      ['Late', (one) => trouble(one.late), 'number'],
      ['Unreadable', (one) => trouble(one.unreadable), 'number'],
    ]),
  ], controls(pipeline, refresh));

const createStream = () => editStatement({
  title: 'New stream', action: 'Create', about: 'A stream names a Kafka topic and its fields, for any number of pipelines. SHOW STREAMS lists them.',
  text: "CREATE STREAM auctions (id VARCHAR, site VARCHAR)\nUSING kafka(servers => 'host:9092', topic => 'auctions')",
});

const createPipeline = () => editStatement({
  title: 'New pipeline', action: 'Create', about: 'It joins streams whose events come within the window of each other, and feeds a table, exactly once.',
  text: "CREATE PIPELINE ads INTO ads WITHIN INTERVAL '20' MINUTE AS\nSELECT a.__time, a.site, i.price\nFROM auctions a\nJOIN impressions i ON i.auction = a.id",
});

/** @type {import('./page.js').Tab} */
export function pipelinesTab(signal) {
  /** @type {ReturnType<typeof region>} */
  const list = region(signal, listPipelines, (all) => (all.length ? all.map((one) => pipelineCard(one, list.refresh))
    : h('div', 'card', empty('services', 'No pipelines', 'A pipeline is one SELECT that joins Kafka topics as they grow. Name each topic as a stream first.'))), 2000);
  return {
    actions: me.can.external && [button('New stream', createStream), button('New pipeline', () => createPipeline().then(list.refresh), { look: 'primary', icon: 'plus' })],
    body: list.element,
  };
}
