// Who is signed in, and what they may do. The console only hides what would be refused; the server decides.

import { ApiError, credentials, get, tryOnce } from './api.js';

/** @typedef {Record<'read' | 'write' | 'external' | 'admin' | 'monitor' | 'operator', boolean>} Rights */
/** @typedef {{name: string, tenant: string, kind: '' | 'open' | 'token' | 'user' | 'key' | 'oidc', roles: string[], can: Rights}} Identity */

export const defaultTenant = 'default';

/** It is filled in before any page opens, and a change of person loads the console afresh. @type {Identity} */
export const me = { name: '', tenant: '', kind: '', roles: [], can: { read: false, write: false, external: false, admin: false, monitor: false, operator: false } };

export async function identify() {
  try {
    Object.assign(me, await get('api/v1/whoami'));
  } catch (error) {
    if (!credentials.tenant()) throw error;
    credentials.actIn(''); // the tenant may have been deleted
    await identify();
  }
}

/** Whether an operator is acting in a tenant other than its own. */
export const isVisiting = () => me.can.operator && me.tenant !== defaultTenant;

/** Keeps people who share a browser from seeing each other's queries. @param {string} key of something remembered */
export const personal = (key) =>
  (me.tenant === defaultTenant && ['open', 'token'].includes(me.kind) ? key : `${key}.${JSON.stringify([me.tenant, me.kind, me.name])}`);

/** @param {string} login @param {string} password */
const basic = (login, password) => `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(`${login}:${password}`)))}`;

/** @param {string} message @returns {(error: ApiError) => never} */
const refusedAs = (message) => (error) => {
  throw error.status === 401 ? new ApiError(message, 401) : error;
};

/** Keeps a token for this browser tab, if the server takes it. @param {string} token @returns {Promise<Identity>} */
export async function signInWithToken(token) {
  const refusal = 'The server does not accept that token. A password needs a user’s name too.';
  if (!/^[ -~]+$/.test(token)) throw new ApiError(refusal, 401); // no header could carry it
  const who = await tryOnce('GET', 'api/v1/whoami', { as: `Bearer ${token}` }).catch(refusedAs(refusal));
  credentials.keep(token);
  return who;
}

/** The password is exchanged for a token, and not kept. @param {string} login @param {string} password */
export async function signInWithPassword(login, password) {
  const { token } = await tryOnce('POST', 'api/v1/session', { as: basic(login, password) }).catch(refusedAs('That name and password do not match.'));
  return signInWithToken(token);
}

/** The change ends the user's sessions, so this begins another. @param {string} present @param {string} password */
export async function changePassword(present, password) {
  const login = `${me.tenant}/${me.name}`;
  await tryOnce('POST', 'api/v1/password', { as: basic(login, present), body: { password } }).catch(refusedAs('That is not your present password.'));
  await signInWithPassword(login, password);
}

/** The token is forgotten even if the server cannot be told. */
export async function signOut() {
  await tryOnce('DELETE', 'api/v1/session').catch(() => {});
  credentials.forget();
  location.reload();
}

/** For an operator. @param {string} tenant @param {string} address of the page to open there */
export function enterTenant(tenant, address) {
  credentials.actIn(tenant === defaultTenant ? '' : tenant);
  history.pushState(null, '', address);
  location.reload();
}
