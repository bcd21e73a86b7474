// What a query gave: rows, a chart, a plan or an error.

import { fill, h } from '../../lib/dom.js';
import { toCsv, toJsonLines } from '../../lib/export.js';
import { count, duration, number } from '../../lib/format.js';
import { toJson } from '../../lib/json.js';
import { badge, button, segmented } from '../../ui/controls.js';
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

/** @param {import('./workspace.js').Tab} tab */
export function outcomePane(tab) {
  if (tab.running) return loading();
  if (!tab.outcome) return empty('query', 'Results appear here', 'Run everything, or select a part and run only that. Ctrl Space lists tables, columns and functions.');
  const { result, plan, json, cut, error, millis } = tab.outcome;
  if (plan) return [h('header', 'row', h('h2', null, 'Plan'), h('span', 'muted', duration(millis))), planView(plan)];
  if (!result) return failed(error);

  /** @type {Record<string, () => HTMLElement>} */
  const views = { Table: () => (result.rows.length ? grid(result) : empty('search', 'No rows', 'The query ran, and nothing matched.')), ...chartsFor(result) };
  if (json) views.JSON = () => code(toJson(json, 2));
  const chosen = tab.chart && tab.chart in views ? tab.chart : 'Table', body = h('div', 'query-body', views[chosen]());
  const name = cut ? `first-${maxRows}-rows` : 'result';
  return [
    h('header', 'row spread',
      h('div', 'row',
        segmented(Object.keys(views).map((view) => [view, view]), chosen, (view) => fill(body, views[tab.chart = view]())),
        h('span', { class: 'muted', role: 'status' }, `${count(result.rows.length, 'row')} in ${duration(millis)}`),
        cut && badge(`Only the first ${number(maxRows)} rows`, 'warn')),
      button('Download', (anchor) => menu(anchor, [
        { text: 'CSV', note: 'for spreadsheets', act: () => download(`${name}.csv`, toCsv(result)) },
        { text: 'JSON lines', note: 'exact values', act: () => download(`${name}.jsonl`, toJsonLines(result)) },
      ]), { icon: 'download', look: 'quiet' })),
    body,
  ];
}
