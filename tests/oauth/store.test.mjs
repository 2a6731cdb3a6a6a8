// A caller's own store and callbacks, and the time that each may take.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { McpClient } from 'mcp-wasm-client';
import { reply, Script } from './scripted.mjs';

const connect = (script, auth, more) =>
  McpClient.connect({
    url: script.url,
    fetch: script.fetch,
    auth: { login: script.login, user: 'first', ...auth },
    ...more,
  });
const visit = async (...options) => (await connect(...options)).close();
const sessionKey = (store) => [...store.keys()].find((key) => key.endsWith('.session'));

test('a store needs a user, and each user and server has records of their own', async () => {
  const [script, store] = [new Script(), new Map()];
  await assert.rejects(visit(script, { store, user: undefined }), { code: 'config', message: /`user`/ });
  await assert.rejects(visit(script, { store: {} }), { code: 'config', message: /store.get/ });
  await visit(script, { store });
  await visit(script, { store });
  for (const [other, user] of [
    [script, 'second'],
    [new Script('https://other.example.com'), 'first'],
  ]) {
    other.requests = [];
    await assert.rejects(visit(other, { store, user, login: undefined }), { code: 'unauthorized' });
    assert.ok(other.requests.every(({ headers }) => !headers.authorization));
  }
  assert.equal(script.logins.length, 1);
});

test('a record that is damaged, or of another version, counts as none', async () => {
  const [script, store] = [new Script(), new Map()];
  await visit(script, { store });
  for (const spoil of [(text) => text.slice(0, 20), (text) => text.replace('"version":1', '"version":2')]) {
    store.set(sessionKey(store), spoil(store.get(sessionKey(store))));
    await visit(script, { store });
  }
  assert.equal(script.logins.length, 3);
});

test("the caller's secret is not stored, and a wrong one does not cost the tokens", async () => {
  const [script, store] = [new Script(), new Map()];
  await visit(script, { store, clientId: 'id', clientSecret: 'of the client' });
  assert.doesNotMatch([...store.values()].join(), /of the client/);
  script.access = undefined;
  script.routes['/token'] = ({ headers }) =>
    headers.authorization ? undefined : reply(401, { error: 'invalid_client' });
  await assert.rejects(visit(script, { store }), { code: 'config', message: /clientSecret/ });
  await visit(script, { store, clientId: 'id', clientSecret: 'of the client' });
  assert.equal(script.logins.length, 1);
});

for (const [when, delayMs] of [
  ['before', 0],
  ['just after', 50],
]) {
  test(`O1 the loser of a race between processes takes the tokens that the winner saves ${when} the refusal`, async () => {
    const [script, store] = [new Script(), new Map()];
    await visit(script, { store });
    script.access = undefined;
    script.routes['/token'] = () => {
      const tokens = script.issue();
      const session = {
        ...JSON.parse(store.get(sessionKey(store))),
        ...tokens,
        authorization: `Bearer ${tokens.access_token}`,
      };
      const save = () => store.set(sessionKey(store), JSON.stringify(session));
      if (delayMs) setTimeout(save, delayMs);
      else save();
    };
    await visit(script, { store, login: undefined });
    assert.match(store.get(sessionKey(store)), /secret-refresh-2/);
  });
}

test("a refresh runs inside the store's lock, which is released", async () => {
  const script = new Script();
  let held = 0;
  const store = Object.assign(new Map(), { lock: (_, work) => (held++, work().finally(() => held--)) });
  await using client = await connect(script, { store });
  script.access = undefined;
  script.routes['/token'] = () => assert.equal(held, 1);
  await client.callTool('any');
  assert.deepEqual([held, script.grants()], [0, ['authorization_code', 'refresh_token']]);
});

test('tokens that a failing store did not take are kept, and saved later', async () => {
  const [script, store, warnings] = [new Script(), new Map(), []];
  await using client = await connect(script, { store }, { onWarning: (text) => warnings.push(text) });
  store.set = () => Promise.reject(new Error('full'));
  for (const _ of [1, 2]) {
    script.access = undefined;
    await client.callTool('any');
    delete store.set;
  }
  assert.match(warnings.join(), /full.*in memory only/);
  assert.match(store.get(sessionKey(store)), /secret-refresh-3/);
});

test('O1 a refresh that prolongs the same token is shared too', async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() });
  const script = new Script();
  script.tokens = { access_token: 'the-same', expires_in: 60 };
  await using client = await connect(script);
  t.mock.timers.tick(60_000);
  await Promise.all(Array.from({ length: 10 }, () => client.callTool('any')));
  assert.deepEqual(script.grants(), ['authorization_code', 'refresh_token']);
});

test('O5 credentials outlast a network fault', async () => {
  const script = new Script();
  await using client = await connect(script);
  script.access = undefined;
  script.routes['/token'] = () => Promise.reject(new TypeError('fetch failed'));
  await assert.rejects(client.callTool('any'), { code: 'connection' });
  script.routes = {};
  await client.callTool('any');
  assert.equal(script.logins.length, 1);
});

test('a page that has just come back from a login is not sent away again', async () => {
  const [script, store] = [new Script(), new Map()];
  const { authorizationUrl } = await visit(script, { store, login() {} }).catch((error) => error);
  script.routes['/mcp'] = () => reply(401);
  const auth = { store, callback: script.login(authorizationUrl), login: assert.fail };
  await assert.rejects(visit(script, auth), { code: 'unauthorized', message: /needs a login/ });
});

test('a callback that is loaded again after a refresh still finds its login, and a stray one does not', async () => {
  const [script, store] = [new Script(), new Map()];
  const { authorizationUrl } = await visit(script, { store, login() {} }).catch((error) => error);
  const callback = script.login(authorizationUrl);
  await visit(script, { store, callback });
  script.access = undefined;
  await visit(script, { store });
  await visit(script, { store, callback });
  await assert.rejects(visit(script, { store, callback: `${callback}x` }), { message: /belongs to no login/ });
  assert.deepEqual(script.grants(), ['authorization_code', 'refresh_token']);
});

test("a cached result does not outlive its user's login", async () => {
  const script = new Script();
  await using client = await connect(script, {}, { cacheTtlMs: 60_000, cacheTools: ['any'] });
  const served = () =>
    script.sentTo('/mcp').filter(({ fields, headers }) => fields.method === 'tools/call' && headers.authorization);
  await client.callTool('any');
  await client.callTool('any');
  await client.signOut();
  await client.callTool('any');
  assert.equal(served().length, 2);
  assert.deepEqual(
    script.sentTo('/revoke').map(({ fields }) => fields.token),
    ['secret-refresh-1', 'secret-access-1'],
  );
});

test('an assertion is asked for afresh, and told its audience', async () => {
  const [script, audiences] = [new Script(), []];
  await using client = await connect(script, { assertion: (audience) => `jwt-${audiences.push(audience)}` });
  script.access = undefined;
  await client.callTool('any');
  assert.deepEqual(audiences, Array(2).fill({ issuer: script.issuer, resource: script.url }));
  assert.deepEqual(
    script.sentTo('/token').map(({ fields }) => fields.assertion),
    ['jwt-1', 'jwt-2'],
  );
});

for (const [who, limitMs, stall] of [
  ['person', 600_000, (script, wait) => ({ login: (address) => wait().then(() => script.login(address)) })],
  ['authorization server', 20_000, (script, wait) => void (script.routes['/token'] = wait)],
  ['store', 20_000, (_, wait) => ({ store: Object.assign(new Map(), { delete: wait }) })],
]) {
  test(`the ${who} has ${limitMs} ms, and no more`, async (t) => {
    t.mock.timers.enable({ apis: ['setTimeout', 'Date'], now: Date.now() });
    const after = async (ms) => {
      const [script, warnings] = [new Script(), []];
      const wait = async () => {
        await new Promise(setImmediate);
        t.mock.timers.tick(ms);
        await new Promise(setImmediate);
      };
      await visit(script, stall(script, wait), { onWarning: (text) => warnings.push(text) }).catch(({ message }) =>
        warnings.push(message),
      );
      return warnings.join();
    };
    assert.equal(await after(limitMs - 1), '');
    assert.match(await after(limitMs + 1), new RegExp(`${who}.* gave no answer in ${limitMs} ms`));
  });
}
