// What could be typed at the caret.

import { nrqlFunctions, statements } from '../../lib/dialects.js';
import { records } from '../../lib/query.js';
import { allTables, typeLabel } from '../../lib/schema.js';
import { name, sql } from '../../lib/sql.js';
import { isJson, isSolid, keywordsFor, tokenize, verbOf } from '../../lib/tokens.js';

/** @typedef {import('../../lib/dialects.js').Dialect} Dialect */
/** @typedef {import('../../lib/schema.js').Table} Table */
/** @typedef {{tables: Table[], functions: {name: string, usage: string}[]}} Vocabulary */

const maxOffered = 10;

/** @param {AbortSignal} [signal] @returns {Promise<Vocabulary>} */
export async function vocabularyOf(signal) {
  const [tables, routines] = await Promise.all([allTables(signal), records(sql`SELECT ROUTINE_NAME, SIGNATURES FROM INFORMATION_SCHEMA.ROUTINES`, signal)]);
  return { tables, functions: routines.map((one) => ({ name: one.ROUTINE_NAME, usage: one.SIGNATURES })) };
}

/** @param {string} text */
const unquoted = (text) => text.replace(/^["`]|["`]$/g, '').replaceAll('""', '"');

/** How a table or column is written. @param {string} text @param {Dialect} dialect */
export function nameIn(text, dialect) {
  if (dialect === 'druid') return name(text).text;
  return dialect === 'nrql' && tokenize(text, dialect).map((token) => token.kind).join() === 'word' ? text : `\`${text.replaceAll('`', '``')}\``;
}

/** The rest of each statement's opening words, if those typed so far are a part of them. @param {string[]} before */
function statementsAfter(before) {
  const typed = before.map((word) => `${word.toUpperCase()} `).join('').replace(/^CREATE OR REPLACE /, 'CREATE ');
  return statements.filter((one) => one.startsWith(typed)).map((one) => one.slice(typed.length)).map((text) => ({ text, typed: text, note: 'statement' }));
}

/**
 * @param {Vocabulary} vocabulary @param {string} text @param {number} caret
 * @param {boolean} asked whether to offer something for nothing typed @param {Dialect} [dialect]
 */
export function complete({ tables, functions }, text, caret, asked, dialect = 'druid') {
  const tokens = tokenize(text, dialect), token = tokens.findLast((one) => one.start < caret);
  const inWord = token && ['word', 'call', 'keyword', 'name'].includes(token.kind);
  if (isJson(text) || (!inWord && (!asked || ['string', 'comment'].includes(token?.kind ?? '')))) return { start: caret, end: caret, found: [] };

  const start = inWord ? token.start : caret, typed = text.slice(start, caret), prefix = unquoted(typed).toLowerCase();
  const leading = tokens.filter((one) => one.start < start && isSolid(one)).map((one) => one.text), before = leading.toReversed();
  const schema = before[0] === '.' ? unquoted(before[1] ?? '') : '', inSchema = tables.filter((table) => table.schema === schema);
  const mentioned = new Set(tokens.map((one) => unquoted(one.text))), read = tables.filter((table) => mentioned.has(table.name));
  const openings = dialect === 'druid' ? statementsAfter(leading.slice(leading.lastIndexOf(';') + 1)) : [];
  const wantsTable = /^(from|join|into|update|describe)$/i.test(before[0]) || (/^table$/i.test(before[0]) && verbOf(tokens) !== 'CREATE')
    || (/^on$/i.test(before[0]) && /^rule$/i.test(before[2]));
  const quoted = (/** @type {string} */ one) => nameIn(one, dialect);

  let candidates;
  if (openings.length) candidates = openings;
  else if (inSchema.length) candidates = inSchema.map((table) => ({ text: table.name, typed: quoted(table.name), note: 'table' }));
  else if (wantsTable) {
    candidates = tables.filter((table) => table.schema === 'druid' || dialect !== 'nrql').map((table) => (table.schema === 'druid'
      ? { text: table.name, typed: quoted(table.name), note: 'table' } : { text: table.name, typed: `${quoted(table.schema)}.${quoted(table.name)}`, note: table.schema }));
  } else if (/^as$/i.test(before[0]) && verbOf(tokens) !== 'CREATE') return { start, end: caret, found: [] };
  else {
    const columns = (read.length ? read : tables.filter((table) => table.schema === 'druid')).flatMap((table) => table.columns);
    const callable = dialect === 'nrql' ? nrqlFunctions.map((one) => ({ name: one, usage: 'function' })) : functions;
    candidates = [
      ...columns.map((column) => ({ text: column.name, typed: quoted(column.name), note: typeLabel(column) })),
      ...token?.kind === 'name' && inWord ? [] : [
        ...keywordsFor(tokens, dialect).map((word) => ({ text: word, typed: word, note: 'keyword' })),
        ...callable.map((one) => ({ text: one.name, typed: `${one.name}(`, note: one.usage })),
      ],
    ];
  }

  // A word that is already whole gets no list, so that Enter after it starts a new line.
  const whole = !asked && (token?.kind === 'keyword' || /.+["`]$/.test(typed) || candidates.some((one) => one.text === typed));
  const matches = whole ? [] : candidates.filter((one) => one.text.toLowerCase().startsWith(prefix));
  const end = inWord && (token.kind !== 'name' || /^(["`])[^\s"`]*\1$/.test(token.text)) ? token.start + token.text.length : caret;
  return { start, end, found: [...new Map(matches.map((one) => [one.typed, one])).values()].slice(0, maxOffered) };
}
