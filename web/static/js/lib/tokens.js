// Cuts a query or JSON into the pieces that highlighting and completion need. It never fails, and loses no character.

import { commandKeywords, commandStarts, nrqlKeywords, sqlKeywords } from './dialects.js';

/** @typedef {import('./dialects.js').Dialect} Dialect */
/** @typedef {{kind: string, text: string, start: number}} Token */

/** @param {...RegExp} quoted */
const patternWith = (...quoted) => new RegExp([
  ...quoted, /(?<number>\d+\.?\d*(?:[eE][+-]?\d+)?)/, /(?<call>[\p{L}_][\p{L}\d_$]*(?=\())/u, /(?<word>[\p{L}_][\p{L}\d_$]*)/u, /(?<plain>\s+|[^])/,
].map((part) => part.source).join('|'), 'gu');

const escapedString = /(?<string>'(?:[^'\\]|\\[^])*'?|"(?:[^"\\]|\\[^])*"?)/, backticked = /(?<name>`(?:[^`]|``)*`?)/;
const patterns = {
  druid: patternWith(/(?<comment>--.*|\/\*[^]*?(?:\*\/|$))/, /(?<string>'(?:[^']|'')*'?)/, /(?<name>"(?:[^"]|"")*"?)/),
  nrql: patternWith(/(?<comment>(?:--|\/\/).*|\/\*[^]*?(?:\*\/|$))/, escapedString, backticked),
  mysql: patternWith(/(?<comment>(?:--|#).*|\/\*[^]*?(?:\*\/|$))/, escapedString, backticked),
};
const jsonPattern = /(?<name>"(?:[^"\\\n]|\\.)*"(?=\s*:))|(?<string>"(?:[^"\\\n]|\\.)*"?)|(?<number>-?\d[\d.eE+-]*)|(?<keyword>true|false|null)|(?<plain>\s+|[^])/g;

/** @param {string} text */
export const isJson = (text) => /^\s*[{[]/.test(text);

/** Whether a token means something. @param {Token} token */
export const isSolid = ({ kind, text }) => kind !== 'comment' && text.trim() !== '';

/** The first word of the statement, after any settings, in capitals. @param {Token[]} tokens */
export function verbOf(tokens) {
  const solid = tokens.filter(isSolid).map((token) => token.text.toUpperCase());
  while (solid[0] === 'SET' && solid.includes(';')) solid.splice(0, solid.indexOf(';') + 1);
  return solid[0] ?? '';
}

/** @param {Token[]} tokens @param {Dialect} dialect */
export const keywordsFor = (tokens, dialect) =>
  (dialect === 'nrql' ? nrqlKeywords : commandStarts.includes(verbOf(tokens)) ? [...sqlKeywords, ...commandKeywords] : sqlKeywords);

/** @param {string} text @param {Dialect} [dialect] @returns {Token[]} */
export function tokenize(text, dialect = 'druid') {
  const tokens = [...text.matchAll(isJson(text) ? jsonPattern : patterns[dialect])].map((match) =>
    ({ kind: Object.entries(match.groups ?? {}).find(([, found]) => found !== undefined)?.[0] ?? 'plain', text: match[0], start: match.index }));
  const keywords = new Set(keywordsFor(tokens, dialect)), isFunction = (/** @type {Token} */ token) => dialect === 'nrql' && token.kind === 'call';
  return tokens.map((token) => (keywords.has(token.text.toUpperCase()) && !isFunction(token) ? { ...token, kind: 'keyword' } : token));
}

/** The offset of a line and a column, which count characters from 1. @param {string} text @param {{line: number, column: number}} position */
export function offsetOf(text, { line, column }) {
  const lines = text.split('\n');
  return lines.slice(0, line - 1).reduce((sum, before) => sum + before.length + 1, 0) + [...lines[line - 1] ?? ''].slice(0, column - 1).join('').length;
}
