import { h } from '../lib/dom.js';
import { href } from '../lib/location.js';

/**
 * The tabs of a page, of which the address chooses one.
 * @template T
 * @param {string} page @param {{name: string, params: URLSearchParams}} visit
 * @param {Record<string, T | false>} offered by title; false leaves one out
 */
export function sections(page, { name, params }, offered) {
  const all = Object.entries(offered).flatMap(([title, content]) => (content === false ? [] : { title, content, tab: title.toLowerCase().replaceAll(' ', '-') }));
  const chosen = all.find(({ tab }) => tab === params.get('tab')) ?? all[0];
  return {
    chosen: chosen.content,
    tabs: all.length > 1 && h('nav', { class: 'tabs', 'aria-label': 'Sections' }, all.map((one) =>
      h('a', { href: href(page, name, { tab: one.tab }), 'aria-current': one === chosen }, one.title))),
  };
}
