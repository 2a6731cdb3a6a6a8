// Logins in real Chromium, against a real authorization server.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { launchChromium, servePackage } from '../support/browser.mjs';
import { logInAs, serveProtected } from './provider.mjs';

const browser = await launchChromium();
after(() => browser.close());

const ISOLATED = { 'cross-origin-opener-policy': 'same-origin' };

/** An app that connects as it loads, or, if `isLazy`, when it is asked to. */
async function open(t, { auth = {}, isLazy = false, headers, path = '/', before = '', ...options } = {}) {
  const server = await serveProtected(options);
  const html = `<!doctype html><title>App</title><script type="module">
    import { McpClient, handleOAuthCallback } from '/pkg/index.browser.js';
    ${before}
    const auth = ${JSON.stringify(auth)};
    if (auth.redirectUri) auth.redirectUri = location.origin + auth.redirectUri;
    window.connect = (more) => (window.connecting = McpClient.connect({ url: '${server.url}', auth, ...more }));
    ${isLazy ? 'window.received = handleOAuthCallback()' : 'connect().catch(() => {})'};
  </script>`;
  const [site, context] = [await servePackage({ html, headers }), await browser.newContext()];
  t.after(() => context.close().then(() => Promise.all([site.close(), server.close()])));
  const newTab = async () => {
    const tab = await context.newPage();
    await tab.goto(site.url + path, { waitUntil: 'commit' });
    return tab;
  };
  const loginPage = async () => {
    const find = () => context.pages().find((page) => page.url().startsWith(`${server.issuer}/interaction`));
    while (!find()) await sleep(20, undefined, { signal: t.signal });
    return find();
  };
  return { server, site, context, newTab, loginPage, page: await newTab() };
}

async function approve(page) {
  await page.fill('[name=login]', 'first');
  await page.fill('[name=password]', 'any');
  await page.click('text=Sign-in >> nth=-1');
  // A popup may close before the click is reported.
  await page.click('text=Continue').catch((error) => assert.ok(page.isClosed(), error));
}

async function connected(page) {
  await page.waitForFunction(() => 'connecting' in window);
  return page.evaluate(() =>
    connecting.then(
      () => 'connected',
      ({ code, message, authorizationUrl }) => ({ code, message, authorizationUrl }),
    ),
  );
}

async function add(page) {
  assert.equal(await connected(page), 'connected');
  return page.evaluate(async () => (await (await connecting).callTool('add', { a: 1, b: 2 })).content[0].text);
}

async function survivesReloadAndExpiry(page, server) {
  assert.equal(await add(page), '3');
  await page.reload();
  assert.equal(await add(page), '3');
  const before = server.grants.length;
  await sleep(server.tokens.at(-1).remainingTTL * 1000 + 1000);
  assert.equal(await add(page), '3');
  await server.expireTokens();
  await page.reload();
  assert.equal(await add(page), '3');
  assert.deepEqual(server.grants.slice(before), ['refresh_token', 'refresh_token']);
  assert.equal(server.grants.lastIndexOf('authorization_code'), 0);
}

/** The first token lasts four seconds. */
const shortLived = (lifetimes = [4]) => ({ tokenSeconds: () => lifetimes.pop() ?? 600 });

test('a popup login completes, and survives a reload and an expiry', async (t) => {
  const { page, server, loginPage } = await open(t, shortLived());
  const popup = await loginPage();
  assert.equal(await popup.evaluate(() => window.opener), null);
  await Promise.all([popup.waitForEvent('close'), approve(popup)]);
  await survivesReloadAndExpiry(page, server);
});

test('a redirect login completes, returns to its address, and survives a reload and an expiry', async (t) => {
  const path = '/app?tab=tools#top';
  const { page, server, site, loginPage } = await open(t, {
    auth: { login: 'redirect' },
    path,
    loginHeaders: ISOLATED,
    ...shortLived(),
  });
  assert.equal(await loginPage(), page);
  await approve(page);
  await page.waitForURL(site.url + path);
  await survivesReloadAndExpiry(page, server);
});

for (const [who, options] of [
  ['the login page', { loginHeaders: ISOLATED }],
  ['both pages', { loginHeaders: ISOLATED, headers: ISOLATED }],
]) {
  test(`B8 a popup login completes with a strict opener policy on ${who}`, async (t) => {
    const { page, loginPage } = await open(t, options);
    const popup = await loginPage();
    await Promise.all([popup.waitForEvent('close'), approve(popup)]);
    assert.equal(await add(page), '3');
  });
}

test('B1 a 401 whose challenge the browser hides leads to the well-known metadata', async (t) => {
  const { page, loginPage } = await open(t, { exposesChallenge: false });
  await approve(await loginPage());
  assert.equal(await add(page), '3');
});

for (const login of ['popup', 'redirect']) {
  test(`a ${login} login can return to a page of its own that never connects`, async (t) => {
    const { page, site, server, loginPage } = await open(t, {
      auth: { login, redirectUri: '/callback' },
      isLazy: true,
      path: '/app',
    });
    await page.waitForFunction(() => 'connect' in window);
    await page.evaluate(() => void connect());
    await approve(await loginPage());
    if (login === 'redirect') {
      await page.waitForURL(`${site.url}/app`);
      await page.waitForFunction(() => 'connect' in window);
      // Twice, as a framework's strict mode does.
      await page.evaluate(() => Promise.all([connect(), connect()]).then(() => {}));
    }
    assert.equal(await add(page), '3');
    assert.deepEqual(server.grants, ['authorization_code']);
  });
}

test('a blocked popup gives the address, and a link to it finishes the login', async (t) => {
  const { page } = await open(t, { before: 'window.open = () => null;' });
  const { code, authorizationUrl } = await connected(page);
  assert.equal(code, 'unauthorized');
  await page.goto(await logInAs('first', authorizationUrl));
  assert.equal(await add(page), '3');
});

test('a refused login is an error, and does not redirect again', async (t) => {
  const { page, site, loginPage } = await open(t, { auth: { login: 'redirect' } });
  await (await loginPage()).click('text=Cancel');
  await page.waitForURL(`${site.url}/`);
  assert.match((await connected(page)).message, /access_denied/);
});

test('a login that was aborted can still be finished in its popup', async (t) => {
  const { page, loginPage } = await open(t, { isLazy: true });
  await page.waitForFunction(() => 'connect' in window);
  await page.evaluate(
    () => void connect({ signal: (window.controller = new AbortController()).signal }).catch(() => {}),
  );
  const popup = await loginPage();
  await page.evaluate(() => controller.abort());
  assert.equal(await page.evaluate(() => connecting.catch(({ name }) => name)), 'AbortError');
  await approve(popup);
  await popup.waitForFunction(() => window.received);
  await page.evaluate(() => void connect());
  assert.equal(await add(page), '3');
});

test('O1 tabs share one login and one refresh, and nothing usable outlives the last', async (t) => {
  const { page, server, newTab, loginPage } = await open(t);
  await approve(await loginPage());
  assert.equal(await add(page), '3');
  const tabs = [page, await newTab(), await newTab()];
  await Promise.all(tabs.map(add));
  await server.expireTokens();
  assert.deepEqual(await Promise.all(tabs.map(add)), ['3', '3', '3']);
  assert.deepEqual(server.grants, ['authorization_code', 'refresh_token']);

  const stored = await page.evaluate(async () => {
    const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
    const entries = await done(
      (await done(indexedDB.open('mcp-oauth'))).transaction('mcp-oauth').objectStore('mcp-oauth').getAll(),
    );
    return [
      ...entries.map(({ data }) => new TextDecoder().decode(data)),
      JSON.stringify([localStorage, sessionStorage]),
    ];
  });
  assert.equal(stored.length, 2);
  assert.ok(!stored.join().includes(server.tokens.at(-1).jti));

  await Promise.all(tabs.map((tab) => tab.close()));
  const requests = server.users.length;
  await newTab();
  await loginPage();
  assert.equal(server.users.length, requests);
});

for (const [what, before] of Object.entries({
  'opening the database': `indexedDB.open = () => {
    delete indexedDB.open;
    throw new Error('Storage is busy.');
  };`,
  "taking the key's lock": `navigator.locks.request = (name, ...rest) => {
    if (!name.includes('.key.')) return LockManager.prototype.request.call(navigator.locks, name, ...rest);
    delete navigator.locks.request;
    return Promise.reject(new Error('Storage is busy.'));
  };`,
})) {
  test(`a failure in ${what} is reported, and the next connect tries again`, async (t) => {
    const { page, loginPage } = await open(t, { before });
    assert.match((await connected(page)).message, /Storage is busy/);
    await page.evaluate(() => void connect());
    await approve(await loginPage());
    assert.equal(await add(page), '3');
  });
}

test("other sessions' ciphertext is pruned after a week", async (t) => {
  const { page } = await open(t, { before: 'window.open = () => null;' });
  const otherKeys = (ages = {}) =>
    page.evaluate(async (ages) => {
      const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
      const entries = (await done(indexedDB.open('mcp-oauth')))
        .transaction('mcp-oauth', 'readwrite')
        .objectStore('mcp-oauth');
      for (const [key, days] of Object.entries(ages)) entries.put({ savedAt: Date.now() - days * 86_400_000 }, key);
      const keys = await done(entries.getAllKeys());
      await new Promise((resolve) => (entries.transaction.oncomplete = resolve));
      return keys.filter((key) => !key.includes('mcp-oauth'));
    }, ages);
  await connected(page);
  assert.deepEqual(await otherKeys({ old: 7.1, recent: 6.9 }), ['old', 'recent']);
  await page.reload();
  await connected(page);
  assert.deepEqual(await otherKeys(), ['recent']);
});
