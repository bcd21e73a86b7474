// Runs a tab's query.

import { ApiError, post } from '../../lib/api.js';
import { commandStarts } from '../../lib/dialects.js';
import { select, selectProgressively } from '../../lib/query.js';
import { isJson, tokenize, verbOf } from '../../lib/tokens.js';
import { nativeResult } from './native.js';
import { notePast } from './workspace.js';

export const maxRows = 100_000;

/** @typedef {import('../../lib/dialects.js').Dialect} Dialect */
/** @typedef {import('../../lib/query.js').Progress & {isSeries: boolean}} Interim */
/** @typedef {{result?: import('../../lib/query.js').Result, isSeries?: boolean, json?: unknown, plan?: string[], cut?: boolean, error?: unknown, millis: number}} Outcome */

/** Its event `change` says that a tab's query has got further, or has ended. A query outlives the page that started it. */
export const runs = new EventTarget();

/** Whether a statement answers with rows that it reads, and does nothing else. @param {string} text @param {Dialect} dialect */
export const isQuery = (text, dialect) => ![...commandStarts, 'INSERT', 'REPLACE', 'EXPLAIN'].includes(verbOf(tokenize(text, dialect)));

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

/** @param {string} text @param {AbortSignal} signal @param {Dialect} dialect @param {(interim: Interim) => void} [report] */
async function runSql(text, signal, dialect, report) {
  const reads = isQuery(text, dialect), context = { dialect, sqlStringifyArrays: false, ...reads && { sqlOuterLimit: maxRows + 1 } };
  const isSeries = dialect === 'nrql' && tokenize(text, dialect).some((token) => token.text.toUpperCase() === 'TIMESERIES');
  const result = await (report && reads
    ? selectProgressively({ text }, signal, context, (progress) => report({ ...progress, isSeries })) : select({ text }, signal, context));
  if (/\bexplain\b/i.test(text) && result.columns.length === 1 && result.columns[0].name === 'PLAN') return { plan: result.rows.flat() };
  return { result, isSeries, cut: result.rows.splice(maxRows).length > 0 };
}

/** @param {string} text @param {AbortSignal} signal @param {Dialect} dialect */
async function explainSql(text, signal, dialect) {
  if (isJson(text)) throw new Error('Only SQL can be explained.');
  const [settings] = /^(?:\s*(?:--.*|SET\s[^;]*;))*\s*(?:EXPLAIN\s+(?:ANALYZE\s+)?)?/i.exec(text) ?? [''];
  const statement = text.slice(settings.length), verb = isQuery(statement, dialect) ? 'EXPLAIN ANALYZE' : 'EXPLAIN'; // analysing runs it
  try {
    return await runSql(`${settings.replace(/EXPLAIN\s+(?:ANALYZE\s+)?$/i, '')} ${verb} ${statement}`, signal, dialect);
  } catch (error) {
    // The added words shift positions, so a mistake is reported as the query itself would report it.
    if (error instanceof ApiError && error.position && isQuery(text, dialect)) await runSql(text, signal, dialect);
    throw error;
  }
}

/**
 * Resolves to the outcome, or to nothing if a later run took this one's place.
 * @param {import('./workspace.js').Tab} tab @param {string} text @param {boolean} explain @returns {Promise<Outcome | undefined>}
 */
export async function run(tab, text, explain) {
  tab.running?.abort();
  const running = (tab.running = new AbortController()), started = performance.now(), { dialect } = tab;
  /** @param {Interim} [interim] */
  function report(interim) {
    if (tab.running !== running) return;
    tab.interim = interim;
    runs.dispatchEvent(new CustomEvent('change', { detail: tab }));
  }

  report();
  const answer = await (explain ? explainSql : isJson(text) ? runNative : runSql)(text, running.signal, dialect, report)
    .catch((error) => ({ error: running.signal.aborted ? new Error('The query was cancelled.') : error }));
  if (tab.running !== running) return undefined;
  tab.running = tab.interim = undefined;
  tab.outcome = { ...answer, millis: performance.now() - started };
  notePast({ text, dialect, at: Date.now(), millis: tab.outcome.millis, failed: 'error' in answer });
  runs.dispatchEvent(new CustomEvent('change', { detail: tab }));
  return tab.outcome;
}
