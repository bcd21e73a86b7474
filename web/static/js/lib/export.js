// Results as the text of a file.

import { exact } from './format.js';
import { toJson } from './json.js';
import { toRecords } from './query.js';

/** A spreadsheet would run text that starts like a formula, so that gets an apostrophe in front. @param {unknown} value */
function csvCell(value) {
  if (value === null) return '';
  if (typeof value !== 'string' && typeof value !== 'object') return String(value);
  const text = exact(value);
  return `"${/^(\s*[=+\-@＝＋－＠]|[\t\r\n])/.test(text) ? "'" : ''}${text.replaceAll('"', '""')}"`;
}

/** The byte-order mark tells spreadsheets that this is UTF-8. @param {import('./query.js').Result} result */
export const toCsv = ({ columns, rows }) =>
  `\uFEFF${[columns.map((column) => column.name), ...rows].map((row) => `${row.map(csvCell).join(',')}\r\n`).join('')}`;

/** Columns of one name are numbered, so that none is lost. @param {import('./query.js').Result} result */
export function toJsonLines({ columns, rows }) {
  const distinct = columns.map((column, i) =>
    (columns.findIndex((other) => other.name === column.name) < i ? { ...column, name: `${column.name} (${i + 1})` } : column));
  return toRecords({ columns: distinct, rows }).map((record) => `${toJson(record)}\n`).join('');
}
