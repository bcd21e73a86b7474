// A limit as people type it.

export const unlimited = -1;

/** Null, for nothing typed, means the default. @param {string} text @param {string} title of the field @returns {number | null} */
export function parseLimit(text, title) {
  const typed = text.trim();
  if (!typed) return null;
  if (/^(none|unlimited|-1)$/i.test(typed)) return unlimited;
  const [, digits, prefix = '', binary] = /^((?:\d+|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d+)?)\s*(?:([kMGTP])(i)?)?B?$/i.exec(typed) ?? [];
  const scaled = Number(digits?.replaceAll(',', '')) * (binary ? 1024 : 1000) ** (prefix ? 'KMGTP'.indexOf(prefix.toUpperCase()) + 1 : 0);
  if (!prefix && typed.includes('.')) throw new Error(`${title} must be a whole number, not “${typed}”.`);
  if (!Number.isSafeInteger(Math.round(scaled))) throw new Error(`${title} must be a number such as 5000, 5k or 10 GB, or “none”, not “${typed}”.`);
  return Math.round(scaled);
}

/** The shortest text that parseLimit reads as exactly this. @param {number | undefined} value @param {string} [unit] */
export function typedLimit(value, unit = '') {
  if (value === undefined) return '';
  if (value === unlimited) return 'none';
  const power = unit && value ? [5, 4, 3, 2, 1].find((one) => value % 1000 ** one === 0) : undefined;
  return power ? `${value / 1000 ** power} ${'kMGTP'[power - 1]}${unit}` : String(value);
}
