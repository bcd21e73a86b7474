// The console's addresses: #/page/name?parameters.

/** @typedef {{root: HTMLElement, name: string, params: URLSearchParams, signal: AbortSignal}} Visit The signal ends when the page is left. */

/** @param {string} page @param {string} [name] @param {Record<string, string>} [params] */
export function href(page, name = '', params = {}) {
  const search = new URLSearchParams(params).toString();
  return `#/${page}${name && `/${encodeURIComponent(name)}`}${search && `?${search}`}`;
}

export function here() {
  const [, page = '', name = '', search] = /^#\/([^/?]*)\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { page, name: decodeURIComponent(name), params: new URLSearchParams(search) };
}

/** @param {string} address */
export const go = (address) => location.assign(address);

/** Draws the present page afresh. */
export const reopen = () => dispatchEvent(new HashChangeEvent('hashchange'));
