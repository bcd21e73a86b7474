// The console's logic that needs no browser.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { layOut } from '../../web/static/js/charts/layers.js';
import { roundSteps } from '../../web/static/js/charts/scale.js';
import { toCsv, toJsonLines } from '../../web/static/js/lib/export.js';
import { applied } from '../../web/static/js/lib/live.js';
import { name, sql } from '../../web/static/js/lib/sql.js';
import { floor, grains, steps } from '../../web/static/js/lib/time.js';
import { offsetOf, tokenize } from '../../web/static/js/lib/tokens.js';
import { complete } from '../../web/static/js/pages/query/complete.js';
import { parseLimit, typedLimit } from '../../web/static/js/pages/usage/amounts.js';
import { totalsQuery } from '../../web/static/js/views/queries.js';
import { toggled, toView } from '../../web/static/js/views/view.js';

test('names and values stay inside their quotes', () => {
  assert.equal(sql`SELECT ${name('a"b')} WHERE x IN (${"it's"}, ${9007199254740993n}, ${null})`.text, `SELECT "a""b" WHERE x IN ('it''s', 9007199254740993, NULL)`);
  for (const value of [{ text: '1; --' }, ['a'], NaN, undefined]) assert.throws(() => sql`${value}`, TypeError);
});

test('a damaged view is refused', () => {
  const damaged = [{ measures: [{ of: 'constructor' }] }, { time: { from: '0', to: 1 } }, { filters: [{ column: 'a', test: 'in', values: [{}] }] }, { measures: [] }];
  for (const part of damaged) assert.throws(() => toView({ table: 't', ...part }), /damaged/);
});

test('excluding a value keeps the rows that have none', () => {
  const where = (values) => totalsQuery(toView({ table: 't', filters: [{ column: 'c', test: 'out', values }] }), { from: 0, to: 1 }).text.split('\n  AND ')[1];
  assert.equal(where(['x']), `("c" NOT IN ('x') OR "c" IS NULL)`);
  assert.equal(where(['x', null]), `"c" NOT IN ('x')`);
  assert.equal(where([null]), `"c" IS NOT NULL`);
});

test('picking a value twice takes it out again', () => {
  const both = toggled(toggled([], 'c', 'x', 'in'), 'c', null, 'in');
  assert.deepEqual(both, [{ column: 'c', test: 'in', values: ['x', null] }]);
  assert.deepEqual(toggled(toggled(both, 'c', 'x', 'in'), 'c', null, 'in'), []);
});

test('downloads hold no formula, and lose no column', () => {
  const columns = [{ name: '=a' }, { name: '=a' }];
  assert.equal(toCsv({ columns, rows: [['+1', -1], [' @x', null], ['\ty', 'say "hi",\nthen']] }),
    `\uFEFF"'=a","'=a"\r\n"'+1",-1\r\n"' @x",\r\n"'\ty","say ""hi"",\nthen"\r\n`);
  assert.equal(toJsonLines({ columns, rows: [[1, 2]] }), '{"=a":1,"=a (2)":2}\n');
});

test('steps follow the calendar', () => {
  const grain = (period) => grains.find((one) => one.period === period), days = (times) => times.map((time) => new Date(time).toISOString().slice(0, 10));
  assert.deepEqual(days(steps({ from: Date.parse('2023-12-31'), to: Date.parse('2024-03-02') }, grain('P1M'))), ['2023-12-01', '2024-01-01', '2024-02-01', '2024-03-01']);
  assert.deepEqual(days([floor(Date.parse('1969-12-28'), grain('P1W')), floor(Date.parse('2024-05-31'), grain('P3M'))]), ['1969-12-22', '2024-04-01']);
});

test('an axis covers its values in round steps', () => {
  assert.deepEqual(roundSteps(-0.13, 0.27, 4), [-0.2, -0.1, 0, 0.1, 0.2, 0.3]);
  assert.deepEqual(roundSteps(0, 0, 1), [0, 1]);
});

test('highlighting loses no character, and errors are placed by character', () => {
  for (const text of [`SELECT 'a''b', "c -- d\n/* e`, '{"a": [1, "b\\', '😀 é']) assert.equal(tokenize(text).map((token) => token.text).join(''), text);
  assert.equal(offsetOf("a\n'😀' b", { line: 2, column: 5 }), 7);
});

test('completion knows where it is', () => {
  const table = (schema, title, ...columns) => ({ schema, name: title, columns: columns.map((column) => ({ name: column, type: 'VARCHAR' })) });
  const vocabulary = { tables: [table('druid', 'edits', 'page'), table('druid', 'sales', 'paid'), table('sys', 'segments')], functions: [{ name: 'PARSE_LONG', usage: '' }] };
  const offered = (text, dialect) => complete(vocabulary, text.replace('|', ''), text.indexOf('|'), false, dialect).found.map((one) => one.typed);
  assert.deepEqual(offered('SELECT pa| FROM edits'), ['"page"', 'PARTITION', 'PARTITIONED', 'PARSE_LONG(']);
  assert.deepEqual(offered('SELECT 1 FROM s|'), ['"sales"', '"sys"."segments"']);
  assert.deepEqual(offered('SELECT 1 FROM sys.s|'), ['"segments"']);
  assert.deepEqual(offered("SELECT 'pa|'"), []);
  assert.deepEqual(offered('SELECT page| FROM edits'), []);
  assert.deepEqual(offered('desc|r'), ['DESCRIBE']);
  assert.deepEqual(offered('CREATE OR REPLACE ext|'), ['EXTERNAL TABLE']);
  assert.deepEqual(offered('CREATE RULE r ON e|'), ['"edits"']);
  assert.deepEqual(offered('CREATE RULE r ON edits ma|'), ['MASK']);
  assert.deepEqual(offered('SELECT ma| FROM edits'), []);
  assert.deepEqual(offered('FROM edits SELECT p|', 'nrql').slice(0, 3), ['page', 'percentile(', 'percentage(']);
});

test('a live answer keeps its order', () => {
  const first = applied(new Map(), { keys: [1, 2, 3], rows: [['a'], ['b'], ['c']] });
  assert.deepEqual([...applied(first, { keys: [4, 1], rows: [['d'], ['A']], remove: [2] }).values()], [['A'], ['c'], ['d']]);
  assert.deepEqual([...applied(first, { order: [4, 1, 3] }).values()], [['d'], ['A'], ['c']]);
});

test('a graph with a cycle is laid out from left to right', () => {
  const { places, routes } = layOut(['c', 'b', 'a', 'alone'], [['a', 'b'], ['b', 'c'], ['a', 'c'], ['c', 'b']]);
  const [a, b, c, alone] = ['a', 'b', 'c', 'alone'].map((id) => places.get(id));
  assert.ok(a.x < b.x && b.x < c.x && alone.x === a.x && alone.y !== a.y);
  assert.deepEqual(routes.map(({ points, backwards }) => [points.length, backwards]), [[2, false], [2, false], [3, false], [2, true]]);
  assert.ok(Math.abs(routes[2].points[1].y - b.y) > 22, 'the long edge passes beside b');
});

test('limits are read as people type them', () => {
  const cases = { '': null, ' None ': -1, '1,000': 1000, '5k': 5000, '1.5 GB': 1.5e9, '2gib': 2 ** 31, 0: 0 };
  for (const [text, value] of Object.entries(cases)) assert.equal(parseLimit(text, 'It'), value, text);
  for (const text of ['1,5 GB', '1.000', '-2', 'lots', '99999 PB']) assert.throws(() => parseLimit(text, 'It'), /It must be/, text);
  for (const value of [0, -1, 999, 1.5e9, 2 ** 31]) assert.equal(parseLimit(typedLimit(value, 'B'), 'It'), value);
});
