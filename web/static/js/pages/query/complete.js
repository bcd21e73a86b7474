// What could be typed at the caret.

import { tableSql, typeLabel } from '../../lib/schema.js';
import { name } from '../../lib/sql.js';
import { isJson, keywords, tokenize } from '../../lib/tokens.js';

/** @typedef {import('../../lib/schema.js').Table} Table */
/** @typedef {{tables: Table[], functions: {name: string, usage: string}[]}} Vocabulary */

const maxOffered = 10;

/** @param {string} text */
const unquoted = (text) => text.replace(/^"|"$/g, '').replaceAll('""', '"');

/** @param {Vocabulary} vocabulary @param {string} text @param {number} caret @param {boolean} asked whether to offer something for nothing typed */
export function complete({ tables, functions }, text, caret, asked) {
  const tokens = tokenize(text), token = tokens.findLast((one) => one.start < caret);
  const inWord = token && ['word', 'call', 'keyword', 'name'].includes(token.kind);
  if (isJson(text) || (!inWord && (!asked || ['string', 'comment'].includes(token?.kind ?? '')))) return { start: caret, end: caret, found: [] };

  const start = inWord ? token.start : caret, typed = text.slice(start, caret), prefix = unquoted(typed).toLowerCase();
  const before = tokens.filter((one) => one.start < start && one.text.trim()).map((one) => one.text).reverse();
  const schema = before[0] === '.' ? unquoted(before[1] ?? '') : '', inSchema = tables.filter((table) => table.schema === schema);
  const mentioned = new Set(tokens.map((one) => unquoted(one.text))), read = tables.filter((table) => mentioned.has(table.name));

  let candidates;
  if (inSchema.length) candidates = inSchema.map((table) => ({ text: table.name, typed: name(table.name).text, note: 'table' }));
  else if (/^(from|join)$/i.test(before[0])) candidates = tables.map((table) => ({ text: table.name, typed: tableSql(table).text, note: table.schema === 'druid' ? 'table' : table.schema }));
  else if (/^as$/i.test(before[0])) return { start, end: caret, found: [] };
  else {
    const columns = (read.length ? read : tables.filter((table) => table.schema === 'druid')).flatMap((table) => table.columns);
    candidates = [
      ...columns.map((column) => ({ text: column.name, typed: name(column.name).text, note: typeLabel(column) })),
      ...token?.kind === 'name' && inWord ? [] : [
        ...keywords.map((word) => ({ text: word, typed: word, note: 'keyword' })),
        ...functions.map((one) => ({ text: one.name, typed: `${one.name}(`, note: one.usage })),
      ],
    ];
  }

  // A word that is already whole gets no list, so that Enter after it starts a new line.
  const whole = !asked && (token?.kind === 'keyword' || /.+"$/.test(typed) || candidates.some((one) => one.text === typed));
  const matches = whole ? [] : candidates.filter((one) => one.text.toLowerCase().startsWith(prefix));
  const end = inWord && (token.kind !== 'name' || /^"[^\s"]*"$/.test(token.text)) ? token.start + token.text.length : caret;
  return { start, end, found: [...new Map(matches.map((one) => [one.typed, one])).values()].slice(0, maxOffered) };
}
