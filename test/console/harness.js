// A browser pointed at the server that OGHAM_URL names, and the data that the tests load.

import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { gunzipSync, gzipSync } from 'node:zlib';
import { chromium } from 'playwright-core';

export const { OGHAM_URL: server, OGHAM_ADMIN_TOKEN: token } = process.env;

const local = (path) => fileURLToPath(new URL(path, import.meta.url));

/** Opens a page that notes every error in its console. With OGHAM_CONSOLE_FROM_DISK, edits show without a new build. */
export async function openBrowser() {
  const browser = await chromium.launch({
    executablePath: execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim(),
    args: ['--disable-gpu', '--disable-quic'],
  });
  const page = await browser.newPage({ baseURL: server, viewport: { width: 1360, height: 860 } }), errors = [];
  page.setDefaultTimeout(20_000);
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  page.on('pageerror', (error) => errors.push(error.stack));
  if (process.env.OGHAM_CONSOLE_FROM_DISK) {
    await page.route('**/console/**', (route) => route.fulfill({ path: local(`../../web/static/${route.request().url().split('/console/')[1]}`) }));
  }
  return { browser, page, errors };
}

/** Calls the server directly, to set things up or to check what the console did. */
export async function call(path, body) {
  const reply = await fetch(server + path, {
    method: body === undefined ? 'GET' : 'POST',
    headers: { Authorization: `Bearer ${token}`, 'Content-Type': 'application/json' },
    body: typeof body === 'object' ? JSON.stringify(body) : body,
  });
  if (!reply.ok) throw new Error(`${path}: ${await reply.text()}`);
  return JSON.parse(await reply.text() || 'null');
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
