// The live tail, live views, interim answers and NRQL.

import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import { call, click, errors, look, openAsOperator, page, push, rowsOf, runQuery, see, seeTotal, serve, until } from './harness.js';

const line = (i) => ({
  timestamp: Date.now() - 1000 - i * 5000, level: ['info', 'info', 'warn', 'info', 'error'][i % 5], service: ['api', 'web', 'db'][i % 3], status: i % 5 === 4 ? 500 : 200,
  message: i % 5 === 4 ? 'payment timed out' : `served request ${i}`, http: { path: `/items/${i}` },
});
const log = (message) => push('logs', [{ ...line(0), timestamp: Date.now(), message }]);
const standing = async () => (await rowsOf("SELECT COUNT(*) FROM sys.queries WHERE state = 'STANDING'"))[0][0];

before(async () => {
  await push('logs', Array.from({ length: 600 }, (_, i) => line(i)));
  await openAsOperator();
});

test('tails a table, searches it, and pauses', async () => {
  await click('Live tail', 'link');
  await see('served request 0');
  await log('<img src=x> arrived');
  await see('<img src=x> arrived', page.locator('.tail details').first());
  assert.equal(await page.locator('.tail details').count(), 200);

  await page.locator('.tail summary').nth(2).press('Enter');
  await see('"path": "/items/1"');
  await log('while paused');
  await see('1 newer row');
  await look('tail');
  assert.equal(await page.getByText('while paused').count(), 0);
  await click('Resume');
  await see('while paused');

  await page.getByLabel('Search').fill('"timed out" db');
  await until(async () => await page.locator('.tail details').count() === 40);
  await page.reload();
  await page.getByLabel('Search').fill("o'clock");
  await see('No row matches yet');
  await log("five o'clock");
  await see("five o'clock");
  await click('Home', 'link');
  await until(async () => await standing() === 0);
});

test('Explore goes live on a growing table', async () => {
  await page.goto('/#/explore/logs');
  await seeTotal(603);
  await until(async () => await standing() > 2);
  await log('one more');
  await seeTotal(604);
  await look('explore-live');
  await click('Live');
  await until(async () => await standing() === 0);
});

test('a dashboard shares one connection, and makes it again', async () => {
  const view = { table: 'logs', time: '24h', split: 'service' };
  await call('/api/v1/dashboards/ops', { refreshSeconds: 3600, tiles: ['total', 'trend', 'top'].map((show) => ({ title: show, show, view })) });
  await page.route('**/api/v1/live', (route) => route.abort(), { times: 2 });
  await page.goto('/#/dashboards/ops');
  await see('Reconnecting');
  const request = await page.waitForRequest('**/api/v1/live');
  assert.equal(request.postDataJSON().queries.length, 5);
  await log('and another');
  await seeTotal(605);
  await page.getByRole('button', { name: 'Live', pressed: true }).waitFor();
  errors.splice(0, Infinity, ...errors.filter((error) => !error.includes('ERR_FAILED')));
});

test('polls what cannot be kept up', async (t) => {
  let rows = '{"__time": "2024-01-01"}\n';
  const host = await serve(t, (_, reply) => reply.end(rows));
  await rowsOf(`CREATE EXTERNAL TABLE far (__time TIMESTAMP) USING http(uris => 'http://${host}/far.json')`);
  await call('/api/v1/dashboards/far', { refreshSeconds: 2, tiles: ['far', 'logs'].map((table) => ({ title: table, show: 'total', view: { table } })) });
  await page.goto('/#/dashboards/far');
  await seeTotal(1);
  await see('Polling');
  rows += rows;
  await seeTotal(2);
  await click('Home', 'link');
});

test('draws a series in NRQL', async () => {
  await page.goto('/#/query');
  await page.getByLabel('Dialect').selectOption('nrql');
  await page.getByRole('textbox', { name: 'Query' }).pressSequentially('FROM lo');
  for (const typed of [' SELECT count(*) FACET status TIMES', ' 5 minutes // by status']) {
    await page.keyboard.press('Tab');
    await page.keyboard.type(typed);
  }
  await page.keyboard.press('Control+Enter');
  await see('500', page.locator('.legend'));
  assert.deepEqual(await page.locator('.editor .token-keyword').allTextContents(), ['FROM', 'SELECT', 'FACET', 'TIMESERIES', 'minutes']);
  await look('nrql');
  await page.reload();
  assert.equal(await page.getByLabel('Dialect').inputValue(), 'nrql');
  await page.getByLabel('Dialect').selectOption('druid');
});

test('labels an interim answer', async () => {
  // The server's own events, with the last held back until the page has been looked at.
  await call('/druid/v2/sql', { query: "INSERT INTO days SELECT TIME_SHIFT(__time, 'P1D', -status) AS __time, service FROM logs PARTITIONED BY DAY" });
  await page.evaluate(() => {
    const { fetch: original } = window;
    window.fetch = async (address, options) => {
      if (!address.endsWith('progressive')) return original(address, options);
      const body = JSON.parse(options.body);
      const text = await (await original(address, { ...options, body: JSON.stringify({ ...body, context: { ...body.context, progressInterval: 0 } }) })).text();
      const cut = text.indexOf('event: result') + 20, bytes = (part) => new TextEncoder().encode(part);
      return new Response(new ReadableStream({
        start(stream) {
          stream.enqueue(bytes(text.slice(0, cut)));
          window.finish = () => stream.enqueue(bytes(text.slice(cut)));
        },
      }));
    };
  });
  await runQuery('SELECT service, COUNT(*) AS n FROM days GROUP BY 1 ORDER BY 1');
  await see(/From the newest \d+% of the rows/);
  await see('Interim');
  assert.equal(await page.getByRole('button', { name: 'Download' }).count(), 0);
  await look('interim');
  await page.evaluate(() => window.finish());
  await see('3 rows in');
  await page.getByRole('cell', { name: '205', exact: true }).waitFor();
});
