// What this browser remembers. Storage may be full or switched off, and the console works without it.

/** @template T @param {string} key @param {T} fallback @returns {T} */
export function recall(key, fallback) {
  try {
    return JSON.parse(localStorage.getItem(`ogham.v1.${key}`) ?? 'null') ?? fallback;
  } catch {
    return fallback;
  }
}

/** Reports whether the value was kept. @param {string} key @param {unknown} value */
export function remember(key, value) {
  try {
    localStorage.setItem(`ogham.v1.${key}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
