import { get, path, post, remove } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { parseJson, toJson } from '../lib/json.js';
import { href } from '../lib/location.js';
import { coordinator } from '../lib/paths.js';
import { firstRowsSql } from '../lib/schema.js';
import { me } from '../lib/session.js';
import { badge, button, field, input, linkButton, pageHeader, select } from '../ui/controls.js';
import { ask, confirm } from '../ui/dialog.js';
import { editor } from '../ui/editor.js';
import { more } from '../ui/popover.js';
import { empty, region } from '../ui/states.js';
import { table } from '../ui/table.js';

/** @typedef {{tier: string, name: string, version: string, factory: any, status: {entries?: number, error?: string}}} Lookup */

const config = `${coordinator}/lookups/config`;

/** @type {Record<string, object>} */
const examples = {
  'Typed here': { type: 'map', map: { IE: 'Ireland', FR: 'France' } },
  'A file': {
    type: 'cachedNamespace',
    extractionNamespace: { type: 'uri', uri: 's3://bucket/countries.csv', namespaceParseSpec: { format: 'csv', columns: ['code', 'name'] }, pollPeriod: 'PT1H' },
  },
  'A database': {
    type: 'cachedNamespace',
    extractionNamespace: {
      type: 'jdbc', connectorConfig: { connectURI: 'jdbc:postgresql://host:5432/database', user: '', password: '' },
      table: 'countries', keyColumn: 'code', valueColumn: 'name', pollPeriod: 'PT1H',
    },
  },
};

/** @param {AbortSignal} signal @returns {Promise<Lookup[]>} */
async function listLookups(signal) {
  const [tiers, statuses] = await Promise.all([get(`${config}/all`, signal), get(`${coordinator}/lookups/status`, signal)]);
  return Object.entries(tiers).flatMap(([tier, named]) => Object.entries(named).map(([name, spec]) =>
    ({ tier, name, version: spec.version, factory: spec.lookupExtractorFactory, status: statuses[tier]?.[name] ?? {} })));
}

/** A changed lookup needs a version that sorts later. @param {string} [old] */
const nextVersion = (old = '') => (new Date().toISOString() > old ? new Date().toISOString() : `${old}.1`);

/** @param {Lookup} lookup */
const sourceOf = ({ factory: { map, extractionNamespace: from, kafkaTopic } }) => (map ? 'Typed here' : from?.uri ?? from?.uriPrefix ?? from?.table ?? kafkaTopic);

/** @param {import('../lib/location.js').Visit} visit */
export default function lookups({ root, signal }) {
  /** @param {Lookup} [old] */
  function edit(old) {
    const name = input({ required: true, value: old?.name }), kinds = Object.keys(examples);
    const spec = editor({ title: 'Definition', text: toJson(old?.factory ?? examples[kinds[0]], 2) });
    const kind = select('Entries', kinds.map((one) => [one, one]), kinds[0], (one) => spec.setText(toJson(examples[one], 2)));
    return ask({
      title: old ? `Edit ${old.name}` : 'New lookup', action: 'Save', wide: true, body: [!old && h('div', 'fields', field('Name', name), field('Entries', kind)), spec.element],
      async submit() {
        const named = name.value.trim();
        if (!old && (await listLookups(signal)).some((one) => one.name === named)) throw new Error(`There is already a lookup “${named}”.`);
        await post(config + path`/${old?.tier ?? '__default'}/${named}`, { version: nextVersion(old?.version), lookupExtractorFactory: parseJson(spec.text()) });
        await list.refresh();
      },
    });
  }

  /** @param {Lookup} lookup */
  const erase = ({ tier, name }) => confirm(`Delete “${name}”?`, 'Queries that use it will fail. This cannot be undone.', 'Delete lookup',
    () => remove(config + path`/${tier}/${name}`).then(list.refresh));
  const create = () => me.can.admin && button('New lookup', () => edit(), { look: 'primary', icon: 'plus' });

  /** @type {ReturnType<typeof region>} */
  const list = region(signal, listLookups, (all) => (all.length ? h('div', 'card', table(all, [
    ['Lookup', (lookup) => h('b', null, lookup.name)],
    ['Source', (lookup) => h('span', 'clip', sourceOf(lookup))],
    ['State', ({ status }) => (status.error ? [badge('Out of date', 'warn'), ' ', h('small', null, status.error)] : badge('Loaded', 'good')), 'prose'],
    ['Size', ({ status, factory }) => count(status.entries ?? Object.keys(factory.map ?? {}).length, 'entry'), 'number'],
    ['', (lookup) => [
      linkButton('Query', href('query', '', { sql: firstRowsSql({ schema: 'lookup', name: lookup.name }) }), { look: 'quiet', icon: 'query' }),
      me.can.admin && more(lookup.name, [{ text: 'Edit…', act: () => edit(lookup) }, { text: 'Delete…', danger: true, act: () => erase(lookup) }]),
    ], 'actions'],
  ])) : empty('lookups', 'No lookups yet', ['A lookup turns codes into names at query time, as in ', h('code', null, 'LOOKUP(country, \'countries\')'), '.'], create())));
  fill(root, pageHeader('Lookups', null, create()), list.element);
}
