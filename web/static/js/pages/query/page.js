// Query: an editor for SQL and native JSON, with the schema beside it and the result below.

import { ApiError } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { ago, duration } from '../../lib/format.js';
import { href } from '../../lib/location.js';
import { records } from '../../lib/query.js';
import { allTables } from '../../lib/schema.js';
import { sql } from '../../lib/sql.js';
import { button } from '../../ui/controls.js';
import { editor } from '../../ui/editor.js';
import { picker } from '../../ui/popover.js';
import { region } from '../../ui/states.js';
import { complete } from './complete.js';
import { outcomePane } from './outcome.js';
import { run } from './run.js';
import { schemaTree } from './schema-tree.js';
import { tabStrip } from './tabs.js';
import { pastQueries, workspace } from './workspace.js';

/** @param {import('../../lib/location.js').Visit} visit */
export default function query({ root, params, signal }) {
  // A link's query is shown and never run, since anybody may have written it.
  if (params.has('sql')) workspace.open(params.get('sql') ?? '');
  history.replaceState(null, '', href('query'));

  /** @type {import('./complete.js').Vocabulary} */
  const vocabulary = { tables: [], functions: [] };
  const text = editor({
    title: 'Query', placeholder: 'Write SQL or a native JSON query.',
    onInput: (typed) => {
      workspace.edit(typed);
      tabs.update();
    },
    complete: (typed, caret, asked) => complete(vocabulary, typed, caret, asked),
  });
  const tabs = tabStrip(showTab), output = h('section', { class: 'query-output', 'aria-label': 'Result' });
  const runButton = button(['Run', h('kbd', null, navigator.userAgent.includes('Mac') ? '⌘↵' : 'Ctrl ↵')], () => void start(false), { icon: 'play', look: 'primary' });
  const cancel = button('Cancel', () => workspace.current.running?.abort(), { icon: 'stop' });

  function showOutcome() {
    cancel.hidden = !workspace.current.running;
    fill(output, outcomePane(workspace.current));
  }

  function showTab() {
    text.setText(workspace.current.text);
    tabs.update();
    showOutcome();
  }

  /** @param {boolean} explain */
  async function start(explain) {
    const tab = workspace.current, chosen = text.chosen(), whole = text.text();
    if (!chosen.text.trim()) return text.focus();
    const finished = run(tab, chosen.text, explain);
    showOutcome();
    const outcome = await finished;
    if (!outcome || tab !== workspace.current) return;
    showOutcome();
    if (outcome.error instanceof ApiError && outcome.error.position && text.text() === whole) text.markError(outcome.error.position, chosen.start);
  }

  /** @param {string} typed */
  function openTab(typed) {
    workspace.open(typed);
    showTab();
  }

  const tree = region(signal, allTables, (tables) => {
    vocabulary.tables = tables;
    return schemaTree(tables, text.insert, (typed) => {
      openTab(typed);
      void start(false);
    });
  });
  records(sql`SELECT ROUTINE_NAME, SIGNATURES FROM INFORMATION_SCHEMA.ROUTINES`, signal)
    .then((all) => (vocabulary.functions = all.map((one) => ({ name: one.ROUTINE_NAME, usage: one.SIGNATURES }))))
    .catch(() => {}); // the schema tree reports the same failure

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
          text: past.text, note: `${ago(past.at)} · ${past.failed ? 'failed' : duration(past.millis)}`, act: () => openTab(past.text),
        }))), { icon: 'clock', look: 'quiet' })),
      output));
  showTab();
  text.focus();
  // A query started on an earlier visit may still be running.
  for (const tab of workspace.tabs) void tab.finished?.then(() => tab === workspace.current && showOutcome());
}
