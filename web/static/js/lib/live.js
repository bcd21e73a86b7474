// Standing queries: any number on one connection, which is made again whenever it breaks.

import { errorOf, events } from './api.js';
import { columnsOf } from './query.js';

/** @typedef {import('./query.js').Result} Result */
/**
 * @typedef {object} Listener
 * @property {(place: number, result: Result) => void} answer A row that has not changed is the same array as before.
 * @property {(place: number, error: Error) => void} ended The query is not asked for again.
 * @property {(error?: Error) => void} lost No answer is current until the next comes. There is no error if the tab was only hidden.
 */

/** The server sends a heartbeat every 10 seconds. */
const maxSilenceMillis = 30_000, firstRetryMillis = 1000, lastRetryMillis = 15_000;

/** Applies a snapshot or an update to rows by key. @param {Map<number, any[]>} kept @param {{keys?: number[], rows?: any[][], remove?: number[], order?: number[]}} change */
export function applied(kept, { keys = [], rows = [], remove = [], order }) {
  for (const key of remove) kept.delete(key);
  keys.forEach((key, i) => kept.set(key, rows[i]));
  return order ? new Map(order.map((key) => [key, kept.get(key) ?? []])) : kept;
}

/** Follows one connection until it fails, or every query has ended. @param {object[]} queries @param {AbortSignal} signal @param {Listener} listener */
async function listen(queries, signal, { answer, ended }) {
  const silence = new AbortController(), watch = () => setTimeout(() => silence.abort(new Error('The server has gone silent.')), maxSilenceMillis);
  /** @type {{columns: Result['columns'], rows: Map<number, any[]>}[]} */
  const kept = [];
  let timer = watch(), open = queries.length;
  try {
    for await (const { kind, data } of events('api/v1/live', { queries }, AbortSignal.any([signal, silence.signal]))) {
      clearTimeout(timer);
      timer = watch();
      if (signal.aborted) return;
      if (kind === 'end') {
        if (data.retry || data.query === undefined) throw errorOf(data.error);
        ended(data.query, errorOf(data.error));
        if (!--open) return;
      }
      if (kind === 'snapshot') kept[data.query] = { columns: columnsOf(data), rows: new Map() };
      if (kind !== 'snapshot' && kind !== 'update') continue;
      const one = kept[data.query];
      one.rows = applied(one.rows, data);
      answer(data.query, { columns: one.columns, rows: [...one.rows.values()] });
    }
    throw new Error('The server closed the connection.');
  } finally {
    clearTimeout(timer);
  }
}

/**
 * Keeps queries answered until the signal ends. A hidden tab lets go of its connection, since a browser has only six for a server.
 * @param {{text: string}[]} queries @param {AbortSignal} signal @param {Listener} listener @param {Record<string, unknown>} [context]
 */
export function follow(queries, signal, listener, context) {
  let places = queries.map((_, place) => place), connection = new AbortController(), timer = 0, delay = firstRetryMillis;

  function connect() {
    clearTimeout(timer);
    connection.abort();
    if (signal.aborted || !places.length) return;
    if (document.hidden) return listener.lost();
    const asked = places, wanted = AbortSignal.any([signal, (connection = new AbortController()).signal]), began = Date.now();
    listen(asked.map((place) => ({ query: queries[place].text, context })), wanted, {
      ...listener,
      answer: (i, result) => listener.answer(asked[i], result),
      ended(i, error) {
        places = places.filter((place) => place !== asked[i]);
        listener.ended(asked[i], error);
      },
    }).catch((error) => {
      if (wanted.aborted) return;
      listener.lost(error);
      if (Date.now() - began > lastRetryMillis) delay = firstRetryMillis;
      timer = setTimeout(connect, delay);
      delay = Math.min(2 * delay, lastRetryMillis);
    });
  }

  document.addEventListener('visibilitychange', connect, { signal });
  connect();
}
