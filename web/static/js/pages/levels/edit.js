import { post } from '../../lib/api.js';
import { dialects, toDialect } from '../../lib/dialects.js';
import { h } from '../../lib/dom.js';
import { dataTables } from '../../lib/schema.js';
import { field, input, select } from '../../ui/controls.js';
import { editWatch } from '../alerts/form.js';
import { levels } from '../alerts/store.js';
import { reportStats } from './report.js';

/** @param {Partial<import('../alerts/store.js').Level>} old */
export async function editLevel(old) {
  const names = new Set([...(await dataTables()).map((one) => one.name), ...old.table ? [old.table] : []]);
  const table = select('Table', [...names].map((one) => [one, one]), old.table ?? '');
  const dialect = select('Conditions in', dialects.filter(([id]) => id !== 'mysql'), toDialect(old.dialect));
  const good = input({ required: true, value: old.good, placeholder: 'status < 500' }), valid = input({ value: old.valid, placeholder: 'path <> \'/health\'' });
  const target = input({ type: 'number', step: 'any', min: 0, max: 100, required: true, value: old.target ?? 99.9 });
  const period = input({ type: 'number', min: 1, required: true, value: old.periodDays ?? 30 });
  return editWatch(levels, old, {
    body: [
      h('div', 'fields', field('Table', table), field('Target, in percent', target), field('Period, in days', period), field('Conditions in', dialect)),
      h('div', 'fields', field('Good events', good), field('Valid events (optional)', valid, 'Only these count. By default all do.')),
    ],
    read: () => ({
      table: table.value, dialect: toDialect(dialect.value), good: good.value, valid: valid.value.trim(), target: target.valueAsNumber, periodDays: period.valueAsNumber,
    }),
    preview: async (definition) => reportStats(await post('api/v1/service-level-preview', definition)),
  });
}
