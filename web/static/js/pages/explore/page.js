// Explore: a view of one table, changed by pointing. Every change is a new address, so Back undoes it.

import { fill } from '../../lib/dom.js';
import { href } from '../../lib/location.js';
import { dataTables, isMonitoring } from '../../lib/schema.js';
import { recall, remember } from '../../lib/storage.js';
import { linkButton } from '../../ui/controls.js';
import { empty, notice } from '../../ui/states.js';
import { Answers } from '../../views/answers.js';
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

/** @param {import('../../lib/location.js').Visit} visit */
export default async function explore({ root, name, params, signal }) {
  const tables = await dataTables(signal);
  if (!name && tables.every((table) => isMonitoring(table.name))) {
    return fill(root, empty('explore', 'Nothing to explore yet', 'Load a file or connect a stream, and its table opens here.',
      linkButton('Load data', href('load'), { look: 'primary', icon: 'load' })));
  }
  const wanted = name || recall('explored', ''), table = tables.find((one) => one.name === wanted) ?? (name ? undefined : tables[0]);
  if (!table) {
    return fill(root, empty('tables', `There is no table “${name}”`, 'It may have been dropped, or have no rows yet.', linkButton('See the tables', href('tables'))));
  }
  if (!isMonitoring(table.name)) remember('explored', table.name);

  const text = params.get('view');
  let view;
  try {
    view = text ? parseView(table.name, text) : await firstView(table, signal);
  } catch (error) {
    if (!text) throw error;
    return fill(root, notice('bad', /** @type {Error} */ (error).message, linkButton('Start afresh', href('explore', table.name))));
  }
  if (signal.aborted) return;
  history.replaceState(null, '', viewHref(view));

  /** @type {Session} */
  const session = {
    view, signal, answers: new Answers(), columns: table.columns,
    change(changes) {
      session.view = { ...session.view, ...changes };
      history.pushState(null, '', viewHref(session.view));
      update();
    },
    refresh() {
      session.answers = new Answers();
      update();
    },
  };
  const panels = [toolbar(session, tables), trendPanel(session), facetsPanel(session), eventsPanel(session)];
  const update = () => panels.forEach((panel) => panel.update());
  fill(root, panels.map((panel) => panel.element));
}
