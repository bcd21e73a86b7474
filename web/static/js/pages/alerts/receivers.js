// Where notices go.

import { post } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { ago, number } from '../../lib/format.js';
import { me } from '../../lib/session.js';
import { badge, button, card, field, input, nameInput, select, toast } from '../../ui/controls.js';
import { ask } from '../../ui/dialog.js';
import { more } from '../../ui/popover.js';
import { pairsField } from '../../ui/rows.js';
import { empty, region } from '../../ui/states.js';
import { table } from '../../ui/table.js';
import { receivers } from './store.js';

/** @typedef {import('./store.js').Receiver} Receiver */

/** @type {Record<string, string>} */
const types = { webhook: 'Webhook', alertmanager: 'Alertmanager' };

/** @param {Receiver} [old] */
function editReceiver(old) {
  const name = nameInput('ops'), type = select('Type', Object.entries(types), old?.type ?? 'webhook'), url = input({ type: 'url', required: true, placeholder: 'https://' });
  const headers = pairsField('Headers', 'header', {}, 'Such as Authorization.');
  return ask({
    title: old ? `Replace ${old.name}` : 'New receiver', action: 'Save',
    body: [!old && field('Name', name), field('Type', type), field('URL', url, 'The URL and headers may hold secrets, so they are never shown again.'), headers.element],
    submit() {
      const receiver = { type: type.value, url: url.value, headers: headers.read() };
      return old ? receivers.save(old.name, receiver) : receivers.create(name.value.trim(), receiver);
    },
  });
}

/** @param {Receiver} one */
const delivery = ({ error, deliveredAt }) => (error ? [badge('Failing', 'bad'), h('small', 'under', error)]
  : deliveredAt ? badge(`Delivered ${ago(deliveredAt)}`, 'good') : h('span', 'muted', '–'));

/** @param {AbortSignal} signal */
export function receiversTab(signal) {
  const edit = (/** @type {Receiver | undefined} */ one) => editReceiver(one).then(list.refresh);
  /** @type {ReturnType<typeof region>} */
  const list = region(signal, receivers.list, (all) => (all.length ? table(all, [
    ['Receiver', (one) => h('b', null, one.name)],
    ['Type', (one) => types[one.type]],
    ['Host', (one) => one.host],
    ['Last notice', delivery, 'prose'],
    ['Waiting', (one) => number(one.waiting), 'number'],
    ['Given up', (one) => number(one.dropped), 'number'],
    ['', (one) => more(one.name, [
      me.can.external && { text: 'Send a test', act: () => post(`${receivers.pathOf(one.name)}/test`).then(() => toast(`${one.name} took the test`)) },
      me.can.external && { text: 'Replace…', act: () => edit(one) },
      receivers.removal(one.name, 'Notices that wait for it are not sent.', list.refresh),
    ]), 'actions'],
  ]) : empty('globe', 'No receivers yet', 'A receiver is a webhook or an Alertmanager, which is told when an incident opens and closes.')), 5000);
  return card('Receivers', list.element, me.can.external && button('New receiver', () => edit(undefined), { look: 'primary', icon: 'plus' }));
}
