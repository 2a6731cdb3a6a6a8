// Logins in real workerd, against a real authorization server.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { convertV4MiniflareOptions, Miniflare } from 'miniflare';
import { root } from '../../scripts/toolchain.mjs';
import { logInAs, serveProtected } from './provider.mjs';

const modules = ['tests/oauth/worker.mjs', 'pkg/index.workerd.js', 'pkg/json-schema.js', 'pkg/index.wasm'].map(
  (file) => ({
    type: file.endsWith('.wasm') ? 'CompiledWasm' : 'ESModule',
    path: path.join(root, file),
  }),
);

test('in workerd', async (t) => {
  const server = await serveProtected();
  const offline = { host: '127.0.0.1', cf: false, telemetry: { enabled: false } };
  const bindings = { bindings: { SERVER: server.url }, kvNamespaces: ['TOKENS'] };
  const worker = new Miniflare(
    convertV4MiniflareOptions({ ...offline, ...bindings, compatibilityDate: '2026-12-01', modulesRoot: root, modules }),
  );
  t.after(() => worker.dispose().then(server.close));
  const home = await worker.ready;
  const visit = async (user, url = home) => (await fetch(url, { headers: { user } })).json();
  let callback;

  await t.test('a login starts in one request and finishes in another', async () => {
    const { code, authorizationUrl } = await visit('first');
    assert.equal(code, 'unauthorized');
    callback = await logInAs('first', authorizationUrl);
    assert.match((await visit('second', callback)).message, /belongs to no login/);
    assert.deepEqual(await visit('first', callback), { sum: '3' });
    assert.deepEqual(await visit('first'), { sum: '3' });
  });

  await t.test('the callback can be loaded twice', async () => {
    assert.deepEqual(await visit('first', callback), { sum: '3' });
    assert.deepEqual(server.grants, ['authorization_code']);
  });

  await t.test('O1 fifty overlapping requests share one refresh', async () => {
    await server.expireTokens();
    const results = await Promise.all(Array.from({ length: 50 }, () => visit('first')));
    assert.deepEqual(results, Array(50).fill({ sum: '3' }));
    assert.deepEqual(server.grants, ['authorization_code', 'refresh_token']);
  });

  await t.test('each user has a login of their own', async () => {
    await visit('second', await logInAs('second', (await visit('second')).authorizationUrl));
    for (const user of ['first', 'second']) {
      server.users.length = 0;
      assert.deepEqual(await visit(user), { sum: '3' });
      assert.deepEqual(new Set(server.users), new Set([user]));
    }
  });
});
