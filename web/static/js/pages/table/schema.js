// What a table's rows hold: each path with its types and how often they occur, and when each came and went.

import { get } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { count, number, percent } from '../../lib/format.js';
import { tablePath } from '../../lib/paths.js';
import { name as quoted } from '../../lib/sql.js';
import { stamp } from '../../lib/time.js';
import { badge, card, input, meter } from '../../ui/controls.js';
import { empty, region } from '../../ui/states.js';
import { table } from '../../ui/table.js';

/** @typedef {{path: string, sqlType: string, types: {type: string, count: number, lastSeen: string}[]}} Path */
/** @typedef {{rows: number, primaryKey?: string[], versionBy?: string, paths: Path[]}} Schema */
/** @typedef {{at: string | null, change: 'appeared' | 'went', path: string, type: string, firstSeen?: string}} Change */

const maxListed = 300;

/**
 * A card whose list can be narrowed by path, since a table may have thousands.
 * @template {{path: string}} T @param {string} title @param {T[]} all @param {(some: T[]) => HTMLElement} list
 */
function searchable(title, all, list) {
  const body = h('div'), search = input({ type: 'search', placeholder: 'Find a path', 'aria-label': 'Find a path', oninput: draw });
  function draw() {
    const found = all.filter((one) => one.path.toLowerCase().includes(search.value.trim().toLowerCase()));
    fill(body, found.length ? list(found.slice(0, maxListed)) : h('p', 'nothing', 'Nothing matches'),
      found.length > maxListed && h('p', 'nothing', `And ${number(found.length - maxListed)} more. Search to find them.`));
  }
  draw();
  return card(title, body, search);
}

/** @param {Schema} schema */
function pathsCard({ rows, primaryKey = [], versionBy, paths }) {
  /** A path is written as in SQL, so an unusual name is in quotes. @param {Path} one @param {string} [column] */
  const is = ({ path }, column) => column !== undefined && (path === column || path === quoted(column).text);
  /** @param {Path} one */
  function presence({ path, types }) {
    const values = types.reduce((sum, type) => sum + type.count, 0);
    if (path.includes('[]') || path === '*' || !rows) return h('span', 'muted', count(values, 'value'));
    return h('span', 'row figure', meter(values / rows, `In ${count(values, 'row')}`), values && values / rows < 0.001 ? '< 0.1%' : percent(Math.floor(values / rows * 1000) / 1000));
  }
  return searchable(count(paths.length, 'path'), paths, (some) => table(some, [
    ['Path', (one) => h('span', 'row', h('b', { class: 'clip', title: one.path }, one.path),
      primaryKey.some((column) => is(one, column)) && badge('Primary key', 'good'), is(one, versionBy) && badge('Version', 'busy'))],
    ['In SQL', (one) => h('code', null, one.sqlType.toLowerCase())],
    ['Types seen', ({ types }) => h('span', 'row', types.map(({ type, count: found }) =>
      badge(`${type} × ${number(found)}`, types.filter((other) => other.type !== 'null').length > 1 ? 'warn' : 'plain'))), 'prose'],
    ['Share of rows', presence],
    ['Latest row (UTC)', ({ types }) => stamp(types.map((type) => type.lastSeen).sort().at(-1)), 'number'],
  ]));
}

/** @param {Schema} schema */
const keyNote = ({ primaryKey, versionBy }) => primaryKey && h('p', 'muted', 'The table keeps one row for each ', h('code', null, primaryKey.join(', ')),
  versionBy ? [': the one with the highest ', h('code', null, versionBy), '.'] : ': the one that came last.');

/** @param {string} name @param {AbortSignal} signal */
export const schemaTab = (name, signal) => region(signal, (wanted) => get(`${tablePath(name)}/schema`, wanted),
  (/** @type {Schema} */ schema) => [keyNote(schema), pathsCard(schema)]).element;

/** @param {string} name @param {AbortSignal} signal */
export const historyTab = (name, signal) => region(signal, (wanted) => get(`${tablePath(name)}/schema/history`, wanted), (/** @type {{changes: Change[]}} */ { changes }) =>
  (changes.length ? searchable(`${count(changes.length, 'change')} to the schema`, changes.toReversed(), (some) => table(some, [
    ['When (UTC)', ({ at }) => (at ? stamp(at) : h('span', 'muted', 'In live rows'))],
    ['Change', ({ change }) => (change === 'appeared' ? badge('Appeared', 'good') : badge('Went', 'plain'))],
    ['Path', ({ path }) => h('b', { class: 'clip', title: path }, path)],
    ['Type', ({ type }) => h('code', null, type)],
    ['Earliest row (UTC)', ({ firstSeen }) => stamp(firstSeen), 'number'],
  ])) : h('div', 'card', empty('clock', 'No changes yet', 'Each time a path gains or loses a type, it is listed here.')))).element;
