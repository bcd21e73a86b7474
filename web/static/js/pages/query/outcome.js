// What a query gave: rows, a chart, a plan or an error.

import { fill, h } from '../../lib/dom.js';
import { toCsv, toJsonLines } from '../../lib/export.js';
import { count, duration, number, percent } from '../../lib/format.js';
import { toJson } from '../../lib/json.js';
import { badge, button, meter, segmented } from '../../ui/controls.js';
import { code } from '../../ui/editor.js';
import { grid } from '../../ui/grid.js';
import { menu } from '../../ui/popover.js';
import { empty, failed, loading } from '../../ui/states.js';
import { chartsFor } from './charts.js';
import { planView } from './plan.js';
import { maxRows } from './run.js';

/** @param {string} name @param {string} text */
function download(name, text) {
  const href = URL.createObjectURL(new Blob([text]));
  h('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @typedef {import('./workspace.js').Tab} Tab */

/** A result as a table or a chart, and the switch among them. @param {Tab} tab @param {import('../../lib/query.js').Result} result @param {{isSeries?: boolean, json?: unknown}} about */
function viewsOf(tab, result, { isSeries, json }) {
  const nothing = () => empty('search', 'No rows', tab.running ? 'Nothing has matched so far.' : 'The query ran, and nothing matched.');
  /** @type {Record<string, () => HTMLElement>} */
  const views = { Table: () => (result.rows.length ? grid(result) : nothing()), ...chartsFor(result, isSeries) };
  if (json) views.JSON = () => code(toJson(json, 2));
  const chosen = [tab.chart, isSeries && 'Line'].find((view) => view && view in views) || 'Table', body = h('div', 'query-body', views[chosen]());
  return { body, switcher: segmented(Object.keys(views).map((view) => [view, view]), chosen, (view) => fill(body, views[tab.chart = view]())) };
}

/** It cannot be downloaded, so that nobody takes it for the answer. @param {Tab} tab @param {import('./run.js').Interim} interim */
function interimPane(tab, interim) {
  const { done, result, truncated } = interim, views = result && viewsOf(tab, result, interim), share = percent(Math.floor(done * 100) / 100);
  views?.body.classList.add('interim');
  return [
    h('header', 'row interim', h('div', 'row', views?.switcher, badge(result ? 'Interim' : 'Running', 'warn'), meter(done, `${share} done`, 'warn'),
      h('span', null, result ? `From the newest ${share} of the rows, not scaled up${truncated ? ', and cut short' : ''}` : `${share} of the rows read`))),
    views?.body ?? loading(),
  ];
}

/** @param {Tab} tab */
export function outcomePane(tab) {
  if (tab.running) return tab.interim ? interimPane(tab, tab.interim) : loading();
  if (!tab.outcome) return empty('query', 'Results appear here', 'Run everything, or select a part and run only that. Ctrl Space lists statements, tables, columns and functions.');
  const { result, plan, cut, error, millis } = tab.outcome;
  if (plan) return [h('header', 'row', h('h2', null, 'Plan'), h('span', 'muted', duration(millis))), planView(plan)];
  if (!result) return failed(error);

  const { body, switcher } = viewsOf(tab, result, tab.outcome), name = cut ? `first-${maxRows}-rows` : 'result';
  return [
    h('header', 'row spread',
      h('div', 'row', switcher,
        h('span', { class: 'muted', role: 'status' }, `${count(result.rows.length, 'row')} in ${duration(millis)}`),
        cut && badge(`Only the first ${number(maxRows)} rows`, 'warn')),
      button('Download', (anchor) => menu(anchor, [
        { text: 'CSV', note: 'for spreadsheets', act: () => download(`${name}.csv`, toCsv(result)) },
        { text: 'JSON lines', note: 'exact values', act: () => download(`${name}.jsonl`, toJsonLines(result)) },
      ]), { icon: 'download', look: 'quiet' })),
    body,
  ];
}
