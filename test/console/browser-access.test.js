// Users, roles and keys, and what each of them is shown.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { before, test } from 'node:test';
import { answer, call, click, expectRefusals, look, openAsOperator, page, push, row, runQuery, see, seeTotal, server, token } from './harness.js';

const pagesOffered = () => page.locator('.sidebar > div a').allTextContents();

async function signIn(user, secret) {
  await page.getByLabel('User', { exact: true }).fill(user);
  await page.getByLabel('Password or token').fill(secret);
  await answer('Sign in');
}

async function signOut() {
  await page.getByTitle('Signed in as').click();
  await click('Sign out');
  await see('Sign in to Ogham');
}

before(async () => {
  await push('orders', ['eu', 'eu', 'us'].map((region) => ({ region })));
  await push('salaries', [{ amount: 1 }]);
  await call('/api/v1/dashboards/sales', { refreshSeconds: 30, tiles: [{ title: 'Orders', show: 'total', view: { table: 'orders' } }] });
  await openAsOperator();
});

let key;

test('an administrator makes a role, a user and a key', async () => {
  await runQuery('SELECT amount FROM salaries');
  await page.goto('/#/access?tab=roles');
  await click('New role');
  await page.getByLabel('Name').fill('europe');
  await page.getByLabel('Tables').fill('orders');
  await page.getByLabel('Row filter').fill("region = 'eu'");
  await look('new-role');
  await answer('Save');
  await see("Read orders where region = 'eu'");
  await look('roles');

  await click('Users', 'link');
  await click('New user');
  await page.getByLabel('Name').fill('ann');
  await page.getByLabel('Password').fill('sésame ouvre');
  await page.getByLabel('reader').uncheck();
  await page.getByLabel('europe').check();
  await look('new-user');
  await answer('Save');
  await see('europe', row('ann'));

  await click('API keys', 'link');
  await click('New key');
  await page.getByLabel('Name').fill('collector');
  await answer('Create');
  key = await page.getByLabel('API key', { exact: true }).inputValue();
  await answer('Done');
  await see('ingester', row('collector'));
  await look('keys');
  await click('Audit', 'link');
  await see('/api/v1/keys/collector');
});

test('a reader sees her rows, and nothing that she may not do', async () => {
  await page.goto('/#/home');
  await signOut();
  await signIn('ann', 'not her password');
  await see('do not match');
  await signIn('ann', 'sésame ouvre');
  await see('Nothing needs attention');
  expectRefusals(401);
  assert.deepEqual((await pagesOffered()).filter((title) => ['Load', 'Access', 'Cluster'].includes(title)), []);
  await page.getByTitle('Signed in as ann').click();
  await see('europe');
  await look('account');
  await page.keyboard.press('Escape');

  for (const address of ['explore', 'dashboards/sales', 'tables/orders', 'query', ...await page.locator('.sidebar > div a').evaluateAll((all) => all.map((a) => a.hash.slice(2)))]) {
    await page.goto(`/#/${address}`);
    await page.waitForFunction(() => document.querySelector('.page :is(h1, .empty, .notice)') && !document.querySelector('.skeleton'));
    if (address === 'explore' || address === 'dashboards/sales') await seeTotal(2);
    assert.deepEqual(await page.getByRole('alert').allTextContents(), [], address);
    assert.doesNotMatch(await page.locator('main').textContent(), /salaries/, address);
    assert.deepEqual(await page.getByRole('button', { name: /^(New (?!tab$|query$)|Save|Submit|Restore|More actions)/ }).allTextContents(), [], address);
  }
  await page.goto('/#/access');
  await see('Your roles do not allow this page');
});

test('she changes her password, and goes on after her session ends', async () => {
  await page.getByTitle('Signed in as ann').click();
  await click('Change password…');
  await page.getByLabel('Present password').fill('sésame ouvre');
  await page.getByLabel('New password').fill('another one');
  await answer('Change password');
  await see('Password changed');
  await call('/api/v1/users/ann', { password: 'reset by admin' });
  await click('Tables', 'link');
  await see('You have been signed out');
  await signIn('ann', 'reset by admin');
  await see('orders', page.getByRole('table'));

  const session = await page.evaluate(() => sessionStorage.getItem('ogham.token'));
  await signOut();
  assert.equal((await fetch(`${server}/api/v1/whoami`, { headers: { Authorization: `Bearer ${session}` } })).status, 401);
  expectRefusals(401);
});

test('a writer in another tenant loads a file, and makes an alert of a query', async () => {
  await call('/api/v1/tenants/shop', {});
  await call('/api/v1/users/bo', { password: 'long enough', roles: ['reader', 'ingester'] }, 'shop');
  await signIn('shop/bo', 'long enough');
  await click('Load', 'link');
  await page.locator('[type=file]').setInputFiles({ name: 'sales.csv', mimeType: 'text/csv', buffer: Buffer.from('time,sold\n2024-01-01,3\n') });
  await see('sold', page.getByRole('table'));
  await click('Load');
  await see('Loaded 1 row into sales');
  await runQuery('SELECT SUM(sold) FROM sales');
  await click('Make an alert');
  await page.getByLabel('Name').fill('sold');
  await answer('Save');
  await see('Firing', row('The whole result'));
  await click('Home', 'link');
  await see('The alert sold is firing');
  assert.equal(await page.getByRole('alert').count(), 1);
  await signOut();
  expectRefusals(401);
});

test('a key that only ingests is told so', async () => {
  await signIn('', key);
  await click('Home', 'link');
  await see('Your roles read no table');
  assert.deepEqual(await pagesOffered(), ['Home']);
  await signOut();
  expectRefusals(401);
});

test('signs in through a provider, and revokes the key', async () => {
  let asked;
  await page.route('**/api/v1/sign-in', (route) => {
    if (route.request().method() === 'GET') return route.fulfill({ json: { required: true, oidc: { authorizationEndpoint: `${server}/provider`, clientId: 'ogham' } } });
    const { code, verifier, redirectUri } = route.request().postDataJSON();
    const proven = code === 'granted' && redirectUri === asked.redirect_uri && createHash('sha256').update(verifier).digest('base64url') === asked.code_challenge;
    return route.fulfill({ json: { token: proven ? token : 'unproven' } });
  });
  await page.route('**/provider?*', (route) => {
    asked = Object.fromEntries(new URL(route.request().url()).searchParams);
    return route.fulfill({ status: 302, headers: { Location: `${asked.redirect_uri}?code=granted&state=${asked.state}` } });
  });
  await page.goto('/?code=granted&state=of-another-tab');
  await see('not begun in this tab');
  await page.goto('/#/access?tab=api-keys');
  await page.reload();
  await click('Use single sign-on');
  await click('More for collector');
  await click('Revoke…');
  await answer('Revoke key');
  await see('No API keys yet');
  expectRefusals(401);
});
