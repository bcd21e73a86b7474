// The one place where names and values enter SQL. Everything put into a sql`…` template becomes a literal, unless it is itself Sql.

export class Sql {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }
}

/** @typedef {Sql | string | number | bigint | boolean | null} Value */

/** @param {Value} value */
function literal(value) {
  if (value instanceof Sql) return value.text;
  if (value === null) return 'NULL';
  if (typeof value === 'string') return `'${value.replaceAll("'", "''")}'`;
  if (typeof value === 'boolean') return value ? 'TRUE' : 'FALSE';
  if (typeof value === 'bigint' || Number.isFinite(value)) return String(value);
  throw new TypeError('Only text, finite numbers, booleans and null can be written in SQL.');
}

/** @param {TemplateStringsArray} parts @param {...Value} values */
export const sql = (parts, ...values) => new Sql(String.raw({ raw: parts }, ...values.map(literal)));

/** A table or column. @param {string} text */
export const name = (text) => new Sql(`"${text.replaceAll('"', '""')}"`);

/** @param {Value[]} values @param {string} [separator] */
export const join = (values, separator = ', ') => new Sql(values.map(literal).join(separator));

/** @param {number} millis */
export const timestamp = (millis) => sql`TIMESTAMP ${new Date(millis).toISOString().replace('T', ' ').replace(/(\.000)?Z$/, '')}`;
