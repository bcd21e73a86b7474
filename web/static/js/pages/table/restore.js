import { post } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { count } from '../../lib/format.js';
import { reopen } from '../../lib/location.js';
import { tablePath } from '../../lib/paths.js';
import { toInput } from '../../lib/time.js';
import { field, input, toast } from '../../ui/controls.js';
import { ask } from '../../ui/dialog.js';

/** @param {string} name or '' to ask for it */
export function restore(name) {
  const table = input({ required: true, value: name }), asOf = input({ type: 'datetime-local', step: 1, required: true, value: toInput(Date.now()) });
  return ask({
    title: name ? `Restore “${name}”` : 'Restore a dropped table', action: 'Restore', danger: Boolean(name),
    body: [
      h('p', null, 'This undoes every load, overwrite and drop since a time in the last 7 days. Streamed rows stay. A restore can itself be undone by another.'),
      !name && field('Table', table), field('As it was at (UTC)', asOf),
    ],
    async submit() {
      const { rows } = await post(`${tablePath(table.value.trim())}/restore`, { asOf: `${asOf.value}Z` });
      toast(`Restored ${table.value}, with ${count(rows, 'row')}`);
      reopen();
    },
  });
}
