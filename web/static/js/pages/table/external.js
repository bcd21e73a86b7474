// Tables that live elsewhere.

import { h } from '../../lib/dom.js';
import { count, number } from '../../lib/format.js';
import { go, href, reopen } from '../../lib/location.js';
import { select } from '../../lib/query.js';
import { firstRowsSql, typeLabel } from '../../lib/schema.js';
import { me } from '../../lib/session.js';
import { name as quoted, sql } from '../../lib/sql.js';
import { badge, card, linkButton, pageHeader, stats, trail } from '../../ui/controls.js';
import { confirm } from '../../ui/dialog.js';
import { more } from '../../ui/popover.js';
import { editStatement } from '../../ui/statement-dialog.js';
import { table } from '../../ui/table.js';

/** @typedef {import('../../lib/schema.js').External} External */

export const mayDefineExternal = () => me.can.admin && me.can.external;

/** @param {External} one */
const connectorLabel = ({ connector }) => (connector === 'postgres' ? 'PostgreSQL' : 'Files');

/** @param {External} one */
const rowsLabel = ({ estimatedRows }) => (estimatedRows > 0 ? `about ${number(estimatedRows)}` : '–');

/** @param {External} one */
const queryHref = (one) => href('query', '', { sql: firstRowsSql(one) });

export const createExternal = async () => await editStatement({
  title: 'New external table', action: 'Create',
  about: 'Its rows stay where they are, and each query reads them anew. For files, write s3(prefixes => …), http(uris => …) or localfiles(files => …).',
  text: "CREATE EXTERNAL TABLE accounts USING postgres(\n  uri => 'postgresql://host:5432/database', table => 'accounts',\n  user => 'reader', password => '')",
}) && reopen();

/** @param {External[]} all */
export const externalList = (all) => card('External tables', table(all, [
  ['Table', (one) => h('a', { href: href('tables', one.name) }, one.name)],
  ['Source', (one) => badge(connectorLabel(one), 'plain')],
  ['Location', (one) => h('span', { class: 'clip', title: one.location }, one.location)],
  ['Rows', rowsLabel, 'number'],
  ['', (one) => linkButton('Query', queryHref(one), { look: 'quiet', icon: 'query' }), 'actions'],
]));

/** @param {External} one */
export function externalPage(one) {
  const drop = () => confirm(`Drop “${one.name}”?`, 'Queries that use it will fail. Nothing at its source is touched.', 'Drop table',
    () => select(sql`DROP EXTERNAL TABLE ${quoted(one.name)}`).then(() => go(href('tables'))));
  return [
    pageHeader(trail('Tables', href('tables'), one.name), `External: each query reads ${one.location}`,
      linkButton('Query', queryHref(one), { look: 'primary', icon: 'query' }), mayDefineExternal() && more(one.name, [{ text: 'Drop table…', danger: true, act: drop }])),
    stats([['Source', connectorLabel(one)], ['Rows, when it was defined', rowsLabel(one)], ['Timeout', `${one.timeoutSeconds} s`], ['Defined by', one.createdBy]]),
    card(count(one.columns.length, 'column'), table(one.columns, [
      ['Name', (column) => h('b', null, column.name)],
      ['Type', (column) => h('code', null, typeLabel(column))],
    ])),
  ];
}
