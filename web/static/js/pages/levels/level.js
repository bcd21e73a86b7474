// One service level.

import { get } from '../../lib/api.js';
import { fill, h, refill } from '../../lib/dom.js';
import { count } from '../../lib/format.js';
import { go, href } from '../../lib/location.js';
import { card, pageHeader, trail } from '../../ui/controls.js';
import { region } from '../../ui/states.js';
import { historyCard } from '../alerts/history.js';
import { facetTable, scheduleLabel, stateBadge, watchMenu } from '../alerts/status.js';
import { levels } from '../alerts/store.js';
import { editLevel } from './edit.js';
import { reportCharts, reportStats } from './report.js';

/** @typedef {import('../alerts/store.js').Level} Level */

/** @param {Level} level */
const promise = ({ description, target, table, valid, good, periodDays }) => [description && `${description} · `,
  `Over ${count(periodDays, 'day')}, ${target}% of ${table}`, valid && [' where ', h('code', null, valid)], ' must have ', h('code', null, good)].flat();

/** @param {import('../../lib/location.js').Visit} visit */
export default function levelPage({ root, name, signal }) {
  const refresh = () => Promise.all([head.refresh(), report.refresh()]), burn = h('div', 'stack');
  /** @type {ReturnType<typeof region>} */
  const head = region(signal, (wanted) => get(levels.pathOf(name), wanted), (/** @type {Level} */ level) => {
    const { state, facets, error } = level.status;
    refill(burn, card(['Burn alerts ', h('small', null, scheduleLabel(level))],
      facets.length ? facetTable(facets, { name, refresh: head.refresh }) : h('p', 'nothing', error ?? (level.paused ? 'Paused' : 'No burn rate is known yet'))));
    return pageHeader(trail('Service levels', href('levels'), name), promise(level), stateBadge(state), watchMenu(levels, level, editLevel, refresh, () => go(href('levels'))));
  }, 3000);
  const report = region(signal, (wanted) => get(`${levels.pathOf(name)}/report`, wanted), (found) => [reportStats(found), reportCharts(found)], 30_000);
  fill(root, head.element, report.element, burn, historyCard(signal, name));
}
