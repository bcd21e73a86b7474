// The service map, from the tables that entity rules keep.

import { fill, h } from '../../lib/dom.js';
import { ago, exact, words } from '../../lib/format.js';
import { parseJson } from '../../lib/json.js';
import { go, href } from '../../lib/location.js';
import { records, select as run } from '../../lib/query.js';
import { dataTables } from '../../lib/schema.js';
import { me } from '../../lib/session.js';
import { sql } from '../../lib/sql.js';
import { button, card, checkbox, pageHeader, select } from '../../ui/controls.js';
import { empty, notice, region } from '../../ui/states.js';
import { idOf, serviceMap } from './map.js';

/** @typedef {import('./map.js').Entity} Entity */

const maxEntities = 200, maxCalls = 1000, maxRelated = 100;

/** @type {[string, string][]} */
const periods = [['P1D', 'Seen in the last day'], ['PT1H', 'Seen in the last hour'], ['P7D', 'Seen in the last week']];

/** @param {string} period */
const recent = (period) => sql`last_seen > TIME_SHIFT(CURRENT_TIMESTAMP, ${period}, -1)`;

/** @param {Record<string, any>} row @returns {[Entity, Entity]} */
const endsOf = (row) => [{ type: row.source_type, name: row.source }, { type: row.target_type, name: row.target }];

/** Null if there are no entity tables. @param {string} period @param {boolean} peers @param {AbortSignal} signal */
async function loadMap(period, peers, signal) {
  const tables = (await dataTables(signal)).map((table) => table.name), related = tables.includes('entity_relationships');
  if (!tables.includes('entities')) return null;
  const [services, rows] = await Promise.all([
    records(sql`SELECT "type", name FROM entities WHERE "type" = 'service' AND ${recent(period)} ORDER BY name LIMIT ${maxEntities + 1}`, signal),
    related ? records(sql`SELECT source_type, source, target_type, target FROM entity_relationships
      WHERE relationship = 'calls' AND ${recent(period)} AND (${peers} OR target_type <> 'peer') ORDER BY 2, 4 LIMIT ${maxCalls + 1}`, signal) : [],
  ]);
  const calls = rows.slice(0, maxCalls).map(endsOf), all = [...new Map([...calls.flat(), .../** @type {Entity[]} */ (services)].map((one) => [idOf(one), one])).values()];
  return { related, calls, entities: all.slice(0, maxEntities), cut: all.length > maxEntities || rows.length > maxCalls };
}

/** @param {Entity} entity @param {string} period @param {boolean} related whether there is a table of relationships @param {AbortSignal} signal */
async function describe({ type, name }, period, related, signal) {
  const [[own], links] = await Promise.all([
    records(sql`SELECT first_seen, last_seen, attributes FROM entities WHERE "type" = ${type} AND name = ${name}`, signal),
    related ? records(sql`SELECT source_type, source, relationship, target_type, target FROM entity_relationships
      WHERE (source_type = ${type} AND source = ${name} OR target_type = ${type} AND target = ${name}) AND ${recent(period)}
      ORDER BY relationship, source, target LIMIT ${maxRelated}`, signal) : [],
  ]);
  const isSource = (/** @type {Record<string, any>} */ link) => link.source_type === type && link.source === name;
  const kinds = Map.groupBy(links, (link) => (isSource(link) ? words(link.relationship) : link.relationship === 'calls' ? 'Called by' : `What ${link.relationship} it`));
  return {
    title: name,
    facts: [
      ['Type', type], ...own ? [['First seen', ago(own.first_seen)], ['Last seen', ago(own.last_seen)]] : [],
      ...[...kinds].map(([kind, some]) => [kind, some.map((link) => endsOf(link)[+isSource(link)]).map((other) => `${other.name} (${other.type})`).join('\n')]),
      ...Object.entries(parseJson(own?.attributes ?? '{}')).map(([key, value]) => [key, exact(value)]),
    ],
  };
}

/** @param {import('../../lib/location.js').Visit} visit */
export default function services({ root, params, signal }) {
  const [period] = periods.find(([id]) => id === params.get('seen')) ?? periods[0];
  let chosen = '', peers = false;

  /** @param {AbortSignal} wanted */
  async function load(wanted) {
    const map = await loadMap(period, peers, wanted), entity = map?.entities.find((one) => idOf(one) === chosen);
    return map && { ...map, about: entity && await describe(entity, period, map.related, wanted) };
  }

  /** @param {string} id */
  function choose(id) {
    chosen = id;
    void view.refresh();
  }

  /** @param {Awaited<ReturnType<typeof load>>} map */
  function show(map) {
    if (!map) {
      return empty('services', 'The service map is not switched on', 'Rules note the services, hosts and databases that OpenTelemetry data mentions, and which calls which.',
        me.can.admin ? button('Add the OpenTelemetry rules', () => run(sql`CREATE TELEMETRY RULES`).then(view.refresh), { look: 'primary' }) : h('small', null, 'An administrator can add them.'));
    }
    if (!map.entities.length) return empty('services', 'No service has been seen', ['Send OpenTelemetry traces to ', h('code', null, new URL('v1/traces', location.href).href), '. They show here within a minute.']);
    return [
      map.cut && notice('warn', `Only the first ${maxEntities} entities and ${maxCalls} calls are drawn. Choose a shorter time, or query entity_relationships.`),
      h('div', 'card', serviceMap(map.entities, map.calls, chosen, choose)),
      map.about && card(map.about.title, h('dl', 'facts padded', map.about.facts.map(([name, value]) => h('div', null, h('dt', null, name), h('dd', null, value))))),
    ];
  }

  /** @type {ReturnType<typeof region>} */
  const view = region(signal, load, show, 5000);
  fill(root,
    pageHeader('Service map', 'Arrows are calls. Choose an entity to see what it runs on.',
      checkbox('Show addresses that were called', peers, (checked) => {
        peers = checked;
        void view.refresh();
      }),
      select('Time', periods, period, (seen) => go(href('services', '', { seen })))),
    view.element);
}
