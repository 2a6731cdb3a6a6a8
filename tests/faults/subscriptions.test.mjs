import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { builds } from '../support/builds.mjs';
import { asEvent, connector, eventually, notification } from '../support/scripted.mjs';

const acknowledge = (turn) => turn.stream().write(asEvent(notification('subscriptions/acknowledged', turn.params)));
const ERAS = {
  modern: { script: { 'subscriptions/listen': acknowledge }, method: 'subscriptions/listen' },
  session: {
    script: {
      era: 'session',
      GET: (turn) => (turn.headers['mcp-session-id'] === turn.server.session ? turn.stream() : turn.send(404)),
    },
    method: 'GET',
  },
};

for (const { name, McpClient } of builds) {
  const connect = connector(McpClient);

  describe(`subscriptions, ${name}`, { concurrency: 4 }, () => {
    for (const [era, { script, method }] of Object.entries(ERAS)) {
      const openStreams = (server) =>
        server.seen(method).filter((turn) => turn.isOpen && turn.response.statusCode === 200);

      test(`listeners share one stream, hear only their own changes, and the last one closes it (${era})`, async (t) => {
        const { client, server } = await connect(t, script);
        const [tools, files] = [[], []];
        const stops = await Promise.all([
          client.subscribe({ tools: true }, (change) => tools.push(change)),
          client.subscribe({ uris: ['a:/b'] }, (change) => files.push(change)),
        ]);
        await eventually(() => openStreams(server).length === 1);
        const updates = ['a:/bc', 'a:/b/c'].map((uri) => notification('resources/updated', { uri }));
        openStreams(server)[0].response.write(
          [notification('prompts/list_changed'), notification('tools/list_changed'), ...updates].map(asEvent).join(''),
        );
        await eventually(() => files.length);
        assert.deepEqual([tools, files], [[{ type: 'tools' }], [{ type: 'resource', uri: 'a:/b/c' }]]);
        stops.forEach((stop) => stop());
        await eventually(() => openStreams(server).length === 0);
        await eventually(() => server.seen('resources/unsubscribe').length === (era === 'session' ? 1 : 0));
      });

      test(`after a restart the stream is opened again, and listeners are told what they may have missed (${era})`, async (t) => {
        const { client, server } = await connect(t, script);
        const changes = [];
        await client.subscribe({ tools: true, uris: ['a:b'] }, (change) => changes.push(change.type));
        await eventually(() => openStreams(server).length === 1);
        server.session = 'two';
        openStreams(server)[0].cut();
        await eventually(() => changes.length === 2);
        assert.deepEqual([changes, openStreams(server).length], [['tools', 'resource'], 1]);
        assert.equal(
          server.seen('resources/subscribe').at(-1)?.headers['mcp-session-id'],
          era === 'session' ? 'two' : undefined,
        );
      });
    }

    test('a refused subscription rejects', async (t) => {
      await assert.rejects(
        (await connect(t)).client.subscribe({ tools: true }, () => {}),
        { code: 'server', rpcCode: -32601 },
      );
    });

    test('a subscription on a stale snapshot heals it', async (t) => {
      const { client, server } = await connect(t, { GET: ERAS.session.script.GET });
      const resumed = await McpClient.connect({ url: server.url, resume: await client.snapshot() });
      t.after(() => resumed.close());
      server.era = 'session';
      await resumed.subscribe({ uris: ['a:b'] }, () => {});
      assert.equal(server.seen('resources/subscribe').length, 1);
    });
  });
}
