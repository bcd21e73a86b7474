import { h } from '../../lib/dom.js';
import { number } from '../../lib/format.js';
import { meter } from '../../ui/controls.js';
import { table } from '../../ui/table.js';

/** @type {Record<string, number>} */
const millisPer = { h: 3_600_000, m: 60_000, s: 1000, ms: 1, µs: 1e-3, ns: 1e-6 };

/** Reads one line of EXPLAIN. @param {string} line */
function step(line) {
  const [, indent, operator, detail, rows, time, facts] = /^( *)(\S*)(.*?)(?: {2}\[rows=(\d+) time=([^\s\]]+)(.*)\])?$/s.exec(line) ?? [];
  const millis = [...(time ?? '').matchAll(/([\d.]+)(\D+)/g)].reduce((sum, [, amount, unit]) => sum + Number(amount) * millisPer[unit], 0);
  return { depth: indent.length / 2, operator, detail, rows, time, millis, facts };
}

/** Each step's time includes that of the steps beneath it. @param {string[]} lines */
export function planView(lines) {
  const steps = lines.map(step), longest = Math.max(...steps.map((one) => one.millis));
  return h('div', 'query-body plan', table(steps, [
    ['Step', (one) => h('div', { class: 'step', style: { '--depth': String(one.depth) } },
      h('b', null, one.operator), h('code', null, one.detail), one.facts && h('small', null, one.facts)), 'prose'],
    ['Rows', (one) => one.rows && number(BigInt(one.rows)), 'number'],
    ['Time', (one) => one.time, 'number'],
    ['', (one) => one.time && meter(one.millis / longest, one.time)],
  ]));
}
