// What a rule would do to recent events.

import { post } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { count, number } from '../../lib/format.js';
import { toJson } from '../../lib/json.js';
import { badge } from '../../ui/controls.js';
import { notice } from '../../ui/states.js';

/** @typedef {Record<string, unknown> | null | undefined} Event */
/** @typedef {{table: string, before: Event, after: Event, error?: string}} Example */

/** The fields that differ, each as it was and as it would be. @param {Event} before @param {Event} after */
const differences = (before, after) => [...new Set(Object.keys({ ...before, ...after }))].flatMap((name) => {
  const [was, is] = [before, after].map((event) => toJson(event?.[name] ?? undefined));
  return was === is ? [] : [h('dt', null, name), h('dd', null, was && h('del', null, was), was && is && ' → ', is && h('ins', null, is))];
});

/** @param {Example} example */
const showExample = ({ table, before, after, error }) => h('div', 'example',
  h('div', 'row', error ? badge('Fails', 'bad') : !after ? badge('Dropped', 'warn') : badge(before ? 'Changed' : 'Written', 'good'), h('small', null, table), error),
  h('dl', 'record', differences(before, after)));

/** @param {string} statement */
export async function dryRun(statement) {
  const { examined, matched, failed, examples } = await post('api/v1/rules/dry-run', { statement });
  if (!examined) return notice('warn', 'There is no recent event to try it on.');
  return [
    notice(failed || !matched ? 'warn' : 'good', `It matches ${number(matched)} of ${count(examined, 'recent event')}${failed ? `, and fails on ${number(failed)}` : ''}. Nothing was changed.`),
    examples.length > 0 && h('div', { class: 'form-preview examples', tabindex: 0 }, examples.map(showExample)),
  ];
}
