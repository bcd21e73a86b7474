import { fill, h } from '../lib/dom.js';
import { bytes, compact, number } from '../lib/format.js';
import { href } from '../lib/location.js';
import { isMonitoring, tableSizes } from '../lib/schema.js';
import { me } from '../lib/session.js';
import { card, linkButton, pageHeader, stats } from '../ui/controls.js';
import { empty, notice, region } from '../ui/states.js';
import { concerns } from './attention.js';
import { tableList } from './table/list.js';

const listedTables = 8;

const welcome = () => [
  h('div', 'card', empty('load', 'Welcome to Ogham', 'Drop in a CSV or JSON file, and you will have a chart of it within a minute. No schema is needed.',
    linkButton('Load a file', href('load'), { look: 'primary', icon: 'load' }), me.can.admin && me.can.external && linkButton('Connect Kafka', href('load', 'kafka')))),
  card('Or push events from anywhere', h('div', 'padded', h('pre', { class: 'code', tabindex: 0 },
    `curl ${new URL('api/v1/tables/clicks/events', location.href)} \\\n  ${me.kind === 'open' ? '' : '-H "Authorization: Bearer $API_KEY" '}--json '{"page": "/home", "ms": 12}'`))),
];

/** @param {Record<string, any>[]} tables */
function overview(tables) {
  const total = (/** @type {string} */ key) => tables.reduce((sum, table) => sum + table[key], 0);
  return [
    tables.some((table) => table.rows !== null) && stats([['Tables', number(tables.length)], ['Rows', compact(total('rows'))], ['Size', bytes(total('bytes'))], ['Segments', number(total('segments'))]]),
    card('Largest tables', tableList(tables.toSorted((a, b) => b.rows - a.rows).slice(0, listedTables)), linkButton('All tables', href('tables'), { look: 'quiet' })),
  ];
}

/** @param {import('../lib/location.js').Visit} visit */
export default function home({ root, signal }) {
  if (!me.can.read) {
    return fill(root, pageHeader('Home', location.host), empty('access', 'Your roles read no table', 'The console needs the right to read. An administrator can give you a role that has it.'));
  }
  const attention = region(signal, concerns, (all) => (all.length ? all.map((one) => notice(one.tone, one.text, linkButton('Look', one.href)))
    : notice('good', [h('b', null, 'Nothing needs attention. '), me.can.monitor ? 'Every role is running, and no' : 'No', ' alert, stream, task or row is in trouble.'])), 10_000);
  attention.element.classList.add('attention');
  const tables = region(signal, async (wanted) => (await tableSizes(wanted)).filter((table) => !isMonitoring(table.name)),
    (all) => (all.length ? overview(all) : me.can.write ? welcome() : empty('tables', 'No tables yet', 'Those that you may read will be listed here.')), 5000);
  fill(root,
    pageHeader('Home', location.host, linkButton('New query', href('query'), { icon: 'query' }),
      me.can.write && linkButton('Load data', href('load'), { look: 'primary', icon: 'load' })),
    attention.element, tables.element);
}
