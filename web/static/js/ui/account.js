// Who is signed in, behind the button at the foot of the sidebar.

import { h } from '../lib/dom.js';
import { href } from '../lib/location.js';
import { changePassword, defaultTenant, enterTenant, isVisiting, me, signOut } from '../lib/session.js';
import { field, input, toast } from './controls.js';
import { ask } from './dialog.js';
import { menuItems, popover } from './popover.js';

/** @type {Record<string, string>} */
const kinds = { token: 'Admin token', user: 'Password', key: 'API key', oidc: 'Single sign-on' };

async function askForPassword() {
  const present = input({ type: 'password', required: true, autocomplete: 'current-password' });
  const wanted = input({ type: 'password', required: true, minlength: 8, autocomplete: 'new-password' });
  const changed = await ask({
    title: 'Change your password', action: 'Change password', submit: () => changePassword(present.value, wanted.value),
    body: [field('Present password', present), field('New password', wanted, 'At least 8 characters. You will be signed out everywhere else.')],
  });
  if (changed) toast('Password changed');
}

/** @param {HTMLElement} anchor */
export const showAccount = (anchor) => popover(anchor, (close) => [
  h('dl', 'record account', [
    ['Name', me.name], ['Signed in by', kinds[me.kind]], ['Tenant', me.tenant], ['Roles', me.roles.join(', ')],
    ['Rights', Object.entries(me.can).flatMap(([right, held]) => (held ? right : [])).join(', ') || 'none'],
  ].map(([name, value]) => value && [h('dt', null, name), h('dd', null, value)])),
  menuItems([
    isVisiting() && { text: `Leave ${me.tenant}`, act: () => enterTenant(defaultTenant, href('cluster', '', { tab: 'tenants' })) },
    me.kind === 'user' && !isVisiting() && { text: 'Change password…', act: askForPassword },
    { text: 'Sign out', act: signOut },
  ], close),
]);
