// One dashboard. Its tiles share their answers, and one connection while it is live.

import { fill, h } from '../lib/dom.js';
import { go, href } from '../lib/location.js';
import { dataTables } from '../lib/schema.js';
import { me } from '../lib/session.js';
import { button, card, field, iconButton, input, linkButton, pageHeader, select, trail } from '../ui/controls.js';
import { ask, confirm } from '../ui/dialog.js';
import { menu } from '../ui/popover.js';
import { empty, region } from '../ui/states.js';
import { topFigure, totalFigure, trendFigure } from '../views/figures.js';
import { liveSwitch } from '../views/live-switch.js';
import { monitoring } from '../views/monitoring.js';
import { deleteDashboard, readDashboard, saveDashboard } from '../views/store.js';
import { filterLabel, presets, timeLabel, toView, viewHref } from '../views/view.js';

/** @typedef {import('../views/answers.js').Answers} Answers */
/** @typedef {import('../views/store.js').Tile} Tile */
/** @typedef {import('../views/view.js').View} View */

const topValues = 8, usualPollSeconds = 30;

/** @type {[string, string][]} */
const refreshChoices = [['0', 'No refresh'], ['5', 'Every 5 seconds'], ['30', 'Every 30 seconds'], ['300', 'Every 5 minutes']];

/** @type {Record<Tile['show'], {ask: (answers: Answers, view: View, signal: AbortSignal) => Promise<any>, draw: (answer: any, view: View) => HTMLElement}>} */
const figures = {
  trend: { ask: (answers, view, signal) => answers.trend(view, signal), draw: (trend) => trendFigure(trend) },
  top: { ask: (answers, view, signal) => answers.top(view, view.split, topValues, signal), draw: (top, view) => topFigure(top, view.compare) },
  total: { ask: (answers, view, signal) => answers.totals(view, signal), draw: (totals, view) => totalFigure(totals[view.focus]) },
};

/** @param {Tile[]} tiles @param {number} i @param {(tiles: Tile[]) => Promise<void>} save @returns {import('../ui/popover.js').Item[]} */
function tileActions(tiles, i, save) {
  const tile = tiles[i], others = tiles.toSpliced(i, 1), title = input({ required: true, value: tile.title });
  // Numbers have a row of their own, so a tile moves among those of its kind.
  const alike = (/** @type {Tile} */ other) => (other.show === 'total') === (tile.show === 'total');
  const moves = { 'Move earlier': tiles.findLastIndex((other, j) => j < i && alike(other)), 'Move later': tiles.findIndex((other, j) => j > i && alike(other)) };
  return [
    { text: 'Rename…', act: () => ask({ title: 'Rename tile', action: 'Rename', body: field('Title', title), submit: () => save(tiles.with(i, { ...tile, title: title.value })) }) },
    ...Object.entries(moves).filter(([, place]) => place >= 0).map(([text, place]) => ({ text, act: () => save(others.toSpliced(place, 0, tile)) })),
    { text: 'Remove…', danger: true, act: () => confirm(`Remove “${tile.title}”?`, 'It will be taken off this dashboard for everyone.', 'Remove tile', () => save(others)) },
  ];
}

/** @param {import('../lib/location.js').Visit} visit */
export default async function dashboardPage({ root, name, params, signal }) {
  const builtIn = name === monitoring.name, time = Object.hasOwn(presets, params.get('time') ?? '') ? params.get('time') : null;
  let dashboard = builtIn ? monitoring : await readDashboard(name, signal);
  const editable = !builtIn && me.can.write;
  let drawn = new AbortController();
  /** @type {Answers} */
  let answers;
  /** @type {boolean | undefined} */
  let switched;
  /** @type {ReturnType<typeof dataTables> | undefined} */
  let tables;

  /** @param {Partial<typeof dashboard>} changes */
  async function save(changes) {
    dashboard = await saveDashboard({ ...dashboard, ...changes });
    draw();
  }

  /** @param {Tile} tile @param {number} i @param {AbortSignal} shown */
  function drawTile(tile, i, shown) {
    const given = { ...tile.view, ...time && { time } }, about = h('small', 'clip');
    const figure = region(shown, async (wanted) => {
      const view = toView(given);
      about.textContent = about.title = [timeLabel(view.time), ...view.filters.map(filterLabel)].join(' · ');
      if (!Object.hasOwn(figures, tile.show)) throw new Error(`This release cannot show a tile as “${tile.show}”.`);
      if (!(await (tables ??= dataTables(signal))).some((table) => table.name === view.table)) return { view };
      return { view, answer: await figures[tile.show].ask(answers, view, wanted) };
    }, ({ view, answer }) => (answer === undefined ? h('p', 'nothing', `No rows in ${view.table} yet`) : figures[tile.show].draw(answer, view)));
    const element = card(h('a', { href: viewHref(given), title: 'Open in Explore' }, tile.title), [about, figure.element],
      editable && iconButton('more', `More for ${tile.title}`, (anchor) => menu(anchor, tileActions(dashboard.tiles, i, (tiles) => save({ tiles })))));
    element.classList.add('tile');
    return { element, isNumber: tile.show === 'total', refresh: figure.refresh, catchUp: figure.catchUp };
  }

  function draw() {
    drawn.abort();
    drawn = new AbortController();
    const shown = AbortSignal.any([signal, drawn.signal]);
    const live = liveSwitch({
      signal: shown, on: switched ?? dashboard.refreshSeconds > 0, pollSeconds: dashboard.refreshSeconds || usualPollSeconds,
      catchUp: () => Promise.all(tiles.map((tile) => tile.catchUp())),
      onSwitch(on) {
        switched = on;
        void refresh();
      },
    });
    answers = live.answers();
    const tiles = dashboard.tiles.map((tile, i) => drawTile(tile, i, shown));
    const refresh = () => {
      answers = live.answers();
      tables = undefined;
      return Promise.all(tiles.map((tile) => tile.refresh()));
    };
    const timer = dashboard.refreshSeconds && setInterval(() => {
      if (live.isOn()) tables = undefined; // a tile's table may have come
      else if (!document.hidden && !root.querySelector('.region[aria-busy]')) void refresh(); // a slow dashboard is left to finish
    }, dashboard.refreshSeconds * 1000);
    shown.addEventListener('abort', () => clearInterval(timer));
    const erase = () => confirm(`Delete “${name}”?`, 'The dashboard will be gone for everyone. No data is touched.', 'Delete dashboard', () => deleteDashboard(name).then(() => go(href('dashboards'))));

    fill(root,
      pageHeader(trail('Dashboards', href('dashboards'), builtIn ? 'Ogham itself' : name), null,
        select('Time', [['', 'Each tile’s own time'], ...Object.entries(presets).map(([id, { label }]) => /** @type {[string, string]} */ ([id, label]))], time ?? '',
          (chosen) => go(href('dashboards', name, chosen ? { time: chosen } : {}))),
        editable && button(refreshChoices.find(([seconds]) => Number(seconds) === dashboard.refreshSeconds)?.[1] ?? `Every ${dashboard.refreshSeconds} seconds`,
          (anchor) => menu(anchor, refreshChoices.map(([seconds, text]) => ({ text, act: () => save({ refreshSeconds: Number(seconds) }) }))),
          { icon: 'clock', title: 'How often to fetch what is not live' }),
        live.element, iconButton('refresh', 'Refresh', refresh),
        editable && iconButton('more', 'More actions', (anchor) => menu(anchor, [{ text: 'Delete dashboard…', danger: true, act: erase }]))),
      tiles.length ? [true, false].map((numbers) => h('div', numbers ? 'tiles numbers' : 'tiles', tiles.filter((tile) => tile.isNumber === numbers).map((tile) => tile.element)))
        : empty('dashboards', 'No tiles', 'In Explore, choose “Save to dashboard” above the chart.', linkButton('Go to Explore', href('explore'), { look: 'primary' })));
  }

  draw();
}
