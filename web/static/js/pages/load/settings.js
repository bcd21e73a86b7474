// The choices beside the preview.

import { fill, h } from '../../lib/dom.js';
import { isNumeric } from '../../lib/query.js';
import { checkbox, field, input, select } from '../../ui/controls.js';

/** @typedef {import('./plan.js').Plan} Plan */

/** @param {Plan} plan @param {() => void} changed */
function readingFields(plan, changed) {
  const set = (/** @type {string} */ option) => (/** @type {string} */ value) => {
    plan.reading[option] = value;
    changed();
  };
  /** @param {string} title @param {string} option @param {[string, string][]} options */
  const choice = (title, option, options) => field(title, select(title, [['', 'Automatic'], ...options], '', set(option)));
  /** @param {string} title @param {string} option @param {import('../../lib/dom.js').Attributes} attributes */
  const typed = (title, option, attributes) => field(title, input({ ...attributes, onchange: (/** @type {any} */ event) => set(option)(event.target.value.trim()) }));
  return h('div', 'fields',
    choice('Date order', 'dateOrder', [['dmy', 'Day first'], ['mdy', 'Month first']]),
    choice('Decimal mark', 'decimalMark', [['.', 'Point: 1.5'], [',', 'Comma: 1,5']]),
    choice('Delimiter', 'delimiter', [[',', 'Comma'], [';', 'Semicolon'], ['\t', 'Tab'], ['|', 'Pipe']]),
    typed('Encoding', 'encoding', { placeholder: 'utf-8' }),
    typed('Skip header rows', 'skipHeaderRows', { type: 'number', min: 0 }),
    typed('Text columns', 'textColumns', { placeholder: 'zip, code' }),
    typed('Names, if no header', 'columns', { placeholder: 'time, city, sales' }));
}

/** @param {Plan} plan @param {() => void} changed */
export function settings(plan, changed) {
  /** @param {Partial<Plan>} changes */
  function update(changes) {
    Object.assign(plan, changes);
    roles.hidden = !plan.rollup;
    changed();
  }

  const time = h('div'), roles = h('div', { class: 'roles', hidden: true });
  const timeFormat = input({ placeholder: 'Automatic', onchange: () => update({ timeFormat: timeFormat.value.trim() }) });
  const typedTime = input({ placeholder: 'Automatic', onchange: () => update({ timeColumn: typedTime.value.trim() }) });
  const rollup = select('Rollup', [['', 'Keep every row'], ['minute', 'Merge by minute'], ['hour', 'Merge by hour'], ['day', 'Merge by day']], '', (value) => update({ rollup: value }));
  const advanced = h('details', null, h('summary', null, 'How it is read'), h('div', 'stack',
    field('Time format', timeFormat, 'Such as iso, posix, millis or dd/MM/yyyy HH:mm.'), !plan.source.stream && readingFields(plan, changed)));
  fill(time, field('Time column', typedTime));

  /** @param {import('../../lib/query.js').Column} column */
  function role(column) {
    /** @type {[string, string][]} */
    const options = [['keep', 'Group by'], ['drop', 'Leave out'], ['doubleSum', 'Add up']];
    // A number may be a code or an id, so nothing is added up unasked. Nor are fractions dropped: they may come after the preview.
    if (column.type === 'BIGINT') options.push(['longSum', 'Add up, no fractions']);
    plan.roles.set(column.name, plan.roles.get(column.name) ?? 'keep');
    return [h('span', 'clip', column.name), select(`Rollup of ${column.name}`, isNumeric(column) ? options : options.slice(0, 2), plan.roles.get(column.name) ?? 'keep',
      (value) => update({ roles: plan.roles.set(column.name, /** @type {any} */ (value)) }))];
  }

  return {
    fields: [
      time,
      field('Rollup', rollup, 'Merged rows take less room, but the single rows are not kept.'), roles,
      advanced,
      !plan.source.stream && checkbox('Set bad rows aside instead of stopping', false, (skipBadRows) => update({ skipBadRows })),
    ],
    reveal: () => (advanced.open = true),
    /** Offers the columns that a sample found. @param {import('./sample.js').Sample} sample */
    offer({ fields, timeColumn, result }) {
      if (typedTime.isConnected && fields.length) {
        const automatic = plan.source.stream ? 'The message’s own time' : timeColumn && !plan.timeColumn ? `Automatic: ${timeColumn}` : 'Automatic';
        const names = fields.filter((name) => !name.startsWith('kafka.'));
        fill(time, field('Time column', select('Time column', [['', automatic], ...names.map((name) => /** @type {[string, string]} */ ([name, name]))],
          plan.timeColumn, (value) => update({ timeColumn: value }))));
      }
      if (!plan.rollup) fill(roles, result.columns.filter((column) => column.name !== '__time').map(role));
    },
  };
}
