// Schemas, keys, deleted rows and external tables.

import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import { answer, click, expectRefusals, look, openAsOperator, page, push, row, rowsOf, runQuery, see, serve } from './harness.js';

before(openAsOperator);

const statement = (text) => page.getByRole('textbox', { name: 'Statement' }).fill(text);

test('makes a table with a key, and shows its paths', async () => {
  await page.goto('/#/tables');
  await click('New table');
  await click('With a primary key…');
  await answer('Create');
  await click('orders', 'link');
  await see('Primary key', row('id'));
  await push('orders', Array.from({ length: 20 }, (_, id) =>
    ({ id, revision: 1, v: id % 4 ? id : 'n/a', '<b>': 1, ...id < 5 && { http: { status: 200 }, items: [{ sku: 'a' }, { sku: 'b' }] } })));
  await page.reload();
  await see('Version', row('revision'));
  await see('long × 15', row('string × 5'));
  await see('25%', row('http.status'));
  await see('10 values', row('items[].sku'));
  await see('"<b>"');
  await look('schema');
  await page.getByLabel('Find a path').fill('SKU');
  assert.equal(await page.locator('tbody tr').count(), 1);
});

test('counts deleted rows, and lists the schema’s history', async () => {
  await runQuery('DELETE FROM orders WHERE id IN (10, 11)');
  await see(/^1 row in/);
  await page.goto('/#/tables');
  await see('2 deleted · 18');
  await page.goto('/#/tables/orders?tab=segments');
  await row('Published').getByRole('cell', { name: '2', exact: true }).waitFor();
  await click('History', 'link');
  await see('Appeared', row('http.status'));
  await look('history');
});

test('defines, shows and drops an external table', async (t) => {
  const host = await serve(t, (_, reply) => reply.end('currency,rate\nEUR,1.1\nGBP,1.3\n'));
  await page.goto('/#/tables');
  await click('New table');
  await click('External…');
  await statement('CREATE EXTERNAL TABLE rates USING');
  await answer('Create');
  await page.getByRole('dialog').getByRole('alert').waitFor();
  await statement(`CREATE EXTERNAL TABLE rates USING http(uris => 'http://${host}/rates.csv')`);
  await look('new-external');
  await answer('Create');
  await see(host, row('rates'));
  await look('tables');
  await click('rates', 'link');
  await see('double', row('rate'));
  await look('external');
  await click('More for rates');
  await click('Drop table…');
  await answer('Drop table');
  await click('orders', 'link');
  assert.deepEqual(await rowsOf("SELECT 1 FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_NAME = 'rates'"), []);
  expectRefusals(400);
});

test('keeps no password in the browser, and explains a DELETE without running it', async () => {
  await runQuery("CREATE EXTERNAL TABLE far USING postgres(password => 'hunter2')");
  await page.getByRole('alert').waitFor();
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify(localStorage)), /hunter2/);
  await page.getByRole('textbox', { name: 'Query' }).fill('DELETE FROM orders WHERE id < 5');
  await click('Explain');
  await page.getByRole('heading', { name: 'Plan' }).waitFor();
  assert.deepEqual(await rowsOf('SELECT COUNT(*) FROM orders'), [[18]]);
  expectRefusals(400);
});
