// Roles: which tables and rows may be read and written, and the rights beyond tables.

import { h } from '../../lib/dom.js';
import { defaultTenant, me } from '../../lib/session.js';
import { Collection } from '../../ui/collection.js';
import { badge, button, card, choices, field, input, nameInput, select } from '../../ui/controls.js';
import { ask } from '../../ui/dialog.js';
import { more } from '../../ui/popover.js';
import { rowsField } from '../../ui/rows.js';
import { region } from '../../ui/states.js';
import { table } from '../../ui/table.js';

/** @typedef {{tables: string, read?: boolean, write?: boolean, filter?: string}} Grant */
/** @typedef {{name: string, grants?: Grant[], external?: boolean, admin?: boolean, monitor?: boolean, operator?: boolean}} Role */

/** @type {Collection<Role>} */
export const roles = new Collection('roles', 'role');

const builtIn = ['reader', 'ingester', 'external', 'admin', 'monitor', 'operator'];
const rights = /** @type {const} */ (['external', 'admin', 'monitor', 'operator']);

/** @param {Grant} grant */
const accessOf = ({ read, write }) => (read && write ? 'Read and write' : write ? 'Write' : 'Read');

/** @param {Grant} grant */
function editGrant(grant) {
  const tables = input({ required: true, value: grant.tables, placeholder: 'orders|web_.*', 'aria-label': 'Tables' });
  const filter = input({ value: grant.filter, placeholder: 'Rows, such as region = \'eu\'', 'aria-label': 'Row filter' });
  const access = select('Access', ['Read', 'Write', 'Read and write'].map((one) => [one, one]), accessOf(grant));
  return {
    controls: [tables, access, filter],
    read: () => ({ tables: tables.value.trim(), read: access.value !== 'Write', write: access.value !== 'Read', filter: filter.value.trim() || undefined }),
  };
}

/** @param {Role} [old] */
function editRole(old) {
  const name = nameInput(), blank = { tables: '', read: true };
  const grants = rowsField('Grants', 'grant', old ? old.grants ?? [] : [blank], blank, editGrant, 'Tables are a regular expression for whole names. A row filter is optional.');
  const offered = rights.filter((right) => me.can[right] && (me.tenant === defaultTenant || right === 'external' || right === 'admin'));
  const held = choices('Other rights', offered, rights.filter((right) => old?.[right]));
  return ask({
    title: old ? `Edit ${old.name}` : 'New role', action: 'Save', wide: true, body: [!old && field('Name', name), grants.element, held.element],
    submit() {
      const role = { grants: grants.read(), ...Object.fromEntries(held.chosen().map((right) => [right, true])) };
      return old ? roles.save(old.name, role) : roles.create(name.value.trim(), role);
    },
  });
}

/** @param {AbortSignal} signal */
export function rolesTab(signal) {
  const edit = async (/** @type {Role | undefined} */ role) => await editRole(role) && list.refresh();
  const isBuiltIn = (/** @type {Role} */ role) => builtIn.includes(role.name);
  /** @type {ReturnType<typeof region>} */
  const list = region(signal, roles.list, (all) => table(all.toSorted((a, b) => +isBuiltIn(a) - +isBuiltIn(b)), [
    ['Role', (role) => h('span', 'row', h('b', null, role.name), isBuiltIn(role) && h('small', null, 'built in'))],
    ['Tables', (role) => (role.admin || role.operator ? 'Everything' : role.grants?.map((grant) =>
      h('div', null, `${accessOf(grant)} `, h('code', null, grant.tables), grant.filter && [' where ', h('code', null, grant.filter)]))), 'prose'],
    ['Other rights', (role) => h('span', 'row', rights.map((right) => role[right] && badge(right, 'plain')))],
    ['', (role) => !isBuiltIn(role) && more(role.name, [
      { text: 'Edit…', act: () => edit(role) }, roles.removal(role.name, 'Users and keys that have it lose its rights at once.', list.refresh),
    ]), 'actions'],
  ]));
  return card('Roles', list.element, button('New role', () => edit(undefined), { look: 'primary', icon: 'plus' }));
}
