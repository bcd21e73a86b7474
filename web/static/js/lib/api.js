// The only module that talks to the server. Paths are relative, so the console also works behind a proxy's prefix.

import { parseJson, toJson } from './json.js';

const tokenKey = 'ogham.token', tenantKey = 'ogham.tenant';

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

/** What this browser tab sends with each request: a token, and the tenant that an operator has chosen to act in. */
export const credentials = {
  /** @param {string} token */
  keep(token) {
    sessionStorage.setItem(tokenKey, token);
    credentials.actIn('');
  },
  forget() {
    sessionStorage.removeItem(tokenKey);
    credentials.actIn('');
  },
  /** @param {string} tenant or '' for one's own */
  actIn: (tenant) => sessionStorage.setItem(tenantKey, tenant),
  tenant: () => sessionStorage.getItem(tenantKey) ?? '',
};

/** @returns {Record<string, string>} */
function authorization() {
  const token = sessionStorage.getItem(tokenKey), tenant = credentials.tenant();
  return { ...token && { Authorization: `Bearer ${token}` }, ...tenant && { 'Ogham-Tenant': tenant } };
}

const unreachable = () => new ApiError('The connection to the server failed. Check that it is running.');

/** The error that a reply or an event describes. @param {any} body @param {number} [status] */
export const errorOf = ({ errorMessage, error, context }, status) =>
  new ApiError(errorMessage ?? error, status, context?.line && { line: Number(context.line), column: Number(context.column) });

/** @param {number} status @param {string} text */
function failure(status, text) {
  try {
    return errorOf(JSON.parse(text), status);
  } catch {
    return new ApiError(`The server answered with status ${status}.`, status);
  }
}

/** @template T @param {Promise<T>} transfer @param {AbortSignal} [signal] */
const connected = (transfer, signal) => transfer.catch((error) => {
  throw signal?.aborted ? error : unreachable();
});

/**
 * Sends a request, and returns the reply if it is a success.
 * @param {string} method @param {string} address @param {unknown} body JSON text, or a value to send as JSON
 * @param {Record<string, string>} headers @param {AbortSignal} [signal]
 */
async function request(method, address, body, headers, signal) {
  const reply = await connected(fetch(address, {
    method, signal,
    credentials: 'omit', // or the browser would put up its own password box
    headers: { 'Content-Type': 'application/json', ...headers },
    body: typeof body === 'string' || body === undefined ? body : toJson(body),
  }), signal);
  if (!reply.ok) throw failure(reply.status, await connected(reply.text(), signal));
  return reply;
}

/**
 * A request as whoever is signed in. If the server wants credentials, it asks for them and tries again.
 * @param {string} method @param {string} address @param {unknown} body @param {AbortSignal} [signal] @returns {Promise<Response>}
 */
function signedRequest(method, address, body, signal) {
  const sent = authorization();
  return request(method, address, body, sent, signal).catch(async (error) => {
    if (error.status !== 401) throw error;
    const { askToSignIn } = await import('../ui/sign-in.js');
    // A refusal can arrive after the sign-in that an earlier one prompted.
    if (authorization().Authorization === sent.Authorization) await askToSignIn();
    return signedRequest(method, address, body, signal);
  });
}

/** @param {string} method @param {string} address @param {unknown} body @param {AbortSignal} [signal] */
const send = async (method, address, body, signal) => connected((await signedRequest(method, address, body, signal)).text(), signal);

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
 * For signing in and out: a refusal is an error, and nobody is asked for credentials.
 * @param {string} method @param {string} address @param {{body?: unknown, as?: string}} [options] As is an Authorization header, in place of the tab's.
 */
export const tryOnce = async (method, address, { body, as } = {}) =>
  parsed(await (await request(method, address, body, as ? { Authorization: as } : authorization())).text());

/**
 * Posts a request, and yields the server-sent events of its reply. Ogham writes each event's data as one line of JSON.
 * @param {string} address @param {unknown} body @param {AbortSignal} signal @returns {AsyncGenerator<{kind: string, data: any}>}
 */
export async function* events(address, body, signal) {
  const reply = await signedRequest('POST', address, body, signal);
  const reader = /** @type {ReadableStream} */ (reply.body).pipeThrough(new TextDecoderStream()).getReader();
  let kind = '', unfinished = '';
  try {
    for (let chunk; !(chunk = await connected(reader.read(), signal)).done;) {
      const lines = chunk.value.split('\n');
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? '';
      for (const line of lines) {
        if (line.startsWith('event: ')) kind = line.slice('event: '.length);
        if (line.startsWith('data: ')) yield { kind, data: parseJson(line.slice('data: '.length)) };
      }
    }
  } finally {
    reader.cancel().catch(() => {}); // a broken stream has thrown already
  }
}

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
