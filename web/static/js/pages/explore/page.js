// Explore: a view of one table, changed by pointing. Every change is a new address, so Back undoes it.

import { fill } from '../../lib/dom.js';
import { href } from '../../lib/location.js';
import { dataTables, isMonitoring } from '../../lib/schema.js';
import { me, personal } from '../../lib/session.js';
import { recall, remember } from '../../lib/storage.js';
import { minute } from '../../lib/time.js';
import { linkButton } from '../../ui/controls.js';
import { empty, notice } from '../../ui/states.js';
import { Answers } from '../../views/answers.js';
import { liveSwitch } from '../../views/live-switch.js';
import { parseView, viewHref } from '../../views/view.js';
import { eventsPanel } from './events.js';
import { facetsPanel } from './facets.js';
import { firstView } from './first-view.js';
import { toolbar } from './toolbar.js';
import { trendPanel } from './trend.js';

/** @typedef {import('../../views/view.js').View} View */
/**
 * What the panels share.
 * @typedef {object} Session
 * @property {View} view
 * @property {Answers} answers
 * @property {import('../../lib/query.js').Column[]} columns
 * @property {AbortSignal} signal
 * @property {(changes: Partial<View>) => void} change
 * @property {() => void} refresh
 */

/** A table with a row this recent is taken to be growing, and opens live. */
const recentMillis = 5 * minute, pollSeconds = 10;

/** The tables for which Live was switched by hand. @type {Map<string, boolean>} */
const switched = new Map();

/** @param {import('../../lib/location.js').Visit} visit */
export default async function explore({ root, name, params, signal }) {
  const tables = await dataTables(signal);
  if (!name && tables.every((table) => isMonitoring(table.name))) {
    return fill(root, empty('explore', 'Nothing to explore yet', 'Load a file or connect a stream, and its table opens here.',
      me.can.write && linkButton('Load data', href('load'), { look: 'primary', icon: 'load' })));
  }
  const wanted = name || recall(personal('explored'), ''), table = tables.find((one) => one.name === wanted) ?? (name ? undefined : tables[0]);
  if (!table) {
    return fill(root, empty('tables', `There is no table “${name}”`, 'It may have been dropped, or have no rows yet.', linkButton('See the tables', href('tables'))));
  }
  if (!isMonitoring(table.name)) remember(personal('explored'), table.name);

  const text = params.get('view');
  let view;
  try {
    view = text ? parseView(table.name, text) : await firstView(table, signal);
  } catch (error) {
    if (!text) throw error;
    return fill(root, notice('bad', /** @type {Error} */ (error).message, linkButton('Start afresh', href('explore', table.name))));
  }
  const still = new Answers(), on = switched.get(table.name) ?? (await still.span(table.name)).to > Date.now() - recentMillis;
  if (signal.aborted) return;
  history.replaceState(null, '', viewHref(view));

  const live = liveSwitch({
    signal, on, pollSeconds,
    catchUp: () => Promise.all(panels.map((panel) => panel.catchUp())),
    onSwitch(wanted) {
      switched.set(table.name, wanted);
      session.refresh();
    },
  });
  /** @type {Session} */
  const session = {
    view, signal, answers: on ? live.answers() : still, columns: table.columns,
    change(changes) {
      session.view = { ...session.view, ...changes };
      history.pushState(null, '', viewHref(session.view));
      update();
    },
    refresh() {
      session.answers = live.answers();
      update();
    },
  };
  const bar = toolbar(session, tables, live.element);
  /** @type {{element: HTMLElement, update: () => void, catchUp: () => unknown}[]} */
  const panels = [trendPanel(session), facetsPanel(session), eventsPanel(session)];
  const update = () => [bar, ...panels].forEach((panel) => panel.update());
  fill(root, bar.element, panels.map((panel) => panel.element));
}
