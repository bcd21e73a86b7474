// Signing in through an OpenID Connect provider, by authorization code with PKCE.

import { tryOnce } from './api.js';
import { signInWithToken } from './session.js';

const attemptKey = 'ogham.oidc';

/** @param {Uint8Array} bytes */
const base64Url = (bytes) => btoa(String.fromCharCode(...bytes)).replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');

const secret = () => base64Url(crypto.getRandomValues(new Uint8Array(32)));
const redirectUri = () => location.origin + location.pathname;

/** @param {{authorizationEndpoint: string, clientId: string}} provider */
export async function leaveForProvider({ authorizationEndpoint, clientId }) {
  if (!isSecureContext) throw new Error('Single sign-on needs the console to be served over HTTPS.');
  const state = secret(), verifier = secret(), address = new URL(authorizationEndpoint);
  const challenge = base64Url(new Uint8Array(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(verifier))));
  const asked = {
    response_type: 'code', scope: 'openid email', client_id: clientId, redirect_uri: redirectUri(), state, code_challenge: challenge, code_challenge_method: 'S256',
  };
  for (const [name, value] of Object.entries(asked)) address.searchParams.set(name, value);
  sessionStorage.setItem(attemptKey, JSON.stringify({ state, verifier, page: location.hash }));
  location.assign(address);
}

/** Signs in with the code in the address, if this tab asked for it, and goes back to the page that was open. */
export async function returnFromProvider() {
  const reply = new URLSearchParams(location.search), attempt = JSON.parse(sessionStorage.getItem(attemptKey) ?? '{}');
  sessionStorage.removeItem(attemptKey);
  history.replaceState(null, '', location.pathname + (attempt.page ?? ''));
  if (reply.get('state') !== attempt.state) throw new Error('That sign-in was not begun in this tab.');
  if (reply.has('error')) throw new Error(`The provider refused: ${reply.get('error_description') ?? reply.get('error')}`);
  const { token } = await tryOnce('POST', 'api/v1/sign-in', { body: { code: reply.get('code'), verifier: attempt.verifier, redirectUri: redirectUri() } });
  await signInWithToken(token);
}
