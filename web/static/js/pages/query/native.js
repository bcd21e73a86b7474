/** The rows in one item of a native reply, whatever the query's type. @param {any} item @returns {any[]} */
function rowsOf(item) {
  if (item?.events) {
    return item.events.map((/** @type {any} */ event) =>
      (Array.isArray(event) ? Object.fromEntries(event.map((value, i) => [item.columns[i], value])) : event));
  }
  const inner = item?.event ?? item?.result;
  return inner ? [inner].flat().map((row) => ({ timestamp: item.timestamp, ...row })) : [item];
}

/** @param {any[]} values */
function typeOf(values) {
  const known = values.filter((value) => value !== null);
  if (known.length && known.every((value) => typeof value === 'bigint' || Number.isInteger(value))) return 'BIGINT';
  if (known.length && known.every((value) => typeof value === 'bigint' || typeof value === 'number')) return 'DOUBLE';
  return known.length && known.every((value) => /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)$/.test(value)) ? 'TIMESTAMP' : 'VARCHAR';
}

/** Lays a native query's reply out as a table. @param {any} reply @returns {import('../../lib/query.js').Result} */
export function nativeResult(reply) {
  const objects = [reply].flat().flatMap(rowsOf), names = [...new Set(objects.flatMap((object) => Object.keys(object ?? {})))];
  const rows = objects.map((object) => names.map((name) => object?.[name] ?? null));
  return { columns: names.map((name, c) => ({ name, type: typeOf(rows.map((row) => row[c])) })), rows };
}
