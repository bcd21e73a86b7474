// Tenants, their limits and usage, and cells.

import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import { answer, call, click, expectRefusals, look, openAsOperator, page, push, row, runQuery, see } from './harness.js';

before(async () => {
  await push('secrets', [{ n: 1 }]);
  await openAsOperator();
});

test('the operator makes a tenant, and limits it', async () => {
  await page.goto('/#/cluster?tab=tenants');
  await click('New tenant');
  await page.getByLabel('Name').fill('shop');
  await answer('Create');
  await click('Default limits');
  await page.getByLabel('Standing queries').fill('1,000');
  await page.getByLabel('Queries at once').fill('20');
  await answer('Save');
  await click('More for shop');
  await click('Limits…');
  await page.getByLabel('Stored').fill('lots');
  await answer('Save');
  await see('Stored must be a number');
  await page.getByLabel('Stored').fill('1.5 GB');
  await page.getByLabel('Scanned by a query').fill('1');
  await page.getByLabel('Queries at once').fill('none');
  await click('Add a lane');
  await page.keyboard.type('low');
  await page.getByLabel('Its value').fill('2');
  await look('limits');
  await answer('Save');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  const { given, effective } = await call('/api/v1/tenants/shop/limits');
  assert.deepEqual(given, { storedBytes: 1.5e9, scannedBytesPerQuery: 1, concurrentQueries: -1, 'lane:low': 2 });
  assert.equal(effective.standingQueries, 1000);
});

test('acts in it, and sees its usage and refusals', async () => {
  await call('/api/v1/tables/orders/events', '{"n": 1} {"n": 2} {"n": 3}', 'shop');
  await page.getByTitle('Act in shop').click();
  await see('orders', page.getByRole('table'));
  assert.equal(await page.getByText('secrets').count(), 0);
  await runQuery('SELECT SUM(n) FROM orders');
  await see('scannedBytesPerQuery', page.getByRole('alert'));
  await click('Usage', 'link');
  await see('1.5 GB', row('Stored'));
  await row('Scanned by a query').getByRole('cell', { name: '1', exact: true }).waitFor({ timeout: 90_000 });
  await see('3', page.locator('.stats > div', { hasText: 'Events ingested' }));
  await look('usage');
  expectRefusals(400);
});

test('leaves it, looks at its cell, and deletes it', async () => {
  await click('Acting in shop');
  await click('Leave shop');
  await see('default', row('shop'));
  await look('tenants');
  await click('More for shop');
  await click('Move to a cell…');
  await answer('Move');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await click('Cells', 'link');
  await see('2 tenants');
  await see('Enough', row('Historicals'));
  await look('cells');
  await click('Tenants', 'link');
  await click('More for shop');
  await click('Delete…');
  await page.getByLabel('Type its name').fill('shop');
  await answer('Delete tenant');
  await row('shop').waitFor({ state: 'detached' });
  assert.deepEqual((await call('/api/v1/tenants')).map(({ name }) => name), ['default']);
});
