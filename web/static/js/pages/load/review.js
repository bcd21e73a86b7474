// The preview of a source's rows, and the decision to load them.

import { fill, h } from '../../lib/dom.js';
import { bytes, count } from '../../lib/format.js';
import { parseJson, toJson } from '../../lib/json.js';
import { dataTables } from '../../lib/schema.js';
import { button, card, field, input, pageHeader } from '../../ui/controls.js';
import { dialog } from '../../ui/dialog.js';
import { code } from '../../ui/editor.js';
import { grid } from '../../ui/grid.js';
import { editJson } from '../../ui/json-dialog.js';
import { empty, failed, notice, region } from '../../ui/states.js';
import { dataSchema, newPlan, specOf } from './plan.js';
import { sample } from './sample.js';
import { settings } from './settings.js';
import { finish, submitSpec, uploadFiles } from './submit.js';

/** @typedef {import('./sample.js').Sample} Sample */

const timeNames = /^(__time|@?timestamp|time|ts|event_?time|created_?at|date(_?time)?)$/i;

/** @param {import('./plan.js').Plan} plan @param {Sample} found */
const warnings = (plan, { problems, timeColumn, result }) => [
  problems.length > 0 && notice('warn', [h('b', null, `${count(problems.length, 'record')} in the preview cannot be stored whole. `), problems[0].error]),
  !plan.source.stream && !timeColumn && result.rows.length > 0 && notice('warn', 'No time column was found, so every row gets the time of loading.'),
];

/** @param {Sample | null} found */
function preview(found) {
  if (!found) return empty('file', 'No preview of this file', 'Only text and gzip can be read in the browser. You can still load it. If it is text that is not UTF-8, name its encoding.');
  return found.result.rows.length ? h('div', 'preview', grid(found.result)) : empty('search', 'No rows were read', 'The source is empty, or none of its first records could be read.');
}

/** @param {HTMLElement} root @param {import('./plan.js').Source} source @param {AbortSignal} signal @param {() => void} back */
export function review(root, source, signal, back) {
  const plan = newPlan(source), panel = settings(plan, () => rows.refresh()), problem = h('div', { hidden: true });
  let guessed = !source.stream;

  const rows = region(signal, async (wanted) => {
    let found = await sample(plan, wanted).catch((error) => {
      if (!wanted.aborted) panel.reveal();
      throw error;
    });
    if (!guessed && (plan.timeColumn = found?.fields.find((name) => timeNames.test(name)) ?? '')) found = await sample(plan, wanted);
    guessed = true;
    return found;
  }, (found) => {
    if (found) panel.offer(found);
    return h('div', 'stack', found && warnings(plan, found), card(found?.result.rows.length ? `The first ${count(found.result.rows.length, 'row')}` : 'Preview', preview(found)));
  });

  const existing = dataTables(signal).catch(() => []), tableNote = h('small');
  const table = input({ required: true, value: plan.table, oninput: noteTable });
  async function noteTable() {
    plan.table = table.value;
    tableNote.textContent = (await existing).some((one) => one.name === table.value.trim()) ? 'This table exists. The rows will be added to it.' : 'A new table.';
  }

  /** @param {(progress: HTMLElement) => Promise<import('./submit.js').Loaded | undefined>} work */
  async function watch(work) {
    const progress = h('div', 'card');
    fill(root, header, progress);
    try {
      const loaded = await work(progress);
      if (loaded) return fill(progress, finish(loaded, back));
    } catch (error) {
      fill(problem, failed(error)).hidden = false;
    }
    return fill(root, header, problem, steps);
  }

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    void watch((progress) => (source.files ? uploadFiles(plan, source.files, progress) : submitSpec(specOf(plan), progress, signal)));
  }

  const showSpec = () => (source.files ? dialog('The upload’s dataSchema', code(toJson(dataSchema(plan), 2)), { wide: true }) : editJson({
    title: 'Spec', about: 'This is Druid’s format. Change it for transforms, filters, other formats or declared types.', action: 'Submit this spec', value: specOf(plan),
    submit(text) {
      const spec = parseJson(text);
      void watch((progress) => submitSpec(spec, progress, signal));
    },
  }));

  const size = source.files && `${count(source.files.length, 'file')}, ${bytes(source.files.reduce((sum, file) => sum + file.size, 0))}`;
  const header = pageHeader(`Load ${source.title}`, size);
  const steps = h('div', 'load-steps', rows.element, card('Settings', h('form', { class: 'stack padded', onsubmit },
    h('div', 'field', field('Table', table), tableNote), panel.fields,
    h('div', 'row', h('button', 'button primary', source.stream ? 'Start reading' : 'Load'), button('Spec', showSpec), button('Back', back, { look: 'quiet' })))));
  void noteTable();
  fill(root, header, problem, steps);
}
