// Live tail: a table's newest rows, as they arrive.

import { fill, h } from '../../lib/dom.js';
import { count } from '../../lib/format.js';
import { follow } from '../../lib/live.js';
import { go, href } from '../../lib/location.js';
import { dataTables, isMonitoring } from '../../lib/schema.js';
import { me, personal } from '../../lib/session.js';
import { name as quoted, sql } from '../../lib/sql.js';
import { recall, remember } from '../../lib/storage.js';
import { badge, button, input, linkButton, pageHeader } from '../../ui/controls.js';
import { icon } from '../../ui/icons.js';
import { picker } from '../../ui/popover.js';
import { empty, failed, loading } from '../../ui/states.js';
import { rowDrawer } from './rows.js';

/** @typedef {import('../../lib/query.js').Result} Result */

const listedRows = 200, drawMillis = 150, typingMillis = 300;

/** @param {string} table @param {string} terms */
const tailQuery = (table, terms) =>
  sql`SELECT *\nFROM ${quoted(table)}${terms ? sql`\nWHERE SEARCH(${terms})` : sql``}\nORDER BY __time DESC\nLIMIT ${listedRows}`;

/** @param {import('../../lib/location.js').Visit} visit */
export default async function tail({ root, name, params, signal }) {
  const tables = (await dataTables(signal)).map((one) => one.name), last = recall(personal('tailed'), '');
  const table = name || (tables.includes(last) ? last : tables.find((one) => /log/i.test(one)) ?? tables.find((one) => !isMonitoring(one)));
  if (!table) {
    return fill(root, pageHeader('Live tail', null), empty('tail', 'Nothing to follow yet', 'Push events or connect a stream, and their rows show here as they arrive.',
      me.can.write && linkButton('Load data', href('load'), { look: 'primary', icon: 'load' })));
  }
  remember(personal('tailed'), table);

  let following = new AbortController(), paused = false, drawing = 0, typing = 0;
  /** @type {Result | undefined} */
  let latest;
  /** @type {Map<any[], HTMLElement>} */
  let lines = new Map();
  /** @type {Error | undefined} */
  let lost;

  const list = h('div', { class: 'card tail', role: 'log', 'aria-label': 'Rows', 'aria-live': 'off' }), state = h('span', { class: 'row', role: 'status' });
  const pause = button('Pause', () => setPaused(!paused)), terms = () => search.value.trim();
  /** @type {HTMLInputElement} */
  const search = input({
    type: 'search', value: params.get('search') ?? '', 'aria-label': 'Search', placeholder: 'Search: words, "a phrase", prefix*, -without',
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(start, typingMillis);
    },
  });

  /** @param {boolean} wanted */
  function setPaused(wanted) {
    paused = wanted;
    fill(pause, icon(paused ? 'play' : 'pause'), paused ? 'Resume' : 'Pause');
    draw();
  }

  /** Lines that stay are not touched, so that focus and selected text stay too. @param {Result} result */
  function drawLines({ columns, rows }) {
    const drawRow = rowDrawer(columns, () => setPaused(true)), before = lines;
    lines = new Map(rows.map((row) => [row, before.get(row) ?? drawRow(row)]));
    const wanted = new Set(/** @type {Element[]} */ ([...lines.values()]));
    for (const child of [...list.children]) if (!wanted.has(child)) child.remove();
    [...wanted].forEach((line, i) => list.children[i] === line || list.insertBefore(line, list.children[i] ?? null));
    if (!rows.length) fill(list, empty('tail', terms() ? 'No row matches yet' : 'No rows yet', 'New ones show here as they arrive.'));
  }

  function draw() {
    drawing = 0;
    if (latest && (!paused || !lines.size)) drawLines(latest);
    const newest = [...lines.keys()][0], time = latest?.columns.findIndex((column) => column.name === '__time') ?? 0;
    const waiting = paused && newest ? latest?.rows.filter((row) => !lines.has(row) && row[time] > newest[time]).length ?? 0 : 0;
    fill(state, waiting > 0 && h('small', null, `${waiting === listedRows ? 'At least ' : ''}${count(waiting, 'newer row')}`),
      lost ? [h('small', null, lost.message), badge('Reconnecting', 'warn')] : latest && (paused ? badge('Paused', 'plain') : badge('Live', 'good')));
  }

  function start() {
    if (!table || signal.aborted) return;
    following.abort();
    following = new AbortController();
    latest = lost = undefined;
    history.replaceState(null, '', href('tail', table, terms() ? { search: terms() } : {}));
    fill(list, loading());
    setPaused(false);
    follow([tailQuery(table, terms())], AbortSignal.any([signal, following.signal]), {
      answer(_, result) {
        latest = result;
        lost = undefined;
        drawing ||= setTimeout(draw, drawMillis);
      },
      ended(_, error) {
        latest = lost = undefined;
        fill(list, h('div', 'region', failed(error, start)));
        draw();
      },
      lost(error) {
        lost = error;
        draw();
      },
    }, { sqlStringifyArrays: false });
  }

  fill(root,
    pageHeader('Live tail', `The newest ${listedRows} rows, newest first. Opening one pauses the tail.`, state),
    h('div', 'row tail-bar',
      button([h('span', 'clip', table), icon('down')], (anchor) => picker(anchor, 'Find a table', tables.map((one) => ({ text: one, act: () => go(href('tail', one)) }))),
        { icon: 'tables', title: 'Choose a table' }),
      search, pause, button('SQL', () => go(href('query', '', { sql: tailQuery(table, terms()).text })), { icon: 'query', look: 'quiet' })),
    list);
  start();
}
