import { fill, h } from '../lib/dom.js';
import { href, reopen } from '../lib/location.js';
import { externalTables, tableSizes } from '../lib/schema.js';
import { me } from '../lib/session.js';
import { button, linkButton, pageHeader } from '../ui/controls.js';
import { menu } from '../ui/popover.js';
import { editStatement } from '../ui/statement-dialog.js';
import { empty, region } from '../ui/states.js';
import { createExternal, externalList, mayDefineExternal } from './table/external.js';
import { tableList } from './table/list.js';
import { restore } from './table/restore.js';

const createKeyed = async () => await editStatement({
  title: 'New table with a key', action: 'Create',
  about: 'A later event replaces the row that has its key. With VERSION BY, the highest version wins, in whatever order events come. Other columns need not be listed.',
  text: 'CREATE TABLE orders (id BIGINT, revision BIGINT, PRIMARY KEY (id))\nVERSION BY revision',
}) && reopen();

/** @param {import('../lib/location.js').Visit} visit */
export default function tables({ root, signal }) {
  const load = () => me.can.write && linkButton('Load data', href('load'), { look: 'primary', icon: 'load' });
  const list = region(signal, (wanted) => Promise.all([tableSizes(wanted), externalTables(wanted)]), ([stored, external]) => [
    stored.length > 0 && h('div', 'card', tableList(stored)),
    external.length > 0 && externalList(external),
    !stored.length && !external.length && empty('tables', 'No tables yet', 'A table appears when rows are first loaded, pushed or streamed into it.', load()),
  ], 10_000);
  fill(root,
    pageHeader('Tables', null,
      me.can.admin && button('Restore a dropped table', () => restore('')),
      me.can.write && button('New table', (anchor) => menu(anchor, [
        { text: 'With a primary key…', act: createKeyed }, mayDefineExternal() && { text: 'External…', act: createExternal },
      ]), { icon: 'plus' }),
      load()),
    list.element);
}
