// How long a table keeps its rows: a simple choice, or Druid's rules in full.

import { get, path, post } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { count } from '../../lib/format.js';
import { coordinator } from '../../lib/paths.js';
import { records } from '../../lib/query.js';
import { me } from '../../lib/session.js';
import { sql } from '../../lib/sql.js';
import { button, card, input, select, toast } from '../../ui/controls.js';
import { confirm } from '../../ui/dialog.js';
import { editJson } from '../../ui/json-dialog.js';
import { region } from '../../ui/states.js';
import { table } from '../../ui/table.js';

/** @typedef {{type: string, period?: string, interval?: string, tieredReplicants?: Record<string, number>}} Rule */

/** @type {Record<string, string>} */
const units = { D: 'day', W: 'week', M: 'month', Y: 'year' };

/** @param {string} [period] */
const simplePeriod = (period = '') => /^P(\d+)([DWMY])$/.exec(period)?.slice(1);

/** @param {string} period */
function periodLabel(period) {
  const [amount, unit] = simplePeriod(period) ?? [];
  return unit ? count(Number(amount), units[unit]) : period;
}

/** @param {Rule} rule */
function ruleLabel({ type, period, interval }) {
  const verb = type.startsWith('drop') ? 'Drop' : type.startsWith('load') ? 'Keep' : 'Keep on every server';
  if (period) return `${verb} rows ${type === 'dropBeforeByPeriod' ? 'older than' : 'of the last'} ${periodLabel(period)}`;
  return interval ? `${verb} rows in ${interval}` : `${verb} all remaining rows`;
}

/** @param {string} name @param {string} period */
async function consequence(name, period) {
  const [{ n }] = await records(sql`SELECT COALESCE(SUM(num_rows), 0) AS n FROM sys.segments
    WHERE datasource = ${name} AND TIME_PARSE("end") <= TIME_SHIFT(CURRENT_TIMESTAMP, ${period}, -1)`);
  return `${n ? `About ${count(n, 'row')} will be dropped soon` : 'No rows are that old yet'}, and others will go as they age. Dropped rows can be restored for 7 days.`;
}

/** The simple choice owns one rule, the first, and leaves the others alone. @param {string} name @param {Rule[]} rules @param {(rules: Rule[]) => Promise<void>} save */
function simpleForm(name, rules, save) {
  const limit = rules[0]?.type === 'dropBeforeByPeriod' ? simplePeriod(rules[0].period) : undefined, others = rules.slice(limit ? 1 : 0);
  const amount = input({ type: 'number', min: 1, max: 9999, required: true, value: limit?.[0] ?? 30, 'aria-label': 'Age', hidden: !limit });
  const unit = select('Unit', Object.entries(units).map(([code, word]) => [code, `${word}s`]), limit?.[1] ?? 'D');
  const mode = select('Retention', [['all', 'Set no age limit'], ['recent', 'Drop rows older than']], limit ? 'recent' : 'all', (value) => (amount.hidden = unit.hidden = value === 'all'));
  unit.hidden = !limit;

  async function apply() {
    if (mode.value === 'all') return save(others);
    if (!amount.reportValidity()) return undefined;
    const period = `P${amount.valueAsNumber}${unit.value}`;
    return confirm(`Keep only the last ${periodLabel(period)}?`, await consequence(name, period), 'Change retention', () => save([{ type: 'dropBeforeByPeriod', period }, ...others]));
  }

  return h('div', 'stack padded retention', h('div', 'row', mode, amount, unit, button('Save', apply, { look: 'primary' })),
    h('small', null, 'Age is that of a row’s __time. Rows go a whole time chunk at a time, once all of the chunk is too old.'));
}

/** @param {string} name @param {AbortSignal} signal */
export function retentionTab(name, signal) {
  /** @param {Rule[] | string} rules */
  async function save(rules) {
    await post(coordinator + path`/rules/${name}`, rules);
    toast('Retention changed');
    await view.refresh();
  }

  const view = region(signal, (wanted) => Promise.all([name, '_default'].map((owner) => get(coordinator + path`/rules/${owner}`, wanted))), ([own, defaults]) => [
    me.can.admin && card('How long rows are kept', simpleForm(name, own, save)),
    card('Rules, of which the first that fits a segment decides', table(/** @type {Rule[]} */ ([...own, ...defaults]), [
      ['Rule', (rule) => h('b', null, ruleLabel(rule))],
      ['Warm copies', (rule) => Object.entries(rule.tieredReplicants ?? {}).map(([tier, copies]) => `${copies} in ${tier}`).join(', ')],
      ['Set for', (rule) => h('span', 'muted', own.includes(rule) ? 'This table' : 'All tables')],
    ]), me.can.admin && button('Edit as JSON', () => editJson({
      title: `Rules of ${name}`, action: 'Save rules', value: own, submit: save,
      about: 'Druid’s load, drop and broadcast rules. They take effect at once: rows that a drop rule matches leave the table, and can be restored for 7 days.',
    }), { look: 'quiet' })),
  ]);
  return view.element;
}
