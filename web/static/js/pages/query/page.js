// Query: an editor for SQL, NRQL and native JSON, with the schema beside it and the result below.

import { ApiError } from '../../lib/api.js';
import { dialects, toDialect } from '../../lib/dialects.js';
import { fill, h } from '../../lib/dom.js';
import { ago, duration } from '../../lib/format.js';
import { href } from '../../lib/location.js';
import { me } from '../../lib/session.js';
import { button, select } from '../../ui/controls.js';
import { editor } from '../../ui/editor.js';
import { picker } from '../../ui/popover.js';
import { redraw, region } from '../../ui/states.js';
import { complete, nameIn, vocabularyOf } from './complete.js';
import { outcomePane } from './outcome.js';
import { isQuery, run, runs } from './run.js';
import { schemaTree } from './schema-tree.js';
import { tabStrip } from './tabs.js';
import { pastQueries, workspace } from './workspace.js';

const placeholders = {
  druid: 'Write SQL or a native JSON query.', mysql: 'Write SQL as MySQL spells it.', nrql: 'FROM logs SELECT count(*) FACET service TIMESERIES SINCE 1 hour ago',
};

/** @param {import('../../lib/location.js').Visit} visit */
export default function query({ root, params, signal }) {
  // A link's query is shown and never run, since anybody may have written it.
  if (params.has('sql')) workspace.open(params.get('sql') ?? '', toDialect(params.get('dialect')));
  history.replaceState(null, '', href('query'));

  /** @type {import('./complete.js').Vocabulary} */
  const vocabulary = { tables: [], functions: [] };
  const text = editor({
    title: 'Query',
    onInput: (typed) => {
      workspace.edit({ text: typed });
      tabs.update();
    },
    complete: (typed, caret, asked) => complete(vocabulary, typed, caret, asked, workspace.current.dialect),
  });
  const dialect = select('Dialect', dialects, workspace.current.dialect, (chosen) => {
    workspace.edit({ dialect: toDialect(chosen) });
    showDialect();
  });
  const tabs = tabStrip(showTab), output = h('section', { class: 'query-output', 'aria-label': 'Result' });
  const runButton = button(['Run', h('kbd', null, navigator.userAgent.includes('Mac') ? '⌘↵' : 'Ctrl ↵')], () => void start(false), { icon: 'play', look: 'primary' });
  const cancel = button('Cancel', () => workspace.current.running?.abort(), { icon: 'stop' });

  function showOutcome() {
    cancel.hidden = !workspace.current.running;
    if (!workspace.current.interim) fill(output, outcomePane(workspace.current));
    else if (!output.querySelector(':active')) redraw(output, outcomePane(workspace.current));
  }

  function showDialect() {
    dialect.value = workspace.current.dialect;
    text.setDialect(workspace.current.dialect, placeholders[workspace.current.dialect]);
  }

  function showTab() {
    text.setText(workspace.current.text);
    showDialect();
    tabs.update();
    showOutcome();
  }

  /** @param {boolean} explain */
  async function start(explain) {
    const tab = workspace.current, chosen = text.chosen(), whole = text.text();
    if (!chosen.text.trim()) return text.focus();
    const outcome = await run(tab, chosen.text, explain);
    if (outcome?.result && !outcome.json && !isQuery(chosen.text, tab.dialect)) void tree.catchUp(); // it may have made or dropped a table
    if (!outcome || tab !== workspace.current) return;
    if (outcome.error instanceof ApiError && outcome.error.position && text.text() === whole) text.markError(outcome.error.position, chosen.start);
  }

  /** @param {string} typed @param {import('../../lib/dialects.js').Dialect} [language] */
  function openTab(typed, language) {
    workspace.open(typed, language);
    showTab();
  }

  const tree = region(signal, vocabularyOf, (found) => {
    Object.assign(vocabulary, found);
    return schemaTree(found.tables, (column) => text.insert(nameIn(column, workspace.current.dialect)), (typed) => {
      openTab(typed);
      void start(false);
    });
  });

  root.classList.add('query');
  root.addEventListener('keydown', (event) => {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) void start(event.shiftKey);
  });
  fill(root,
    h('aside', { 'aria-label': 'Schema' }, tree.element),
    h('div', 'query-main', h('h1', 'unseen', 'Query'), tabs.element, text.element,
      h('div', 'row query-actions', runButton, cancel,
        button('Explain', () => void start(true), { title: 'Run the query, and show each step’s rows and time' }),
        button('History', (anchor) => picker(anchor, 'Search past queries', pastQueries().map((past) => ({
          text: past.text, note: `${ago(past.at)} · ${past.failed ? 'failed' : duration(past.millis)}`, act: () => openTab(past.text, past.dialect),
        }))), { icon: 'clock', look: 'quiet' }),
        me.can.write && button('Make an alert', async () => (await import('../alerts/edit.js')).createAlert({ query: text.chosen().text, dialect: workspace.current.dialect }),
          { icon: 'alerts', look: 'quiet' }),
        dialect),
      output));
  showTab();
  text.focus();
  runs.addEventListener('change', (event) => /** @type {CustomEvent} */ (event).detail === workspace.current && showOutcome(), { signal });
}
