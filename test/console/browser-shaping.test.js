// Rules, the service map and pipelines.

import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import { answer, call, click, look, openAsOperator, page, produce, push, row, rowsOf, see } from './harness.js';

before(openAsOperator);

const statement = (text) => page.getByRole('textbox', { name: 'Statement' }).fill(text);

test('a rule is tried, saved, counted and dropped', async () => {
  const events = [{ message: 'paid with 4111111111111111 <b>' }, { message: 'nothing to hide' }];
  await push('logs', events);
  await page.goto('/#/ingestion?tab=rules');
  await see('No rules');
  await click('New rule');
  await statement("CREATE RULE cards ON logs\nMASK '\\d{16}' IN message WITH '[card]'");
  await answer('Dry run');
  await see('It matches 1 of 2 recent events');
  await see('paid with [card] <b>', page.locator('ins'));
  await look('dry-run');
  await answer('Save');
  await see('Mask', row('cards'));
  await push('logs', events);
  await row('cards').getByRole('cell', { name: '1', exact: true }).waitFor();
  await look('rules');
  await click('More for cards');
  await click('Edit…');
  await answer('Save');
  await click('More for cards');
  await click('Drop…');
  await answer('Drop rule');
  await see('No rules');
});

/** Spans in which each service calls the next, and the last a database. */
function trace(id, services) {
  const text = (key, stringValue) => ({ key, value: { stringValue } }), spanId = (n) => `${id}${n}`.padStart(16, '0'), time = `${Date.now()}000000`;
  const span = (n, kind, attributes = []) => ({
    traceId: String(id).padStart(32, '0'), spanId: spanId(n), parentSpanId: n ? spanId(n - 1) : undefined, name: 'work', kind, attributes, startTimeUnixNano: time, endTimeUnixNano: time,
  });
  return services.map((service, i) => ({
    resource: { attributes: [text('service.name', service), text('host.name', `host-${i}`)] },
    scopeSpans: [{ spans: [span(2 * i, 2), span(2 * i + 1, 3, i === services.length - 1 ? [text('db.system', 'postgresql'), text('db.name', 'shop')] : [])] }],
  }));
}

test('the service map is switched on, and drawn from traces', async () => {
  await click('Service map', 'link');
  await click('Add the OpenTelemetry rules');
  await see('No service has been seen');
  const traces = [['web', 'checkout', 'payments'], ['web', 'search'], ['web', 'payments'], ['mobile', 'checkout', 'stock']];
  await call('/v1/traces', { resourceSpans: traces.flatMap((services, i) => trace(i + 1, services)) });
  await page.locator('.call').nth(8).waitFor({ state: 'attached', timeout: 60_000 });
  await page.getByRole('button', { name: /^checkout/ }).press('Enter');
  await see('mobile (service)\nweb (service)');
  await see('host-1 (host)');
  assert.equal(await page.locator('.call.chosen').count(), 4);
  await look('service-map');
});

test('a pipeline shows its counters', { skip: !process.env.OGHAM_TEST_KAFKA && 'OGHAM_TEST_KAFKA is not set' }, async () => {
  const servers = process.env.OGHAM_TEST_KAFKA, prefix = `console-${Date.now()}`;
  await produce(`${prefix}-a`, [{ id: 'a1', site: 'news' }, { id: 'a2', site: 'maps' }, { id: 'a3', site: 'mail' }]);
  await produce(`${prefix}-i`, [{ auction: 'a1', price: 0.5 }, { auction: 'a2', price: 0.25 }]);
  await rowsOf(`CREATE STREAM impressions (auction VARCHAR, price DOUBLE) USING kafka(servers => '${servers}', topic => '${prefix}-i')`);
  await page.goto('/#/ingestion?tab=pipelines');
  await click('New stream');
  await statement(`CREATE STREAM auctions (id VARCHAR, site VARCHAR) USING kafka(servers => '${servers}', topic => '${prefix}-a')`);
  await answer('Create');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await click('New pipeline');
  await answer('Create');
  await see('Running');
  await row('auctions').getByRole('cell', { name: '3', exact: true }).first().waitFor();
  await see('5', page.locator('.stats > div', { hasText: 'Events read' }));
  await look('pipelines');
  await click('Suspend');
  await see('Suspended');
  await click('More for ads');
  await click('Drop…');
  await answer('Drop pipeline');
  await see('No pipelines');
});
