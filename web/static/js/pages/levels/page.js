import { get } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { count } from '../../lib/format.js';
import { go, href } from '../../lib/location.js';
import { me } from '../../lib/session.js';
import { button, pageHeader } from '../../ui/controls.js';
import { empty, region } from '../../ui/states.js';
import { table } from '../../ui/table.js';
import { stateBadge, watchMenu, worstFirst } from '../alerts/status.js';
import { levels } from '../alerts/store.js';
import { editLevel } from './edit.js';
import { budgetMeter, shareLabel } from './report.js';

/** A report that fails spoils no other. @param {AbortSignal} signal */
const withReports = async (signal) => Promise.all((await levels.list(signal)).toSorted(worstFirst).map((level) =>
  get(`${levels.pathOf(level.name)}/report`, signal).then((report) => ({ level, report, problem: '' }), (error) => ({ level, report: null, problem: error.message }))));

async function create() {
  const name = await editLevel({});
  if (name) go(href('levels', name));
}

/** @param {import('../../lib/location.js').Visit} visit */
export default function levelsPage({ root, signal }) {
  /** @type {ReturnType<typeof region>} */
  const list = region(signal, withReports, (all) => (all.length ? h('div', 'card', table(all, [
    ['Service level', ({ level, problem }) => [h('a', { href: href('levels', level.name) }, level.name), h('small', 'under', problem || level.description || `${level.table}: ${level.good}`)], 'prose'],
    ['Burn alert', ({ level }) => stateBadge(level.status.state)],
    ['Attainment', ({ level, report }) => h('b', (report?.attainment ?? 100) < level.target ? 'toned bad' : null, shareLabel(report && report.attainment)), 'number'],
    ['Target', ({ level }) => `${level.target}% over ${count(level.periodDays, 'day')}`],
    ['Error budget left', ({ report }) => report && budgetMeter(report)],
    ['', ({ level }) => watchMenu(levels, level, editLevel, list.refresh), 'actions'],
  ])) : empty('levels', 'No service levels yet', 'Say which events are good, and what share of them must be. Ogham tracks the error budget, and alerts when it burns too fast.')), 30_000);
  fill(root, pageHeader('Service levels', null, me.can.write && button('New service level', create, { look: 'primary', icon: 'plus' })), list.element);
}
