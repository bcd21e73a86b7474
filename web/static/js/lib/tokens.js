// Cuts SQL or JSON into the pieces that highlighting and completion need. It never fails, and loses no character.

export const keywords = `SELECT FROM WHERE GROUP BY ORDER HAVING LIMIT OFFSET AS AND OR NOT IN IS NULL TRUE FALSE LIKE ILIKE BETWEEN CASE WHEN
  THEN ELSE END DISTINCT ALL ANY EXISTS JOIN INNER LEFT RIGHT FULL OUTER CROSS NATURAL ON USING UNION INTERSECT EXCEPT WITH ASC DESC NULLS
  FILTER OVER PARTITION WINDOW QUALIFY ROWS RANGE UNNEST LATERAL VALUES CAST INTERVAL TIMESTAMP DATE CURRENT_TIMESTAMP EXPLAIN ANALYZE SET
  ROLLUP CUBE GROUPING SETS PIVOT UNPIVOT INSERT REPLACE INTO OVERWRITE PARTITIONED CLUSTERED TABLE TO YEAR MONTH DAY HOUR MINUTE SECOND`.split(/\s+/);

/** @typedef {{kind: string, text: string, start: number}} Token */

const isKeyword = new Set(keywords);
const sqlPattern = new RegExp([
  /(?<comment>--.*|\/\*[^]*?(?:\*\/|$))/, /(?<string>'(?:[^']|'')*'?)/, /(?<name>"(?:[^"]|"")*"?)/, /(?<number>\d+\.?\d*(?:[eE][+-]?\d+)?)/,
  /(?<call>[\p{L}_][\p{L}\d_$]*(?=\())/u, /(?<word>[\p{L}_][\p{L}\d_$]*)/u, /(?<plain>\s+|[^])/,
].map((part) => part.source).join('|'), 'gu');
const jsonPattern = /(?<name>"(?:[^"\\\n]|\\.)*"(?=\s*:))|(?<string>"(?:[^"\\\n]|\\.)*"?)|(?<number>-?\d[\d.eE+-]*)|(?<keyword>true|false|null)|(?<plain>\s+|[^])/g;

/** @param {string} text */
export const isJson = (text) => /^\s*[{[]/.test(text);

/** @param {string} text @returns {Token[]} */
export const tokenize = (text) => [...text.matchAll(isJson(text) ? jsonPattern : sqlPattern)].map((match) => {
  const kind = Object.entries(match.groups ?? {}).find(([, found]) => found !== undefined)?.[0] ?? 'plain';
  return { kind: isKeyword.has(match[0].toUpperCase()) ? 'keyword' : kind, text: match[0], start: match.index };
});

/** The offset of a line and a column, which count characters from 1. @param {string} text @param {{line: number, column: number}} position */
export function offsetOf(text, { line, column }) {
  const lines = text.split('\n');
  return lines.slice(0, line - 1).reduce((sum, before) => sum + before.length + 1, 0) + [...lines[line - 1] ?? ''].slice(0, column - 1).join('').length;
}
