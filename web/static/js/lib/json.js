// JSON in which a whole number beyond 2^53 is a BigInt, so that it keeps every digit.

const mayHaveLongNumber = /(?:^|[[,:])\s*-?\d{16}/;

/** @param {string} _ @param {unknown} value @param {{source?: string}} [context] */
function keepDigits(_, value, context) {
  if (typeof value !== 'number' || Number.isSafeInteger(value) || !Number.isInteger(value)) return value;
  if (!context?.source) throw new Error('This browser is too old to read 64-bit numbers exactly. Please update it.');
  return /^-?\d+$/.test(context.source) ? BigInt(context.source) : value;
}

/** @param {string} text @returns {any} */
export const parseJson = (text) => JSON.parse(text, mayHaveLongNumber.test(text) ? keepDigits : undefined); // a reviver is slow

/** @param {unknown} value @param {number} [indent] */
export const toJson = (value, indent) =>
  JSON.stringify(value, (_, item) => (typeof item === 'bigint' ? /** @type {any} */ (JSON).rawJSON(item) : item), indent);
