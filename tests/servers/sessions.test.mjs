// Sessions of the older era, against `server-everything`: snapshots, cut streams and restarts.
import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { NodeStreamableHTTPServerTransport } from '@modelcontextprotocol/node';
import { listen } from '../../examples/demo/server.ts';
import { demoServer } from '../../examples/demo/tools.ts';
import { builds } from '../support/builds.mjs';
import { serveEverything } from '../support/servers.mjs';
import { connectFor, tap, textOf, until } from './support.mjs';

const SLOW = 'trigger-long-running-operation';
const echo = async (client, message) =>
  assert.equal(textOf(await client.callTool('echo', { message })), `Echo: ${message}`);

/** The demo's tools in one session of the official transport, which keeps its events for replay. */
async function serveResumable() {
  const events = [];
  const eventStore = {
    storeEvent: async (stream, message) => String(events.push({ stream, message }) - 1),
    async replayEventsAfter(lastId, { send }) {
      const { stream } = events[lastId];
      for (let id = Number(lastId) + 1; id < events.length; id++) {
        if (events[id].stream === stream) await send(String(id), events[id].message);
      }
      return stream;
    },
  };
  const transport = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: () => 'only', eventStore });
  await demoServer(new Map()).connect(transport);
  return listen((request, response) => transport.handleRequest(request, response));
}

for (const { name, McpClient } of builds) {
  describe(`${name}: a session with server-everything`, () => {
    let server;
    before(async () => (server = await serveEverything('streamableHttp')));
    after(() => server.close());

    async function snapshotAfterClose(url, closeOptions) {
      const client = await McpClient.connect(url);
      await client.listTools();
      const snapshot = JSON.parse(JSON.stringify(await client.snapshot()));
      await client.close(closeOptions);
      return snapshot;
    }

    test('is named in every request, has no standing stream unasked, and is ended on close', async (t) => {
      const { url, requests, sent } = await tap(t, server.url);
      const client = await McpClient.connect(url);
      await echo(client, 'once');
      await client.close();
      const later = requests.slice(requests.indexOf(sent('initialize')[0]) + 1);
      assert.deepEqual(
        later.map(({ method, verb }) => method ?? verb),
        ['notifications/initialized', 'tools/list', 'tools/call', 'DELETE'],
      );
      const [id, ...others] = new Set(later.map(({ headers }) => headers['mcp-session-id']));
      assert.match(id, /^[\da-f-]{36}$/);
      assert.deepEqual(others, []);
    });

    test('is resumed from a snapshot with no request, and its first call costs one', async (t) => {
      const { url, requests } = await tap(t, server.url);
      const resume = await snapshotAfterClose(url, { keepSession: true });
      requests.length = 0;
      const client = await connectFor(t, McpClient, { url, resume });
      assert.deepEqual([requests.length, client.serverInfo.name], [0, 'mcp-servers/everything']);
      await echo(client, 'resumed');
      assert.equal(requests.length, 1);
    });

    test('is replaced, once for all waiting calls, when the snapshot is stale', async (t) => {
      const { url, sent } = await tap(t, server.url);
      const client = await connectFor(t, McpClient, { url, resume: await snapshotAfterClose(url) });
      await Promise.all(['a', 'b', 'c', 'd'].map((message) => echo(client, message)));
      assert.equal(sent('initialize').length, 2);
    });

    test('is not taken from a snapshot for another URL', async (t) => {
      const resume = await snapshotAfterClose(server.url, { keepSession: true });
      const { url, sent } = await tap(t, server.url);
      await echo(await connectFor(t, McpClient, { url, resume }), 'elsewhere');
      assert.equal(sent('initialize').length, 1);
    });

    test('tells the server of an aborted call', async (t) => {
      const { url, sent } = await tap(t, server.url);
      const [client, stop] = [await connectFor(t, McpClient, { url }), new AbortController()];
      const options = { signal: stop.signal, onProgress: () => stop.abort() };
      await assert.rejects(client.callTool(SLOW, { duration: 2, steps: 40 }, options), { name: 'AbortError' });
      await until(() => sent('notifications/cancelled').length);
      assert.equal(sent('notifications/cancelled')[0].params.requestId, sent('tools/call')[0].id);
    });
  });

  // `server-everything` refuses to replay, so this one has a server of its own.
  test(`${name}: a stream that is cut twice is resumed, with nothing lost and no second call`, async (t) => {
    const server = await serveResumable();
    const { url, requests, sent } = await tap(t, `${server.url}/mcp`);
    const client = await connectFor(t, McpClient, { url });
    t.after(server.close);
    const steps = [];
    const onProgress = ({ progress }) => {
      steps.push(progress);
      if (progress === 1 || progress === 3) requests.at(-1).cut();
    };
    const result = await client.callTool('count_slowly', { steps: 5, delayMs: 100 }, { onProgress });
    assert.deepEqual([textOf(result), steps, sent('tools/call').length], ['Counted to 5.', [1, 2, 3, 4, 5], 1]);
    assert.ok(requests.some(({ verb, headers }) => verb === 'GET' && headers['last-event-id']));
  });

  for (const mode of ['streamableHttp', 'sse']) {
    test(`${name}: calls and subscriptions outlive a restart of server-everything over ${mode}`, async (t) => {
      let server = await serveEverything(mode);
      t.after(() => server.close());
      const [changes, uri] = [[], 'demo://resource/dynamic/text/1'];
      const onElicit = () => server.close().then(() => new Promise(() => {}));
      const client = await connectFor(t, McpClient, { url: server.url, onElicit });
      const resume = await client.snapshot();
      await client.subscribe({ uris: [uri] }, (change) => changes.push(change));

      // This tool may write, so it is not sent again.
      const interrupted = client.callTool('trigger-elicitation-request');
      await assert.rejects(interrupted, { code: 'connection', outcomeUnknown: true });
      server = await serveEverything(mode, server.port);

      await echo(client, 'again');
      // The first change says that something may have been missed meanwhile.
      await until(() => changes.length);
      changes.length = 0;
      await client.callTool('toggle-subscriber-updates');
      await until(() => changes.some((change) => change.uri === uri));
      await echo(await connectFor(t, McpClient, { url: server.url, resume }), 'from an old snapshot');
      await client.close();
    });
  }
}
