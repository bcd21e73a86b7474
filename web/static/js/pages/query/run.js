// Runs a tab's query.

import { ApiError, post } from '../../lib/api.js';
import { select } from '../../lib/query.js';
import { isJson } from '../../lib/tokens.js';
import { nativeResult } from './native.js';
import { notePast } from './workspace.js';

export const maxRows = 100_000;

/** @typedef {{result?: import('../../lib/query.js').Result, json?: unknown, plan?: string[], cut?: boolean, error?: unknown, millis: number}} Outcome */

/** @param {string} text @param {AbortSignal} signal */
async function runNative(text, signal) {
  try {
    JSON.parse(text);
  } catch (error) {
    const { message } = /** @type {Error} */ (error), [, line, column] = /line (\d+) column (\d+)/.exec(message) ?? [];
    throw new ApiError(message, 400, line ? { line: Number(line), column: Number(column) } : undefined);
  }
  const json = await post('druid/v2', text, signal);
  return { json, result: nativeResult(json) };
}

/** @param {string} text @param {AbortSignal} signal */
async function runSql(text, signal) {
  const result = await select({ text }, signal, { sqlOuterLimit: maxRows + 1, sqlStringifyArrays: false });
  if (/\bexplain\b/i.test(text) && result.columns.length === 1 && result.columns[0].name === 'PLAN') return { plan: result.rows.flat() };
  return { result, cut: result.rows.splice(maxRows).length > 0 };
}

/** @param {string} text @param {AbortSignal} signal */
async function explainSql(text, signal) {
  if (isJson(text)) throw new Error('Only SQL can be explained.');
  const [settings] = /^(?:\s*(?:--.*|SET\s[^;]*;))*\s*(?:EXPLAIN\s+(?:ANALYZE\s+)?)?/i.exec(text) ?? [''];
  try {
    return await runSql(`${settings.replace(/EXPLAIN\s+(?:ANALYZE\s+)?$/i, '')} EXPLAIN ANALYZE ${text.slice(settings.length)}`, signal);
  } catch (error) {
    // The added words shift positions, so a mistake is reported as the query itself would report it.
    if (error instanceof ApiError && error.position) await runSql(text, signal);
    throw error;
  }
}

/**
 * Resolves to the outcome, or to nothing if a later run took this one's place.
 * @param {import('./workspace.js').Tab} tab @param {string} text @param {boolean} explain @returns {Promise<Outcome | undefined>}
 */
export function run(tab, text, explain) {
  tab.running?.abort();
  const running = (tab.running = new AbortController()), started = performance.now();
  const finished = (explain ? explainSql : isJson(text) ? runNative : runSql)(text, running.signal)
    .catch((error) => ({ error: running.signal.aborted ? new Error('The query was cancelled.') : error }))
    .then((answer) => {
      if (tab.running !== running) return undefined;
      tab.running = tab.finished = undefined;
      tab.outcome = { ...answer, millis: performance.now() - started };
      notePast({ text, at: Date.now(), millis: tab.outcome.millis, failed: 'error' in answer });
      return tab.outcome;
    });
  return (tab.finished = finished);
}
