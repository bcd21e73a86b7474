import { tryOnce } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { leaveForProvider } from '../lib/oidc.js';
import { me, signInWithPassword, signInWithToken } from '../lib/session.js';
import { button, field, input } from './controls.js';
import { ask } from './dialog.js';
import { failed } from './states.js';

/** @type {Promise<unknown> | undefined} */
let asking;

function reason() {
  if (me.kind === 'open') return 'This server now asks for credentials. Its admin token is in the file admin-token in its data folder.';
  return me.kind ? 'You have been signed out. Sign in to go on where you were.' : 'You stay signed in until you close this tab.';
}

async function showForm() {
  const { oidc } = await tryOnce('GET', 'api/v1/sign-in'), problem = h('div');
  const user = input({ autocomplete: 'username' }), secret = input({ type: 'password', required: true, autocomplete: 'current-password' });
  return ask({
    title: 'Sign in to Ogham', action: 'Sign in', required: true,
    body: [
      h('p', 'muted', reason()),
      oidc && [button('Use single sign-on', () => leaveForProvider(oidc).catch((error) => fill(problem, failed(error))), { icon: 'access' }), problem],
      field('User', user, 'Such as ann, or shop/ann in the tenant “shop”. Leave it empty for a token or an API key.'), field('Password or token', secret),
    ],
    async submit() {
      const login = user.value.trim(), who = await (login ? signInWithPassword(login, secret.value) : signInWithToken(secret.value.trim()));
      // What is on the screen, and the requests that wait, are somebody else's.
      if (me.kind && (who.kind !== me.kind || who.name !== me.name || who.tenant !== me.tenant)) await new Promise(() => location.reload());
    },
  });
}

/** Asks once, however many requests are waiting. */
export const askToSignIn = () => (asking ??= showForm().finally(() => (asking = undefined)));
