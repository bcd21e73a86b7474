// One table: what it holds, how long it keeps it, and what it could not take.

import { fill } from '../../lib/dom.js';
import { bytes, number } from '../../lib/format.js';
import { go, href } from '../../lib/location.js';
import { select } from '../../lib/query.js';
import { externalTables, firstRowsSql, tableSizes } from '../../lib/schema.js';
import { me } from '../../lib/session.js';
import { name as quoted, sql } from '../../lib/sql.js';
import { iconButton, linkButton, pageHeader, stats, toast, trail } from '../../ui/controls.js';
import { confirm } from '../../ui/dialog.js';
import { menu } from '../../ui/popover.js';
import { sections } from '../../ui/sections.js';
import { notice, region } from '../../ui/states.js';
import { columnsTab } from './columns.js';
import { compactionTab } from './compaction.js';
import { externalPage } from './external.js';
import { rejectsTab } from './rejects.js';
import { restore } from './restore.js';
import { retentionTab } from './retention.js';
import { historyTab, schemaTab } from './schema.js';
import { segmentsTab } from './segments.js';

/** @param {string} name */
const drop = (name) => confirm(`Drop “${name}”?`,
  'All its rows will be gone from queries at once. It can be restored for 7 days. A stream that feeds it must be terminated first, and a push makes it anew.', 'Drop table', async () => {
    await select(sql`DROP TABLE ${quoted(name)}`);
    toast(`Dropped ${name}`);
    go(href('tables'));
  });

/** @param {Record<string, any>} size */
const sizeStats = (size) => stats([
  ['Rows', number(size.rows)], ['Size', bytes(size.bytes)], ['Segments', number(size.segments)], ['Rows not yet in a segment', number(size.live)],
  ['Deleted rows', number(size.rows === null ? null : size.deleted), size.deleted ? 'take up space until compaction' : undefined],
]);

/** @param {import('../../lib/location.js').Visit} visit */
export default async function tablePage(visit) {
  const { root, name, signal } = visit, external = (await externalTables(signal)).find((one) => one.name === name);
  if (external) return fill(root, externalPage(external));
  const { tabs, chosen } = sections('tables', visit, {
    Schema: schemaTab, History: historyTab, Columns: columnsTab, Segments: segmentsTab, Retention: retentionTab, Compaction: compactionTab, Rejects: rejectsTab,
  });
  const summary = region(signal, async (wanted) => (await tableSizes(wanted)).find((one) => one.name === name) ?? null,
    (size) => (size ? sizeStats(size) : notice('warn', 'No table of this name has any rows.')), 10_000);
  fill(root,
    pageHeader(trail('Tables', href('tables'), name), null,
      linkButton('Explore', href('explore', name), { look: 'primary', icon: 'explore' }),
      linkButton('Query', href('query', '', { sql: firstRowsSql({ name }) }), { icon: 'query' }),
      linkButton('Live tail', href('tail', name), { icon: 'tail' }),
      me.can.admin && iconButton('more', 'More actions', (anchor) => menu(anchor, [
        { text: 'Restore to an earlier time…', act: () => restore(name) },
        { text: 'Drop table…', danger: true, act: () => drop(name) },
      ]))),
    summary.element, tabs, chosen(name, signal));
}
