// The parts of a form that an alert and a service level share.

import { fill, h } from '../../lib/dom.js';
import { duration } from '../../lib/format.js';
import { button, choices, field, input, nameInput, select } from '../../ui/controls.js';
import { ask } from '../../ui/dialog.js';
import { pairsField } from '../../ui/rows.js';
import { failed } from '../../ui/states.js';
import { receivers } from './store.js';

/** @typedef {import('../../lib/dom.js').Children} Children */

/** A choice among usual lengths of time, and the one that is set. @param {string} title @param {number[]} usual @param {number} chosen in seconds */
export const secondsSelect = (title, usual, chosen) => select(title, [...new Set([...usual, chosen])].sort((a, b) => a - b)
  .map((seconds) => [String(seconds), seconds ? duration(seconds * 1000) : 'At once']), String(chosen));

/**
 * It resolves to the name that was saved, or to '' if none was.
 * @template {import('./store.js').Watch} T
 * @param {import('../../ui/collection.js').Collection<T>} collection
 * @param {Partial<T>} old without a name, a new one's first values
 * @param {{body: HTMLElement[], read: () => Partial<T>, preview: (definition: object) => Promise<Children>}} own
 */
export async function editWatch(collection, old, own) {
  const name = nameInput(), description = input({ value: old.description }), previewed = h('div', 'form-preview');
  const known = (await receivers.list()).map((receiver) => receiver.name), notified = choices('Notify', known, old.receivers ?? []);
  const labels = pairsField('Labels', 'label', old.labels ?? {}, 'They go with each notice, and silences can match them.');
  const read = () => ({
    ...old, ...own.read(), description: description.value.trim(), receivers: notified.chosen(), labels: labels.read(), status: undefined,
  });
  const preview = button('Preview', async () => fill(previewed, await own.preview(read()).catch((error) => failed(error))), { icon: 'play' });

  if (!known.length) notified.element.append(h('small', null, 'There is no receiver yet, so incidents show only here. An administrator adds one under Alerts, Receivers.'));
  const saved = await ask({
    title: old.name ? `Edit ${old.name}` : `New ${collection.noun}`, action: 'Save', wide: true,
    body: [
      h('div', 'fields', !old.name && field('Name', name), field('Description (optional)', description)),
      own.body, h('div', null, preview), previewed, notified.element, labels.element,
    ],
    submit: () => (old.name ? collection.save(old.name, read()) : collection.create(name.value.trim(), read())),
  });
  return saved ? old.name ?? name.value.trim() : '';
}
