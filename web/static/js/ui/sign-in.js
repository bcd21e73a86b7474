import { signIn } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { field, input } from './controls.js';
import { ask } from './dialog.js';

/** @type {Promise<unknown> | undefined} */
let asking;

/** Asks for a token once, however many requests are waiting for it. */
export function askToSignIn() {
  const token = input({ type: 'password', required: true, autocomplete: 'current-password' });
  asking ??= ask({
    title: 'Sign in to Ogham', action: 'Sign in', required: true,
    body: [h('p', 'muted', 'This server needs a token. It is kept until you close this tab.'), field('Token', token)],
    submit: () => signIn(token.value.trim()),
  }).finally(() => {
    asking = undefined;
    dispatchEvent(new Event('signin'));
  });
  return asking;
}
