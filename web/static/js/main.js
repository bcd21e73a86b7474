// The frame around every page, and the choice of page. Each page's code is fetched when it is first opened.

import { fill, h } from './lib/dom.js';
import { here, href } from './lib/location.js';
import { defaultTenant, identify, isVisiting, me } from './lib/session.js';
import { recall, remember } from './lib/storage.js';
import { button, linkButton } from './ui/controls.js';
import { icon } from './ui/icons.js';
import { empty, failed } from './ui/states.js';

/** @typedef {() => Promise<{default: (visit: import('./lib/location.js').Visit) => unknown}>} Loader */
/**
 * Every page but Home needs some right to read, and what `needs` adds.
 * @typedef {{id: import('./ui/icons.js').IconName, title: string, needs?: (can: import('./lib/session.js').Rights) => boolean, load: Loader, loadOne?: Loader}} Page
 */

/** @type {Record<string, Page[]>} */
const groups = {
  '': [{ id: 'home', title: 'Home', load: () => import('./pages/home.js') }],
  Analyse: [
    { id: 'explore', title: 'Explore', load: () => import('./pages/explore/page.js') },
    { id: 'query', title: 'Query', load: () => import('./pages/query/page.js') },
    { id: 'dashboards', title: 'Dashboards', load: () => import('./pages/dashboards.js'), loadOne: () => import('./pages/dashboard.js') },
  ],
  Watch: [
    { id: 'tail', title: 'Live tail', load: () => import('./pages/tail/page.js') },
    { id: 'alerts', title: 'Alerts', load: () => import('./pages/alerts/page.js'), loadOne: () => import('./pages/alerts/alert.js') },
    { id: 'levels', title: 'Service levels', load: () => import('./pages/levels/page.js'), loadOne: () => import('./pages/levels/level.js') },
    { id: 'services', title: 'Service map', load: () => import('./pages/services/page.js') },
  ],
  Data: [
    { id: 'load', title: 'Load', needs: (can) => can.write, load: () => import('./pages/load/page.js') },
    { id: 'tables', title: 'Tables', load: () => import('./pages/tables.js'), loadOne: () => import('./pages/table/page.js') },
    { id: 'lookups', title: 'Lookups', load: () => import('./pages/lookups.js') },
    { id: 'ingestion', title: 'Ingestion', load: () => import('./pages/ingestion/page.js') },
  ],
  Operate: [
    { id: 'usage', title: 'Usage', needs: (can) => can.admin, load: () => import('./pages/usage/page.js') },
    { id: 'access', title: 'Access', needs: (can) => can.admin, load: () => import('./pages/access/page.js') },
    { id: 'cluster', title: 'Cluster', needs: (can) => can.admin || can.monitor, load: () => import('./pages/cluster/page.js') },
  ],
};
const pages = Object.values(groups).flat();

/** @param {Page} page */
const isAllowed = ({ id, needs }) => id === 'home' || (me.can.read && (needs?.(me.can) ?? true));

function switchTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light', { dataset } = document.documentElement;
  const wanted = (dataset.theme || system) === 'dark' ? 'light' : 'dark';
  remember('theme', dataset.theme = wanted === system ? '' : wanted);
}

const links = new Map(pages.map((page) => [page, h('a', { href: href(page.id) }, icon(page.id), page.title)]));
const main = h('main', { tabindex: -1 });
let visit = new AbortController();

async function open() {
  visit.abort();
  const { signal } = (visit = new AbortController()), root = h('div', 'page');
  fill(main, root).scrollTo(0, 0);
  try {
    const { page: id, name, params } = here(), page = pages.find((candidate) => candidate.id === (id || 'home'));
    links.forEach((link, to) => (link.ariaCurrent = to === page ? 'page' : null));
    const link = page && links.get(page);
    link?.parentElement?.scrollTo({ left: link.offsetLeft - innerWidth / 3 }); // on a phone, the links are one long row
    document.title = [name, page?.title, 'Ogham'].filter(Boolean).join(' · ');
    if (!page) return fill(root, empty('search', 'There is no such page', null, linkButton('Go home', href('home'))));
    if (!isAllowed(page)) return fill(root, empty('access', 'Your roles do not allow this page', 'An administrator can give you more.', linkButton('Go home', href('home'))));
    const module = await ((name && page.loadOne) || page.load)();
    if (!signal.aborted) await module.default({ root, name, params, signal });
  } catch (error) {
    fill(root, failed(error, () => location.reload()));
  }
}

function drawFrame() {
  const account = isVisiting() ? `Acting in ${me.tenant}` : me.tenant === defaultTenant ? me.name : `${me.tenant}/${me.name}`;
  fill(document.body,
    h('button', { class: 'button skip', onclick: () => main.focus() }, 'Skip to the page'),
    h('nav', { class: 'sidebar', 'aria-label': 'Pages' },
      h('a', { class: 'brand', href: href('home'), 'aria-label': 'Ogham' }, h('img', { src: 'console/icon.svg', alt: '' }), h('span', null, 'Ogham')),
      h('div', null, Object.entries(groups).map(([title, members]) =>
        [title && members.some(isAllowed) && h('small', null, title), ...members.filter(isAllowed).map((page) => links.get(page))])),
      h('footer', null,
        button(h('span', null, 'Switch theme'), switchTheme, { icon: 'theme', look: 'quiet', title: 'Switch theme' }),
        me.kind !== 'open' && button(h('span', isVisiting() ? 'clip toned warn' : 'clip', account), async (anchor) => (await import('./ui/account.js')).showAccount(anchor),
          { icon: 'user', look: 'quiet', title: `Signed in as ${me.name}` }))),
    main, h('div', 'toasts'));
}

async function start() {
  if (new URLSearchParams(location.search).has('state')) await (await import('./lib/oidc.js')).returnFromProvider();
  await identify();
  drawFrame();
  addEventListener('hashchange', open);
  await open();
}

document.documentElement.dataset.theme = recall('theme', '');
start().catch((error) => fill(document.body, h('div', 'page alone', failed(error, () => location.reload()))));
