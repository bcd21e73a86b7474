// The rules that events pass on their way in.

import { get } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { ago, number, words } from '../../lib/format.js';
import { select } from '../../lib/query.js';
import { name as quoted, sql } from '../../lib/sql.js';
import { badge, button } from '../../ui/controls.js';
import { confirm, dialog } from '../../ui/dialog.js';
import { more } from '../../ui/popover.js';
import { editStatement } from '../../ui/statement-dialog.js';
import { empty, failed, region } from '../../ui/states.js';
import { table } from '../../ui/table.js';
import { dryRun } from './dry-run.js';

/** @typedef {{name: string, table: string, like: boolean, action: string, statement: string, matched: number, failed: number, lastMatchedAt?: string, problem?: string}} Rule */

/** @param {AbortSignal} signal @returns {Promise<Rule[]>} */
const listRules = (signal) => get('api/v1/rules', signal);

/** The statement from its action on. @param {Rule} rule */
const actionOf = ({ statement, action }) => statement.slice(statement.indexOf(` ${action.toUpperCase()} `) + 1);

/** @param {Rule} [old] */
const editRule = (old) => editStatement({
  title: old ? `Edit ${old.name}` : 'New rule', action: 'Save',
  about: ['It applies to events from now on. The actions are ', h('code', null, 'DROP EVENTS'), ', ', h('code', null, 'DROP ATTRIBUTES a, b'), ', ',
    h('code', null, 'MASK'), ' or ', h('code', null, 'HASH \'regex\' IN a'), ', ', h('code', null, 'SET a = …'), ', ', h('code', null, 'ENTITY'), ' and ', h('code', null, 'RELATIONSHIP'), '.'],
  text: old?.statement.replace(/^CREATE /, 'CREATE OR REPLACE ') ?? "CREATE RULE no_debug ON logs\nDROP EVENTS WHERE level = 'debug'",
  tools(statement) {
    const outcome = h('div', 'stack');
    return [h('div', null, button('Dry run', async () => fill(outcome, await dryRun(statement.text()).catch((error) => failed(error))), { icon: 'play' })), outcome];
  },
});

/** @type {import('./page.js').Tab} */
export function rulesTab(signal) {
  const edit = (/** @type {Rule | undefined} */ rule) => editRule(rule).then(list.refresh);
  const tryOut = (/** @type {Rule} */ { name, statement }) =>
    dialog(`Dry run of ${name}`, h('div', 'stack', region(signal, () => dryRun(statement), (outcome) => outcome).element), { wide: true });
  const drop = (/** @type {Rule} */ { name }) => confirm(`Drop “${name}”?`, 'Events from now on pass without it. Stored rows stay as they are.', 'Drop rule',
    () => select(sql`DROP RULE ${quoted(name)}`).then(list.refresh));
  /** @type {ReturnType<typeof region>} */
  const list = region(signal, listRules, (all) => h('div', 'card', all.length ? table(all, [
    ['Rule', (rule) => [h('b', null, rule.name), h('small', { class: 'clip', title: rule.statement }, actionOf(rule)), rule.problem && h('small', 'toned bad', rule.problem)], 'prose'],
    ['Action', (rule) => badge(words(rule.action), rule.problem ? 'bad' : 'plain')],
    ['Table', (rule) => [rule.like && h('span', 'muted', 'like '), rule.table]],
    ['Matched', (rule) => number(rule.matched), 'number'],
    ['Failed', (rule) => h('span', rule.failed ? 'toned bad' : null, number(rule.failed)), 'number'],
    ['Last match', (rule) => (rule.lastMatchedAt ? ago(rule.lastMatchedAt) : '–'), 'number'],
    ['', (rule) => more(rule.name, [{ text: 'Edit…', act: () => edit(rule) }, { text: 'Dry run', act: () => tryOut(rule) }, { text: 'Drop…', danger: true, act: () => drop(rule) }]), 'actions'],
  ]) : empty('filter', 'No rules', 'A rule drops events or attributes, masks secrets or derives fields, before anything is stored. Try one on recent events first.')), 3000);
  return { actions: button('New rule', () => edit(undefined), { look: 'primary', icon: 'plus' }), body: list.element };
}
