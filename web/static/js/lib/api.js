// The only module that talks to the server. Paths are relative, so the console also works behind a proxy's prefix.

import { parseJson, toJson } from './json.js';

const tokenKey = 'ogham.token';

export class ApiError extends Error {
  /** @param {string} message @param {number} [status] @param {{line: number, column: number}} [position] in the query's text */
  constructor(message, status = 0, position = undefined) {
    super(message);
    this.status = status;
    this.position = position;
  }
}

/** Fills in a path, escaping each value. @param {TemplateStringsArray} parts @param {...string} values */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export const isSignedIn = () => sessionStorage.getItem(tokenKey) !== null;
export const signOut = () => sessionStorage.removeItem(tokenKey);

/** Keeps a token for this browser tab, if the server takes it. @param {string} token */
export async function signIn(token) {
  const reply = await fetch('status', { credentials: 'omit', headers: { Authorization: `Bearer ${token}` } });
  if (reply.status === 401) throw new ApiError('The server does not accept that token.', 401);
  sessionStorage.setItem(tokenKey, token);
}

/** @returns {Record<string, string>} */
const authorization = () => (isSignedIn() ? { Authorization: `Bearer ${sessionStorage.getItem(tokenKey)}` } : {});

const unreachable = () => new ApiError('The connection to the server failed. Check that it is running.');

/** @param {number} status @param {string} text */
function failure(status, text) {
  try {
    const { errorMessage, error, context } = JSON.parse(text);
    return new ApiError(errorMessage ?? error, status, context?.line && { line: Number(context.line), column: Number(context.column) });
  } catch {
    return new ApiError(`The server answered with status ${status}.`, status);
  }
}

/**
 * Sends a request and returns the reply's text. If the server wants credentials, it asks for them and tries again.
 * @param {string} method @param {string} address @param {unknown} body JSON text, or a value to send as JSON @param {AbortSignal} [signal]
 * @returns {Promise<string>}
 */
async function send(method, address, body, signal) {
  let reply, text;
  try {
    reply = await fetch(address, {
      method, signal,
      credentials: 'omit', // or the browser would put up its own password box
      headers: { 'Content-Type': 'application/json', ...authorization() },
      body: typeof body === 'string' || body === undefined ? body : toJson(body),
    });
    text = await reply.text();
  } catch (error) {
    throw signal?.aborted ? error : unreachable();
  }
  if (reply.status === 401) {
    await (await import('../ui/sign-in.js')).askToSignIn();
    return send(method, address, body, signal);
  }
  if (!reply.ok) throw failure(reply.status, text);
  return text;
}

/** @param {string} text */
const parsed = (text) => (text ? parseJson(text) : null);

/** @param {string} address @param {AbortSignal} [signal] */
export const getText = (address, signal) => send('GET', address, undefined, signal);

/** @param {string} address @param {AbortSignal} [signal] */
export const get = (address, signal) => getText(address, signal).then(parsed);

/** @param {string} address @param {unknown} [body] @param {AbortSignal} [signal] */
export const post = (address, body, signal) => send('POST', address, body, signal).then(parsed);

/** @param {string} address */
export const remove = (address) => send('DELETE', address, undefined).then(parsed);

/**
 * Posts files. Unlike fetch, XMLHttpRequest says how much has been sent.
 * @param {string} address @param {File[]} files @param {(fraction: number) => void} onProgress @param {AbortSignal} signal
 * @returns {Promise<any>}
 */
export function upload(address, files, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest(), form = new FormData();
    for (const file of files) form.append('file', file);
    request.open('POST', address);
    for (const [name, value] of Object.entries(authorization())) request.setRequestHeader(name, value);
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onload = () => (request.status === 200 ? resolve(parsed(request.responseText)) : reject(failure(request.status, request.responseText)));
    request.onerror = () => reject(unreachable());
    request.onabort = () => reject(signal.reason);
    signal.addEventListener('abort', () => request.abort());
    request.send(form);
  });
}
