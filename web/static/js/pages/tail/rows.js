// A row as one line of a log, which opens to show all of it.

import { fill, h } from '../../lib/dom.js';
import { exact } from '../../lib/format.js';
import { parseJson, toJson } from '../../lib/json.js';
import { badge } from '../../ui/controls.js';

const messageNames = ['message', 'body', 'msg', 'log', 'text'], levelNames = ['severity', 'level', 'log_level', 'loglevel'];
const maxFields = 24, maxCharacters = 400;

/** @param {string} level */
const toneOf = (level) => (/^(err|fatal|crit|emerg|alert|panic)/i.test(level) ? 'bad' : /^warn/i.test(level) ? 'warn' : 'plain');

/** JSON arrives as text, and so do sketches, which are left alone. @param {any} value @param {string} type */
const inFull = (value, type) => (type === 'OTHER' && /^[{[]/.test(value) ? toJson(parseJson(value), 2) : exact(value));

/** Returns what draws the rows of a result. @param {import('../../lib/query.js').Column[]} columns @param {() => void} onOpen */
export function rowDrawer(columns, onOpen) {
  const placeOf = (/** @type {string[]} */ names) => names.map((name) => columns.findIndex((column) => column.name.toLowerCase() === name)).find((c) => c >= 0) ?? -1;
  const [time, level, message] = [['__time'], levelNames, messageNames].map(placeOf);

  return (/** @type {any[]} */ row) => {
    const present = columns.flatMap(({ name }, c) => (row[c] === null ? [] : { name, c, value: row[c] })), whole = h('dl', 'record');
    const brief = (/** @type {unknown} */ value) => exact(value ?? '').slice(0, maxCharacters);
    function open() {
      onOpen();
      fill(whole, present.map(({ name, c, value }) => [h('dt', null, name), h('dd', null, inFull(value, columns[c].type))]));
    }
    return h('details', null,
      h('summary', { onclick: open },
        h('time', { datetime: row[time] }, row[time].replace('T', ' ').replace('Z', '')),
        brief(row[level]) && badge(brief(row[level]), toneOf(brief(row[level]))),
        h('span', 'clip', brief(row[message]) && h('b', null, brief(row[message])),
          present.filter(({ c }) => ![time, level, message].includes(c)).slice(0, maxFields).map(({ name, value }) => [h('i', null, `${name}=`), `${brief(value)} `]))),
      whole);
  };
}
