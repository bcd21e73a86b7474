// One table: what it holds, how long it keeps it, and what it could not take.

import { path, remove } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { bytes, number } from '../../lib/format.js';
import { go, href } from '../../lib/location.js';
import { coordinator } from '../../lib/paths.js';
import { firstRowsSql, tableSizes } from '../../lib/schema.js';
import { iconButton, linkButton, pageHeader, stats, toast } from '../../ui/controls.js';
import { confirm } from '../../ui/dialog.js';
import { menu } from '../../ui/popover.js';
import { notice, region } from '../../ui/states.js';
import { columnsTab } from './columns.js';
import { compactionTab } from './compaction.js';
import { rejectsTab } from './rejects.js';
import { restore } from './restore.js';
import { retentionTab } from './retention.js';
import { segmentsTab } from './segments.js';

const tabs = { Columns: columnsTab, Segments: segmentsTab, Retention: retentionTab, Compaction: compactionTab, Rejects: rejectsTab };

/** @param {string} name */
const drop = (name) => confirm(`Drop “${name}”?`,
  'All its rows will be gone from queries at once. It can be restored for 7 days. A stream that feeds it will bring it back.', 'Drop table', async () => {
    await remove(coordinator + path`/datasources/${name}`);
    toast(`Dropped ${name}`);
    go(href('tables'));
  });

/** @param {import('../../lib/location.js').Visit} visit */
export default function tablePage({ root, name, params, signal }) {
  const all = Object.entries(tabs), [chosen, body] = all.find(([title]) => title.toLowerCase() === params.get('tab')) ?? all[0];
  const summary = region(signal, async (wanted) => (await tableSizes(wanted)).find((one) => one.name === name) ?? null, (size) => (size
    ? stats([['Rows', number(size.rows)], ['Size', bytes(size.bytes)], ['Segments', number(size.segments)], ['Rows not yet in a segment', number(size.live)]])
    : notice('warn', 'No table of this name has any rows.')), 10_000);
  fill(root,
    pageHeader([h('a', { class: 'muted', href: href('tables') }, 'Tables'), h('span', 'muted', ' / '), name], null,
      linkButton('Explore', href('explore', name), { look: 'primary', icon: 'explore' }),
      linkButton('Query', href('query', '', { sql: firstRowsSql({ name }) }), { icon: 'query' }),
      iconButton('more', 'More actions', (anchor) => menu(anchor, [
        { text: 'Restore to an earlier time…', act: () => restore(name) },
        { text: 'Drop table…', danger: true, act: () => drop(name) },
      ]))),
    summary.element,
    h('nav', { class: 'tabs', 'aria-label': 'Sections' }, all.map(([title]) =>
      h('a', { href: href('tables', name, { tab: title.toLowerCase() }), 'aria-current': title === chosen }, title))),
    body(name, signal));
}
