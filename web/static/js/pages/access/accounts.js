// Users and API keys.

import { h } from '../../lib/dom.js';
import { stamp } from '../../lib/time.js';
import { Collection } from '../../ui/collection.js';
import { badge, button, card, choices, field, input, nameInput, select } from '../../ui/controls.js';
import { ask, dialog } from '../../ui/dialog.js';
import { more } from '../../ui/popover.js';
import { empty, region } from '../../ui/states.js';
import { table } from '../../ui/table.js';
import { roles } from './roles.js';

/** @typedef {{name: string, roles: string[], created?: string, hasPassword?: boolean, expires?: string | null}} Account */

/** @type {Collection<Account>} */
const users = new Collection('users', 'user');
/** @type {Collection<Account>} */
const keys = new Collection('keys', 'key');

/** @param {string[]} held */
const roleChoices = async (held) => choices('Roles', (await roles.list()).map((role) => role.name), held);

/** @param {Account} account */
const roleBadges = (account) => h('span', 'row', account.roles.length ? account.roles.map((role) => badge(role, 'plain')) : h('span', 'muted', 'None'));

/** @param {Account} [old] */
async function editUser(old) {
  const name = nameInput(), password = input({ type: 'password', required: !old, minlength: 8, autocomplete: 'new-password' }), held = await roleChoices(old?.roles ?? ['reader']);
  return ask({
    title: old ? `Edit ${old.name}` : 'New user', action: 'Save',
    body: [!old && field('Name', name), field('Password', password, old ? 'Leave it empty to keep the present one.' : 'At least 8 characters.'), held.element],
    submit() {
      const user = { roles: held.chosen(), password: password.value || undefined };
      return old ? users.save(old.name, user) : users.create(name.value.trim(), user);
    },
  });
}

/** @param {AbortSignal} signal */
export function usersTab(signal) {
  const edit = async (/** @type {Account | undefined} */ user) => await editUser(user) && list.refresh();
  /** @type {ReturnType<typeof region>} */
  const list = region(signal, users.list, (all) => (all.length ? table(all, [
    ['User', (user) => h('span', 'row', h('b', null, user.name), !user.hasPassword && badge('No password', 'warn'))],
    ['Roles', roleBadges, 'prose'],
    ['Created (UTC)', (user) => stamp(user.created), 'number'],
    ['', (user) => more(user.name, [
      { text: 'Edit…', act: () => edit(user) }, users.removal(user.name, 'They are signed out at once, and their alerts stop working.', list.refresh),
    ]), 'actions'],
  ]) : empty('user', 'No users yet', 'A user signs in with a password, and may do what its roles allow.')));
  return card('Users', list.element, button('New user', () => edit(undefined), { look: 'primary', icon: 'plus' }));
}

/** It resolves once the key has been put away, since on an open server the next request asks for it. @param {string} name @param {string} token */
function showKey(name, token) {
  const shown = input({ readonly: true, value: token, onfocus: () => shown.select() });
  const element = dialog(`The key ${name}`, h('div', 'stack', field('API key', shown, 'Copy it now. It cannot be shown again. Send it as “Authorization: Bearer …”.'),
    h('footer', 'row', button('Done', () => element.close(), { look: 'primary' }))));
  return new Promise((resolve) => element.addEventListener('close', resolve));
}

async function createKey() {
  const name = nameInput('collector'), held = await roleChoices(['ingester']);
  const expires = select('Expires', [['P30D', 'In 30 days'], ['P90D', 'In 90 days'], ['P1Y', 'In a year'], ['', 'Never']], 'P90D');
  let token = '';
  await ask({
    title: 'New API key', action: 'Create', body: [field('Name', name), held.element, field('Expires', expires)],
    submit: async () => ({ token } = await keys.create(name.value.trim(), { roles: held.chosen(), expires: expires.value || undefined })),
  });
  if (token) await showKey(name.value.trim(), token);
}

/** @param {AbortSignal} signal */
export function keysTab(signal) {
  /** @type {ReturnType<typeof region>} */
  const list = region(signal, keys.list, (all) => (all.length ? table(all, [
    ['Key', (key) => h('b', null, key.name)],
    ['Roles', roleBadges, 'prose'],
    ['Expires (UTC)', ({ expires }) => (!expires ? 'Never' : Date.parse(expires) < Date.now() ? badge('Expired', 'bad') : stamp(expires)), 'number'],
    ['Created (UTC)', (key) => stamp(key.created), 'number'],
    ['', (key) => more(key.name, [keys.removal(key.name, 'Whatever uses it is refused at once. This cannot be undone.', list.refresh, 'Revoke')]), 'actions'],
  ]) : empty('access', 'No API keys yet', 'Give each program a key of its own, with the least role that it needs.')));
  return card('API keys', list.element, button('New key', () => createKey().then(list.refresh), { look: 'primary', icon: 'plus' }));
}
