import { get, post } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { ago, number } from '../../lib/format.js';
import { href } from '../../lib/location.js';
import { indexer, tablePath } from '../../lib/paths.js';
import { records, select } from '../../lib/query.js';
import { me } from '../../lib/session.js';
import { sql } from '../../lib/sql.js';
import { button, card, linkButton, toast } from '../../ui/controls.js';
import { ask } from '../../ui/dialog.js';
import { grid } from '../../ui/grid.js';
import { editJson } from '../../ui/json-dialog.js';
import { empty, region } from '../../ui/states.js';
import { table } from '../../ui/table.js';

const listedRejects = 500;

/** @param {string} name @param {string} source @param {() => unknown} done */
async function replay(name, source, done) {
  /** @param {string} [spec] */
  async function submit(spec) {
    const { replayed, rejected } = await post(`${tablePath(name)}/rejects/replay?${new URLSearchParams({ source })}`, spec);
    toast(`${number(replayed)} stored, ${number(rejected)} rejected again`, replayed ? 'good' : 'bad');
    done();
  }

  const title = `Replay the rejects of ${source}`, action = 'Replay', outcome = 'Records that can now be read are added to the table; the others stay here.';
  if ((await get(`${indexer}/supervisor`)).includes(source)) {
    return ask({ title, action, body: h('p', null, `The stream’s present spec is used, so mend that first. ${outcome}`), submit: () => submit() });
  }
  return editJson({
    title, action, submit, about: `Say how to read them. ${outcome}`,
    value: {
      type: 'index_parallel',
      spec: {
        dataSchema: { dataSource: name, timestampSpec: { column: 'timestamp', format: 'auto' }, dimensionsSpec: { useSchemaDiscovery: true } },
        ioConfig: { inputFormat: { type: 'json' } },
      },
    },
  });
}

/** @param {string} name @param {AbortSignal} signal */
export function rejectsTab(name, signal) {
  const newest = sql`SELECT __time, reason, origin, bytes, source, stored\nFROM sys.rejects\nWHERE datasource = ${name}\nORDER BY __time DESC\nLIMIT ${listedRejects}`;
  /** @type {ReturnType<typeof region>} */
  const view = region(signal, (wanted) => Promise.all([
    records(sql`SELECT source, COUNT(*) FILTER (WHERE NOT stored) AS lost, COUNT(*) FILTER (WHERE stored) AS partial, MAX(__time) AS latest
      FROM sys.rejects WHERE datasource = ${name} GROUP BY 1 ORDER BY 4 DESC`, wanted),
    select(newest, wanted),
  ]), ([sources, rejects]) => (sources.length ? [
    card('By source', table(sources, [
      ['Source', (one) => h('b', null, one.source)],
      ['Not stored', (one) => number(one.lost), 'number'],
      ['Stored without a field', (one) => number(one.partial), 'number'],
      ['Latest', (one) => ago(one.latest), 'number'],
      ['', (one) => me.can.admin && one.lost > 0 && button('Replay…', () => replay(name, one.source, view.refresh)), 'actions'],
    ])),
    card('Newest rejects', h('div', 'preview', grid(rejects)), linkButton('SQL', href('query', '', { sql: newest.text }), { icon: 'query', look: 'quiet' })),
  ] : h('div', 'card', empty('check', 'No rejects', 'Input that cannot be stored is kept here with the reason, and can be replayed.'))));
  return view.element;
}
