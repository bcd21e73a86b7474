import { post } from '../../lib/api.js';
import { dialects, toDialect } from '../../lib/dialects.js';
import { h } from '../../lib/dom.js';
import { go, href } from '../../lib/location.js';
import { field, input, select } from '../../ui/controls.js';
import { editor } from '../../ui/editor.js';
import { complete, vocabularyOf } from '../query/complete.js';
import { editWatch, secondsSelect } from './form.js';
import { facetTable } from './status.js';
import { alerts } from './store.js';

/** @typedef {import('./store.js').Alert} Alert */

/** @type {Record<string, string>} */
const comparisons = { '>': 'above', '>=': 'at least', '<': 'below', '<=': 'at most', '=': 'equal to', '!=': 'other than' };

const exampleSql = "SELECT service, COUNT(*) FROM logs\nWHERE level = 'error' AND __time > CURRENT_TIMESTAMP - INTERVAL '5' MINUTE\nGROUP BY 1";
const examples = { nrql: "FROM logs SELECT count(*) WHERE level = 'error' FACET service SINCE 5 minutes ago", druid: exampleSql, mysql: '' };

/** @param {Alert} alert */
export const conditionLabel = ({ value, condition: { op, threshold } }) => `${value || 'the value'} is ${comparisons[op]} ${threshold}`;

/** @param {Partial<Alert>} old */
export async function editAlert(old) {
  const vocabulary = await vocabularyOf(), language = () => toDialect(dialect.value);
  const query = editor({ title: 'Query', text: old.query, complete: (text, caret, asked) => complete(vocabulary, text, caret, asked, language()) });
  const showDialect = () => query.setDialect(language(), examples[language()]);
  /** @type {HTMLSelectElement} */
  const dialect = select('Dialect', dialects, old.query ? toDialect(old.dialect) : 'nrql', showDialect);
  const op = select('Fire when the value is', Object.entries(comparisons), old.condition?.op ?? '>');
  const threshold = input({ type: 'number', step: 'any', required: true, value: old.condition?.threshold ?? 0 });
  const wait = secondsSelect('For', [0, 60, 300, 900, 3600], old.forSeconds ?? 0), every = secondsSelect('Check every', [1, 10, 60, 300, 3600], old.everySeconds ?? 60);
  const noData = select('Without data', [['ok', 'Is OK'], ['keep', 'Stays as it was'], ['fire', 'Fires']], old.noData ?? 'ok');
  showDialect();
  query.element.classList.add('line');
  return editWatch(alerts, old, {
    body: [
      h('div', 'field', h('div', 'row spread', h('small', null, 'Each row is a facet. Its value is the first of NRQL’s, or SQL’s last column.'), dialect), query.element),
      h('div', 'fields', field('Fire when the value is', op), field('Threshold', threshold), field('For', wait), field('Check every', every), field('Without data', noData)),
    ],
    read: () => ({
      query: query.text(), dialect: language(), condition: { op: op.value, threshold: threshold.valueAsNumber },
      forSeconds: Number(wait.value), everySeconds: Number(every.value), noData: noData.value,
    }),
    preview: async (definition) => facetTable((await post('api/v1/alert-preview', definition)).facets),
  });
}

/** @param {Partial<Alert>} [first] values to start from */
export async function createAlert(first = {}) {
  const name = await editAlert(first);
  if (name) go(href('alerts', name));
}
