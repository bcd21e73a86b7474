// The frame around every page, and the choice of page. Each page's code is fetched when it is first opened.

import { isSignedIn, signOut } from './lib/api.js';
import { fill, h } from './lib/dom.js';
import { here, href } from './lib/location.js';
import { recall, remember } from './lib/storage.js';
import { button, linkButton } from './ui/controls.js';
import { icon } from './ui/icons.js';
import { empty, failed } from './ui/states.js';

/** @typedef {() => Promise<{default: (visit: import('./lib/location.js').Visit) => unknown}>} Loader */
/** @typedef {{id: import('./ui/icons.js').IconName, title: string, group?: string, load: Loader, loadOne?: Loader}} Page */

/** @type {Page[]} */
const pages = [
  { id: 'home', title: 'Home', load: () => import('./pages/home.js') },
  { id: 'explore', title: 'Explore', group: 'Analyse', load: () => import('./pages/explore/page.js') },
  { id: 'query', title: 'Query', load: () => import('./pages/query/page.js') },
  { id: 'dashboards', title: 'Dashboards', load: () => import('./pages/dashboards.js'), loadOne: () => import('./pages/dashboard.js') },
  { id: 'load', title: 'Load', group: 'Data', load: () => import('./pages/load/page.js') },
  { id: 'tables', title: 'Tables', load: () => import('./pages/tables.js'), loadOne: () => import('./pages/table/page.js') },
  { id: 'lookups', title: 'Lookups', load: () => import('./pages/lookups.js') },
  { id: 'ingestion', title: 'Ingestion', group: 'Operate', load: () => import('./pages/ingestion/page.js') },
  { id: 'cluster', title: 'Cluster', load: () => import('./pages/cluster.js') },
];

function switchTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light', { dataset } = document.documentElement;
  const wanted = (dataset.theme || system) === 'dark' ? 'light' : 'dark';
  remember('theme', dataset.theme = wanted === system ? '' : wanted);
}

const links = pages.map((page) => h('a', { href: href(page.id) }, icon(page.id), page.title));
const exit = button(h('span', null, 'Sign out'), () => {
  signOut();
  location.reload();
}, { icon: 'exit', look: 'quiet', title: 'Sign out' });
const main = h('main', { tabindex: -1 });
let visit = new AbortController();

async function open() {
  visit.abort();
  const { signal } = (visit = new AbortController()), root = h('div', 'page');
  fill(main, root).scrollTo(0, 0);
  try {
    const { page: id, name, params } = here(), page = pages.find((candidate) => candidate.id === (id || 'home'));
    links.forEach((link, i) => (link.ariaCurrent = pages[i] === page ? 'page' : null));
    document.title = [name, page?.title, 'Ogham'].filter(Boolean).join(' · ');
    if (!page) return fill(root, empty('search', 'There is no such page', null, linkButton('Go home', href('home'))));
    const module = await ((name && page.loadOne) || page.load)();
    if (!signal.aborted) await module.default({ root, name, params, signal });
  } catch (error) {
    fill(root, failed(error, () => location.reload()));
  }
}

document.documentElement.dataset.theme = recall('theme', '');
exit.hidden = !isSignedIn();
fill(document.body,
  h('button', { class: 'button skip', onclick: () => main.focus() }, 'Skip to the page'),
  h('nav', { class: 'sidebar', 'aria-label': 'Pages' },
    h('a', { class: 'brand', href: href('home'), 'aria-label': 'Ogham' }, h('img', { src: 'console/icon.svg', alt: '' }), h('span', null, 'Ogham')),
    pages.map((page, i) => [page.group && h('small', null, page.group), links[i]]),
    h('footer', null, button(h('span', null, 'Switch theme'), switchTheme, { icon: 'theme', look: 'quiet', title: 'Switch theme' }), exit)),
  main, h('div', 'toasts'));
addEventListener('hashchange', open);
addEventListener('signin', () => (exit.hidden = !isSignedIn()));
void open();
