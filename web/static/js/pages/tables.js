import { fill, h } from '../lib/dom.js';
import { href } from '../lib/location.js';
import { tableSizes } from '../lib/schema.js';
import { button, linkButton, pageHeader } from '../ui/controls.js';
import { empty, region } from '../ui/states.js';
import { restore } from './table/restore.js';
import { tableList } from './table/list.js';

/** @param {import('../lib/location.js').Visit} visit */
export default function tables({ root, signal }) {
  const load = () => linkButton('Load data', href('load'), { look: 'primary', icon: 'load' });
  const list = region(signal, tableSizes, (all) => (all.length ? h('div', 'card', tableList(all))
    : empty('tables', 'No tables yet', 'A table appears when rows are first loaded, pushed or streamed into it.', load())), 10_000);
  fill(root, pageHeader('Tables', null, button('Restore a dropped table', () => restore('')), load()), list.element);
}
