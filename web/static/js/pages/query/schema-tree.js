import { fill, h } from '../../lib/dom.js';
import { href } from '../../lib/location.js';
import { firstRowsSql, isMonitoring, typeLabel } from '../../lib/schema.js';
import { me } from '../../lib/session.js';
import { iconButton, input } from '../../ui/controls.js';
import { icon } from '../../ui/icons.js';

/** @typedef {import('../../lib/schema.js').Table} Table */

/** @param {Table} table */
const groupOf = ({ schema, name: table }) =>
  (schema === 'druid' ? (isMonitoring(table) ? 'Monitoring' : 'Tables') : schema === 'lookup' ? 'Lookups' : schema);

/** @param {Table[]} tables @param {(column: string) => void} insert @param {(query: string) => void} run */
export function schemaTree(tables, insert, run) {
  const list = h('div', 'tree'), search = input({ type: 'search', placeholder: 'Find a table or column', 'aria-label': 'Find a table or column', oninput: draw });

  /** @param {Table} table @param {Table['columns']} columns @param {boolean} open */
  function branch(table, columns, open) {
    const leaves = h('div');
    const ontoggle = () => fill(leaves, columns.map((column) => h('button', { type: 'button', class: 'menu-item', onclick: () => insert(column.name) },
      h('span', 'clip', column.name), h('small', null, typeLabel(column)))));
    return h('div', 'branch',
      h('details', { open, ontoggle }, h('summary', null, icon('down'), h('span', 'clip', table.name)), leaves),
      iconButton('play', `Show rows of ${table.name}`, () => run(firstRowsSql(table))));
  }

  function draw() {
    const matches = (/** @type {{name: string}} */ item) => item.name.toLowerCase().includes(search.value.toLowerCase());
    const groups = Map.groupBy(tables.filter((table) => matches(table) || table.columns.some(matches)), groupOf);
    fill(list,
      !groups.has('Tables') && !search.value && h('p', 'nothing', 'No tables yet. ', me.can.write && h('a', { href: href('load') }, 'Load data')),
      !groups.size && h('p', 'nothing', 'Nothing matches'),
      ['Tables', 'Lookups', 'Monitoring', 'sys', 'INFORMATION_SCHEMA'].filter((group) => groups.has(group)).map((group) => {
        const members = groups.get(group) ?? [];
        return [h('small', null, group), ...members.map((table) => (matches(table)
          ? branch(table, table.columns, group === 'Tables' && members.length === 1) : branch(table, table.columns.filter(matches), true)))];
      }));
  }

  draw();
  return [search, list];
}
