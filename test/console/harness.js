// A browser pointed at the server that OGHAM_URL names, the ways to drive it, and the data that the tests load.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { after, afterEach } from 'node:test';
import { fileURLToPath } from 'node:url';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Kafka, logLevel, Partitioners } from 'kafkajs';
import { chromium } from 'playwright-core';

export const { OGHAM_URL: server, OGHAM_ADMIN_TOKEN: token } = process.env;

const local = (path) => fileURLToPath(new URL(path, import.meta.url));

const browser = await chromium.launch({
  executablePath: execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim(),
  args: ['--disable-gpu', '--disable-quic'],
});

/** Any error in the page's console fails the test. With OGHAM_CONSOLE_FROM_DISK, edits show without a new build. */
export const page = await browser.newPage({ baseURL: server, viewport: { width: 1360, height: 860 } }), errors = [];
page.setDefaultTimeout(20_000);
page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
page.on('pageerror', (error) => errors.push(error.stack));
if (process.env.OGHAM_CONSOLE_FROM_DISK) {
  await page.route('**/console/**', (route) => route.fulfill({ path: local(`../../web/static/${route.request().url().split('/console/')[1]}`) }));
}
after(() => browser.close());
afterEach(async (t) => {
  if (t.passed === false) await picture(`failed ${t.name}`);
  assert.deepEqual(errors.splice(0), []);
});

/** OGHAM_CONSOLE_SCREENSHOTS names a folder for pictures of the pages, and of each failure. */
async function picture(name) {
  const folder = process.env.OGHAM_CONSOLE_SCREENSHOTS;
  if (folder) await page.screenshot({ path: `${folder}/${name}.png` });
}

/** Calls the server directly, to set things up or to check what the console did. */
export async function call(path, body, tenant) {
  const reply = await fetch(server + path, {
    method: body === undefined ? 'GET' : 'POST',
    headers: { Authorization: `Bearer ${token}`, 'Content-Type': 'application/json', ...tenant && { 'Ogham-Tenant': tenant } },
    body: typeof body === 'object' ? JSON.stringify(body) : body,
  });
  if (!reply.ok) throw new Error(`${path}: ${await reply.text()}`);
  return JSON.parse(await reply.text() || 'null');
}

export const click = (name, role = 'button') => page.getByRole(role, { name, exact: true }).first().click();
export const answer = (name) => page.getByRole('dialog').getByRole('button', { name, exact: true }).click();
export const see = (text, within = page) => within.getByText(text).first().waitFor();
export const seeTotal = (amount) => page.locator(`.total b[title="${amount.toLocaleString('en')}"]`).first().waitFor();
export const rowsOf = (query) => call('/druid/v2/sql', { query, resultFormat: 'array' });

/** Chromium logs each refused request, so a step that provokes some says which. */
export function expectRefusals(status) {
  const others = errors.filter((error) => !error.includes(`responded with a status of ${status}`));
  assert.ok(others.length < errors.length, `no request was refused with ${status}`);
  errors.splice(0, Infinity, ...others);
}

export async function runQuery(text) {
  await page.goto('/#/query');
  await page.getByRole('textbox', { name: 'Query' }).fill(text);
  await page.keyboard.press('Control+Enter');
}

export async function serve(t, handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

export const push = (table, events) => call(`/api/v1/tables/${table}/events`, events.map((event) => JSON.stringify(event)).join('\n'));
export const row = (text) => page.getByRole('row').filter({ hasText: text });

/** Sends events to a topic of the Kafka that OGHAM_TEST_KAFKA names. */
export async function produce(topic, events) {
  const producer = new Kafka({ brokers: [process.env.OGHAM_TEST_KAFKA], logLevel: logLevel.NOTHING }).producer({ createPartitioner: Partitioners.DefaultPartitioner });
  await producer.connect();
  await producer.send({ topic, messages: events.map((event) => ({ value: JSON.stringify(event) })) });
  await producer.disconnect();
}

export async function until(holds) {
  for (let tries = 0; !await holds(); tries++) {
    assert.ok(tries < 200, `never so: ${holds}`);
    await page.waitForTimeout(100);
  }
}

/** Opens the console with the admin token. */
export async function openAsOperator() {
  await page.goto('/');
  await page.getByLabel('Password or token').fill(token);
  await answer('Sign in');
  await page.getByRole('heading', { name: 'Home' }).waitFor();
  expectRefusals(401);
}

/** Checks that the page, as it stands, has finished loading and fits a phone. */
export async function look(name) {
  await page.waitForFunction(() => !document.querySelector('.skeleton'));
  await picture(name);
  const size = page.viewportSize();
  await page.setViewportSize({ width: 390, height: 780 });
  await page.waitForFunction(() => [...document.querySelectorAll('main, dialog')].every((part) => part.scrollWidth <= part.clientWidth));
  await page.setViewportSize(size);
}

const madeUpEdit = (i) => ({
  timestamp: new Date(Date.UTC(2016, 5, 27) + i * 15_000).toISOString(),
  channel: `#${['en', 'en', 'en', 'sv', 'sv', 'de', 'fr'][i % 7]}.wikipedia`,
  page: `Page ${i % 311}`, user: `User ${i % 53}`, namespace: i % 5 ? 'Main' : 'Talk', added: i * 37 % 900,
});

/** Druid's sample of Wikipedia edits if it lies beside the repository, and otherwise a likeness of it. */
export function wikipedia() {
  const path = local('../../../shared/public/druid-wikipedia/wikipedia.json.gz');
  const buffer = existsSync(path) ? readFileSync(path) : gzipSync(Array.from({ length: 5000 }, (_, i) => JSON.stringify(madeUpEdit(i))).join('\n'));
  return {
    file: { name: 'wikipedia.json.gz', mimeType: 'application/gzip', buffer },
    edits: gunzipSync(buffer).toString().trim().split('\n').map((line) => JSON.parse(line)),
  };
}
