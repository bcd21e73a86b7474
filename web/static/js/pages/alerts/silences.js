// Silences hold notices back for a while. Incidents are still recorded.

import { h } from '../../lib/dom.js';
import { words } from '../../lib/format.js';
import { me } from '../../lib/session.js';
import { fromInput, hour, stamp, toInput } from '../../lib/time.js';
import { badge, button, card, field, input, select } from '../../ui/controls.js';
import { ask } from '../../ui/dialog.js';
import { more } from '../../ui/popover.js';
import { rowsField } from '../../ui/rows.js';
import { empty, region } from '../../ui/states.js';
import { table } from '../../ui/table.js';
import { silences } from './store.js';

/** @typedef {import('./store.js').Matcher} Matcher */
/** @typedef {import('./store.js').Silence} Silence */

/** @type {Record<string, string>} */
const tests = { '=': 'is', '!=': 'is not', '=~': 'matches', '!~': 'does not match' };

/** @param {Matcher} matcher */
function editMatcher(matcher) {
  const label = input({ required: true, value: matcher.label, 'aria-label': 'Label or facet' }), value = input({ value: matcher.value, 'aria-label': 'Value' });
  const op = select('Test', Object.entries(tests), matcher.op ?? '=');
  return { controls: [label, op, value], read: () => ({ label: label.value.trim(), op: op.value, value: value.value }) };
}

/** @param {Partial<Silence>} old */
function editSilence(old) {
  const matchers = rowsField('Silence what has all of these', 'matcher', old.matchers ?? [{ label: 'alertname' }], { label: '' }, editMatcher, 'alertname is the name of an alert or a service level.');
  const [from, until] = [Date.parse(old.startsAt ?? '') || Date.now(), Date.parse(old.endsAt ?? '') || Date.now() + 2 * hour]
    .map((time) => input({ type: 'datetime-local', step: 1, required: true, value: toInput(time) }));
  const comment = input({ value: old.comment }), offered = from.value, iso = (/** @type {HTMLInputElement} */ time) => new Date(fromInput(time.value)).toISOString();
  return ask({
    title: old.name ? 'Edit silence' : 'New silence', action: 'Silence', wide: true,
    body: [matchers.element, h('div', 'fields', field('From (UTC)', from), field('Until', until)), field('Why (optional)', comment)],
    submit: () => silences.save(old.name ?? `silence-${Date.now().toString(36)}`, {
      matchers: matchers.read(), comment: comment.value.trim(), endsAt: iso(until),
      startsAt: from.value === offered ? old.startsAt : iso(from), // "now" is the server's to say
    }),
  });
}

/** @param {string} alert @param {import('./store.js').Facets} [facets] */
export const silence = (alert, facets = {}) =>
  editSilence({ matchers: [['alertname', alert], ...Object.entries(facets)].map(([label, value]) => ({ label, value: value ?? '' })) });

/** @param {AbortSignal} signal */
export function silencesTab(signal) {
  const edit = (/** @type {Partial<Silence>} */ one) => editSilence(one).then(list.refresh);
  /** @type {ReturnType<typeof region>} */
  const list = region(signal, silences.list, (all) => (all.length ? table(all.toSorted((a, b) => Date.parse(b.endsAt) - Date.parse(a.endsAt)), [
    ['Silences', (one) => [h('b', null, one.matchers.map(({ label, op = '=', value }) => `${label} ${tests[op]} ${value || '(empty)'}`).join(', ')), h('small', 'under', one.comment)], 'prose'],
    ['State', (one) => badge(words(one.state), one.state === 'active' ? 'warn' : 'plain')],
    ['By', (one) => one.owner],
    ['From (UTC)', (one) => stamp(one.startsAt), 'number'],
    ['Until', (one) => stamp(one.endsAt), 'number'],
    ['', (one) => me.can.write && more(one.name, [
      { text: 'Edit…', act: () => edit(one) }, silences.removal(one.name, 'Whatever it holds back, and is still firing, is sent.', list.refresh),
    ]), 'actions'],
  ]) : empty('pause', 'No silences', 'A silence holds notices back for a while, as during planned work. Incidents are still recorded.')), 10_000);
  return card('Silences', list.element, me.can.write && button('New silence', () => edit({}), { look: 'primary', icon: 'plus' }));
}
