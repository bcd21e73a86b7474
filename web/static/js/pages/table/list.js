import { h } from '../../lib/dom.js';
import { bytes, number } from '../../lib/format.js';
import { href } from '../../lib/location.js';
import { isMonitoring } from '../../lib/schema.js';
import { badge, linkButton } from '../../ui/controls.js';
import { table } from '../../ui/table.js';

const deletedNote = 'Deleted and replaced rows take up space until compaction or a purge removes them.';

/** @param {Record<string, any>[]} sizes */
export const tableList = (sizes) => table(sizes.toSorted((a, b) => +isMonitoring(a.name) - +isMonitoring(b.name)), [
  ['Table', (one) => h('span', 'row', h('a', { href: href('tables', one.name) }, one.name),
    isMonitoring(one.name) ? badge('Monitoring', 'plain') : one.live > 0 && badge('Live', 'good'))],
  ['Rows', (one) => [one.deleted > 0 && h('small', { title: deletedNote }, `${number(one.deleted)} deleted · `), number(one.rows)], 'number'],
  ['Size', (one) => bytes(one.bytes), 'number'],
  ['Segments', (one) => number(one.segments), 'number'],
  ['', (one) => linkButton('Explore', href('explore', one.name), { look: 'quiet', icon: 'explore' }), 'actions'],
]);
