import { h, newId } from '../../lib/dom.js';
import { href } from '../../lib/location.js';
import { field, input, select, toast } from '../../ui/controls.js';
import { ask } from '../../ui/dialog.js';
import { measureLabel } from '../../views/measures.js';
import { addTile, listDashboards } from '../../views/store.js';

/** @typedef {import('../../views/store.js').Tile['show']} Show */

/** @param {import('../../views/view.js').View} view @param {Show} suggested */
export async function saveView(view, suggested) {
  const names = (await listDashboards()).map((dashboard) => dashboard.name), listId = newId();
  const title = input({ required: true, value: measureLabel(view.measures[view.focus]) + (view.split && ` by ${view.split}`) });
  const name = input({ required: true, list: listId, value: names.length === 1 ? names[0] : '', placeholder: 'Overview' });
  /** @type {[Show, string][]} */
  const kinds = [['trend', 'A chart over time'], ['total', 'One number'], ['top', `The top values of ${view.split}`]];
  const show = select('Show as', view.split ? kinds : kinds.slice(0, 2), suggested);
  const saved = await ask({
    title: 'Save to a dashboard', action: 'Save',
    body: [
      field('Title', title), field('Show as', show), field('Dashboard', name, 'Choose one, or type a name to start a new one.'),
      h('datalist', { id: listId }, names.map((value) => h('option', { value }))),
    ],
    submit: () => addTile(name.value.trim(), { title: title.value, show: /** @type {Show} */ (show.value), view }),
  });
  if (saved) toast(['Saved to ', h('a', { href: href('dashboards', name.value.trim()) }, name.value.trim())]);
}
