// Alerts, silences, receivers and service levels.

import assert from 'node:assert/strict';
import { text } from 'node:stream/consumers';
import { before, test } from 'node:test';
import { answer, call, click, expectRefusals, look, openAsOperator, page, push, row, see, serve, until } from './harness.js';

const hour = 3_600_000, dialog = page.getByRole('dialog');

before(async () => {
  const past = Array.from({ length: 1980 }, (_, i) => ({ timestamp: Date.now() - 4 * hour - i * hour / 3, service: 'web', status: i % 99 ? 200 : 500 }));
  await push('requests', [...past, ...Array.from({ length: 20 }, (_, i) => ({ service: i < 10 ? '<i>api</i>' : 'web', status: i < 8 || i > 17 ? 500 : 200 }))]);
  await openAsOperator();
});

test('an alert is previewed, fires for one facet, and tells a receiver', async (t) => {
  const notices = [];
  const host = await serve(t, async (request, reply) => reply.end(String(notices.push(`${request.headers['x-team']} ${await text(request)}`))));
  await click('Alerts', 'link');
  await see('No alerts yet');
  await click('Receivers', 'link');
  await click('New receiver');
  await page.getByLabel('Name').fill('ops');
  await page.getByLabel('URL').fill(`http://${host}/hook`);
  await click('Add a header');
  await page.keyboard.type('X-Team');
  await page.getByLabel('Its value').fill('web');
  await answer('Save');
  await click('More for ops');
  await click('Send a test');
  await see('ops took the test');
  assert.match(notices.pop(), /^web /);
  await look('receivers');

  await page.goto('/#/alerts');
  await click('New alert');
  await page.getByLabel('Name').fill('errors');
  await page.getByRole('textbox', { name: 'Query' }).fill('FROM requests SELEKT');
  await answer('Preview');
  await dialog.getByRole('alert').waitFor();
  await page.getByRole('textbox', { name: 'Query' }).fill('FROM requests SELECT count(*) WHERE status = 500 FACET service SINCE 1 hour ago');
  await page.getByLabel('Threshold').fill('5');
  await page.getByLabel('Check every').selectOption('1');
  await page.getByLabel('ops').check();
  await answer('Preview');
  await see('Firing', row('<i>api</i>'));
  await see('OK', row('service = web'));
  await look('new-alert');
  await answer('Save');
  await see('Open', page.locator('.card', { hasText: 'History' }));
  await until(() => notices.some((notice) => notice.includes('firing')));
  await see('Firing', row('service = <i>api</i>'));
  await look('alert');
  await click('Home', 'link');
  await see('The alert errors is firing');
  expectRefusals(400);
});

test('a facet is silenced, and an edit ends its incident', async () => {
  await click('Look', 'link');
  await click('Silence…');
  await page.getByLabel('Why').fill('deploying');
  await look('new-silence');
  await answer('Silence');
  await see('Silenced');
  await page.goto('/#/alerts?tab=silences');
  await see('Active', row('alertname is errors, service is <i>api</i>'));
  await look('silences');

  await page.goto('/#/alerts');
  await see('silenced', row('errors'));
  await look('alerts');
  await click('More for errors');
  await click('Edit…');
  await page.getByLabel('Threshold').fill('50');
  await answer('Save');
  await see('OK', row('errors'));
  assert.deepEqual((await call('/api/v1/alerts/errors')).receivers, ['ops']);
  await click('More for errors');
  await click('Pause');
  await see('Paused', row('errors'));
  await click('History', 'link');
  await see(/Recovered|Alert changed/, row('errors'));
  await look('incidents');
});

test('a service level shows attainment, budget and burn', async () => {
  await click('Service levels', 'link');
  await click('New service level');
  await page.getByLabel('Name').fill('availability');
  await page.getByLabel('Good events').fill('status < 500');
  await page.getByLabel('Target').fill('98');
  await answer('Preview');
  await see('98.5%', dialog);
  await look('new-level');
  await answer('Save');
  await see('40 are allowed', page.locator('main'));
  await see('25%', page.locator('main .stats'));
  await see('Firing', row('window = 1h'));
  await page.emulateMedia({ colorScheme: 'dark' });
  await look('level');
  await page.goto('/#/levels');
  await see('98.5%', row('availability'));
  await look('levels');
  await click('More for availability');
  await click('Delete…');
  await answer('Delete service level');
  await see('No service levels yet');
});
