// One person's first hour with the console. Each step builds on those before it.

import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { test } from 'node:test';
import { answer, call, click, errors, expectRefusals, look, page, produce, rowsOf, runQuery, see, seeTotal, serve, token, wikipedia } from './harness.js';

const { file, edits } = wikipedia();
const chooseFile = (name, text) => page.locator('[type=file]').setInputFiles({ name, mimeType: 'text/plain', buffer: Buffer.from(text) });

test('signs in', async () => {
  await page.goto('/');
  await page.getByLabel('Token').fill('wrong');
  await answer('Sign in');
  await see('does not accept that token');
  await look('sign-in');
  await page.getByLabel('Token').fill(token);
  await page.keyboard.press('Enter');
  await see('Welcome to Ogham');
  await see('Nothing needs attention');
  expectRefusals(401);
});

test('loads the Wikipedia file', async () => {
  await click('Load a file', 'link');
  await page.locator('[type=file]').setInputFiles(file);
  await see(edits[0].page, page.getByRole('table'));
  await click('Load');
  await see(`Loaded ${edits.length.toLocaleString('en')} rows into wikipedia`);
});

const english = edits.filter((edit) => edit.channel === '#en.wikipedia');

test('explores it', async () => {
  await click('Explore wikipedia', 'link');
  await seeTotal(edits.length);
  await page.getByRole('region', { name: 'channel' }).getByText('#en.wikipedia').click();
  await seeTotal(english.length);
  await click('Measure');
  await page.keyboard.type('sum added\n');
  await seeTotal(english.reduce((sum, edit) => sum + edit.added, 0));

  await page.locator('.canvas svg').waitFor();
  const { x, y, width } = await page.locator('.canvas').boundingBox();
  await page.mouse.move(x + width * 0.5, y + 60);
  await page.mouse.down();
  await page.mouse.move(x + width * 0.7, y + 60);
  await page.mouse.up();
  const { from, to } = JSON.parse(new URLSearchParams(page.url().split('?')[1]).get('view')).time;
  const within = (start, end) => english.filter((edit) => Date.parse(edit.timestamp) >= start && Date.parse(edit.timestamp) < end).length;
  await page.getByLabel('Compare with the period before').check();
  await page.reload();
  await seeTotal(within(from, to));
  await see(`from ${within(2 * from - to, from).toLocaleString('en')}`);

  await page.goBack();
  await page.goBack();
  await seeTotal(english.length);
  await click('Split');
  await page.keyboard.type('namespace\n');
  await see('Main', page.locator('.legend'));
  await page.locator('.events').scrollIntoViewIfNeeded();
  await see(english.map((edit) => edit.timestamp).sort().at(-1), page.locator('.events'));
});

test('saves a dashboard, which refreshes itself', async () => {
  await page.getByRole('button', { name: /^Rows/ }).click();
  await click('Save to dashboard');
  await page.getByLabel('Title').fill('<b>English</b> edits');
  await page.getByLabel('Show as').selectOption('total');
  await page.getByLabel('Dashboard', { exact: true }).fill('Wiki & co');
  await answer('Save');
  await click('Wiki & co', 'link');
  await see('<b>English</b> edits');
  await seeTotal(english.length);
  await click('Every 30 seconds');
  await click('Every 5 seconds');
  await call('/api/v1/tables/wikipedia/events', english[0]);
  await seeTotal(english.length + 1);
});

test('fixes a failing query', async () => {
  await runQuery('SELECT COUNT(*) AS edits,\n  chanel\nFROM wikipedia GROUP BY 2 ORDER BY 1 DESC');
  await see("did you mean 'channel'");
  assert.equal(await page.locator('.token-error').textContent(), 'chanel');
  await page.keyboard.press('Control+Shift+ArrowRight');
  await page.keyboard.type('cha');
  await page.keyboard.press('Tab');
  await page.keyboard.press('Control+Enter');
  await see('#en.wikipedia', page.getByRole('table'));
  await click('Bars');
  await see((english.length + 1).toLocaleString('en'), page.locator('.bars'));
  await click('Explain');
  await see('segmentsRead');
  expectRefusals(400);
});

test('keeps every digit, and keeps text as text', async () => {
  await runQuery(`SELECT 9223372036854775807 AS n, '<img src=x>' AS markup, '=1+1' AS formula`);
  await see('9223372036854775807', page.getByRole('table'));
  await see('<img src=x>', page.getByRole('table'));
  await click('Download');
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByRole('button', { name: /^CSV/ }).click()]);
  assert.equal(await readFile(await download.path(), 'utf8'), `\uFEFF"n","markup","formula"\r\n9223372036854775807,"<img src=x>","'=1+1"\r\n`);
});

test('scrolls 100,000 rows, and runs native queries', async () => {
  await runQuery('SELECT a.added FROM wikipedia AS a CROSS JOIN (SELECT page FROM wikipedia LIMIT 30) AS b');
  await see('Only the first 100,000 rows');
  await click('Table');
  await page.getByRole('table').press('End');
  await page.getByRole('rowheader', { name: '100000' }).waitFor();
  assert.ok(await page.getByRole('row').count() < 100);

  await runQuery(JSON.stringify({ queryType: 'timeseries', dataSource: 'wikipedia', intervals: ['2000/2020'], granularity: 'all', aggregations: [{ type: 'count', name: 'n' }] }));
  await page.getByRole('cell', { name: String(edits.length + 1), exact: true }).waitFor();
});

test('cancels a query from the Cluster page', async () => {
  await runQuery('SELECT MAX(a.added * b.added + c.added) FROM wikipedia AS a, wikipedia AS b, wikipedia AS c');
  await click('Cluster', 'link');
  await see('SELECT MAX(a.added');
  await click('Cancel');
  await answer('Cancel query');
  await see('No query is running');
  await click('Query', 'link');
  await see(/cancel/i, page.getByRole('alert'));
  errors.splice(0, Infinity, ...errors.filter((error) => !error.includes('status of 500'))); // unless its reply had begun
});

test('asks about an ambiguous file, and rolls it up', async () => {
  await page.goto('/#/load');
  await chooseFile('sales.csv', 'date;shop;sold\n01/02/2024;Cork;3\n01/02/2024;Cork;4\n02/02/2024;Sligo;5\n');
  await see('dateOrder', page.getByRole('alert'));
  await page.getByLabel('Date order').selectOption('dmy');
  await see('Sligo');
  await page.getByLabel('Rollup', { exact: true }).selectOption('day');
  await page.getByLabel('Rollup of sold').selectOption('longSum');
  await click('Load');
  await see('Explore sales');
  assert.deepEqual(await rowsOf('SELECT __time, shop, sold, "count" FROM sales ORDER BY 1'),
    [['2024-02-01T00:00:00.000Z', 'Cork', 7, 2], ['2024-02-02T00:00:00.000Z', 'Sligo', 5, 1]]);
  expectRefusals(400);
});

test('loads from a URL, and replays a reject', async (t) => {
  const host = await serve(t, (_, reply) => reply.end('{"time": "2024-05-01T00:00:00Z", "n": 1}\n{"time": "soon", "timestamp": "2024-05-02", "n": 2}\n'));
  await page.goto('/#/load/url');
  await page.getByLabel('URL').fill(`http://${host}/visits.json`);
  await click('Preview rows');
  await page.getByRole('combobox', { name: 'Time column' }).selectOption('time');
  await see('1 record in the preview cannot be stored');
  await page.getByLabel('Set bad rows aside').check();
  await click('Load');
  await see('Loaded 1 row into visits');
  await click('Home', 'link');
  await see('1 record for visits could not be stored');
  await click('Look', 'link');
  await see('"n": 2}', page.getByRole('table', { name: 'Rows' }));
  await click('Replay…');
  await answer('Replay');
  await see('No rejects');
  assert.deepEqual(await rowsOf('SELECT SUM(n) FROM visits'), [[3]]);
});

async function startReading(brokers, topic) {
  await page.goto('/#/load/kafka');
  await page.getByLabel('Brokers').fill(brokers);
  await page.getByLabel('Topic').fill(topic);
  await click('Preview rows');
  await page.getByLabel('Table', { exact: true }).fill('clicks');
}

test('sets up Kafka ingestion', async (t) => {
  const brokers = process.env.OGHAM_TEST_KAFKA, topic = `console-${Date.now()}`;
  if (brokers) {
    await produce(topic, edits.slice(0, 300));
    await startReading(brokers, topic);
    await see(edits[0].timestamp, page.getByRole('table'));
    await click('Start reading');
    await click('Explore clicks', 'link');
    await seeTotal(300);
    await page.goto('/#/ingestion');
  } else {
    t.diagnostic('OGHAM_TEST_KAFKA is not set, so no rows are read');
    await startReading(await serve(t, () => {}), topic);
    await click('Start reading');
    await click('See the stream', 'link');
    errors.splice(0, Infinity, ...errors.filter((error) => !error.includes('responded with a status'))); // the preview, if it has given up yet
  }
  await click('Suspend');
  await see('Suspended');
  await click('More for clicks');
  await click('Terminate…');
  await answer('Terminate');
  await see('No streams');
});

test('changes retention', async () => {
  await page.goto('/#/tables');
  await click('wikipedia', 'link');
  await see('namespace');
  await click('Retention', 'link');
  await page.getByLabel('Retention').selectOption('recent');
  await page.getByLabel('Age', { exact: true }).fill('90');
  await page.getByLabel('Unit').selectOption('Y');
  await click('Save');
  await see('No rows are that old yet');
  await answer('Change retention');
  await see('Drop rows older than 90 years');
  assert.deepEqual(await call('/druid/coordinator/v1/rules/wikipedia'), [{ type: 'dropBeforeByPeriod', period: 'P90Y' }]);
});

test('drops a table after asking, and restores it', async () => {
  await page.goto('/#/tables/sales');
  await click('More actions');
  await click('Drop table…');
  await page.keyboard.press('Enter');
  assert.deepEqual(await rowsOf('SELECT SUM(sold) FROM sales'), [[12]]);
  const before = new Date().toISOString().slice(0, 19).replace(/:00$/, '');
  await page.waitForTimeout(1000); // the form counts whole seconds
  await click('More actions');
  await click('Drop table…');
  await answer('Drop table');
  await click('Restore a dropped table');
  await page.getByLabel('Table', { exact: true }).fill('sales');
  await page.getByLabel('As it was at').fill(before);
  await answer('Restore');
  await see('Restored sales, with 2 rows');
});

test('adds a lookup', async () => {
  await page.goto('/#/lookups');
  await click('New lookup');
  await page.getByLabel('Name').fill('countries');
  await answer('Save');
  await see('2 entries');
  assert.deepEqual(await rowsOf("SELECT LOOKUP('IE', 'countries')"), [['Ireland']]);
});

test('shows its own work on the built-in dashboard', async () => {
  await page.goto('/#/dashboards');
  await page.getByRole('link', { name: 'Ogham itself' }).click();
  const tile = (title) => page.locator('.tile', { hasText: title });
  await see('chanel', tile('Commonest errors'));
  await see('wikipedia', tile('Rows stored by table'));
});

test('opens every page on a narrow screen', async () => {
  await page.setViewportSize({ width: 390, height: 780 });
  await page.reload(); // forgets the cancelled query's error
  const tabs = ['schema', 'history', 'columns', 'segments', 'retention', 'compaction', 'rejects'].map((tab) => `tables/wikipedia?tab=${tab}`);
  for (const address of ['home', 'explore', 'query', 'tail', 'dashboards', 'dashboards/.ogham', 'load', 'tables', ...tabs, 'lookups', 'ingestion', 'alerts', 'levels', 'services', 'usage', 'access', 'cluster']) {
    await page.goto(`/#/${address}`);
    await page.waitForFunction(() => document.querySelector('.page h1') && !document.querySelector('.skeleton'));
    assert.deepEqual(await page.getByRole('alert').allTextContents(), [], address);
    assert.equal(await page.locator('main').evaluate((main) => main.scrollWidth - main.clientWidth), 0, `${address} is wider than the screen`);
  }
});
