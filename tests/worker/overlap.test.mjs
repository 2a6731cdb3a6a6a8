import assert from 'node:assert/strict';
import { test } from 'node:test';
import { scripted } from '../support/scripted.mjs';
import { serveEcho } from './echo-server.mjs';
import { serveWorkers } from './workerd.mjs';

const REQUESTS = 200;
const WAYS = {
  own: 'a client each',
  resumed: 'a client each from one snapshot',
  global: 'one global client',
  hub: 'one global hub',
};

async function serveSharing(t, way, options) {
  const worker = await serveWorkers(t, { entry: 'tests/worker/sharing-worker.mjs', bindings: { OPTIONS: options } });
  return { ...worker, ask: async (text) => (await fetch(`${worker.url}/${way}/${text}`)).text() };
}

for (const era of ['modern', 'session']) {
  for (const [way, description] of Object.entries(WAYS)) {
    test(`B6: ${REQUESTS} overlapping requests get their own answers with ${description} (${era})`, async (t) => {
      const server = await serveEcho(t, era);
      const { ask, logs } = await serveSharing(t, way, { url: server.url });
      const wave = async (label) => {
        server.methods.length = 0;
        server.gather(REQUESTS);
        const texts = Array.from({ length: REQUESTS }, (_, index) => `${label}-${index}`);
        assert.deepEqual(await Promise.all(texts.map(ask)), texts);
        return server.methods.filter((method) => method !== 'tools/call');
      };

      await wave('cold');
      if (way !== 'own') assert.deepEqual(await wave('warm'), []);
      if (way !== 'own' && era === 'session') {
        server.sessions.clear();
        const handshakes = (await wave('expired')).filter((method) => method === 'initialize');
        if (way !== 'resumed') assert.equal(handshakes.length, 1);
      }
      assert.deepEqual(logs, []);
    });
  }
}

test('B6: a global hub takes over the connecting that an ended request left behind', async (t) => {
  const server = await scripted(t, { any() {} });
  const { ask, logs } = await serveSharing(t, 'hub', { url: server.url, connectTimeoutMs: 100 });
  assert.equal(await ask(''), 'connecting');
  delete server.script.any;
  assert.deepEqual(await Promise.all(['a', 'b', 'c'].map(ask)), ['done', 'done', 'done']);
  assert.deepEqual(logs, []);
});

test('B6: a global client takes over the handshake that an ended request left behind', async (t) => {
  const server = await scripted(t, { era: 'session' });
  const { url, ask } = await serveSharing(t, 'global', { url: server.url, timeoutMs: 3_600_000 });
  assert.equal(await ask('first'), 'done');
  server.session = 'two';
  server.script.initialize = () => {};
  while (server.seen('initialize').length < 2)
    assert.equal(await (await fetch(`${url}/leaving/second`)).text(), 'left');
  delete server.script.initialize;
  assert.deepEqual(await Promise.all(['a', 'b', 'c'].map(ask)), ['done', 'done', 'done']);
});
