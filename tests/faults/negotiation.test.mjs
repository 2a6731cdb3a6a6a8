import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { builds } from '../support/builds.mjs';
import { connector, once, scripted, textOf } from '../support/scripted.mjs';
import { freePort } from '../support/servers.mjs';

const PROBE_REPLIES = {
  'invalid params': (turn) => turn.fail(-32602, 'Invalid params'),
  'an error with a null id': (turn) => turn.fail(-32000, 'No session', { status: 400, id: null }),
  'an empty 200': (turn) => turn.send(200),
  'an empty result': (turn) => turn.reply({}),
  'a null result': (turn) => turn.reply(null),
  'a page': (turn) => turn.send(200, '<html>', { 'content-type': 'text/html' }),
  'an empty stream': (turn) => turn.stream().end(),
  'a cut socket': (turn) => turn.cut(),
  'a list of older revisions': (turn) => turn.reply({ supportedVersions: ['2025-11-25'] }),
  'an unsupported version': (turn) =>
    turn.fail(-32022, 'Too new', { status: 400, data: { supported: ['2025-11-25'] } }),
  ...Object.fromEntries(
    [202, 400, 403, 404, 405, 406, 415, 422, 500, 501, 503].map((status) => [
      `HTTP ${status}`,
      (turn) => turn.send(status),
    ]),
  ),
};

const ACKNOWLEDGEMENTS = {
  204: (turn) => turn.send(204),
  'an empty 200': (turn) => turn.send(200),
  null: (turn) => turn.json(null),
  text: (turn) => turn.send(200, 'Accepted', { 'content-type': 'text/plain' }),
  'a stream that stays open': (turn) => turn.stream(),
  'an error': (turn) => turn.fail(-32601, 'No such method', { status: 400, id: null }),
};

for (const { name, McpClient } of builds) {
  const connect = connector(McpClient);

  describe(`negotiation, ${name}`, () => {
    for (const [era, revision, transport] of [
      ['modern', '2026-07-28', 'http'],
      ['session', '2025-11-25', 'http'],
      ['session', '2025-06-18', 'http'],
      ['session', '2025-03-26', 'http'],
      ['session', '2024-11-05', 'http'],
      ['sse', '2024-11-05', 'sse'],
    ]) {
      test(`${revision} over ${transport} is found from the URL alone`, async (t) => {
        const { client } = await connect(t, { era, revision });
        assert.deepEqual(
          [client.protocolVersion, client.transport, client.serverInfo.name],
          [revision, transport, 'scripted'],
        );
        assert.equal(textOf(await client.callTool('write')), 'done');
      });
    }

    for (const [reply, act] of Object.entries(PROBE_REPLIES)) {
      test(`T4 a probe that gets ${reply} falls back to the handshake`, async (t) => {
        const { client, server } = await connect(t, { era: 'session', 'server/discover': act });
        assert.equal(client.protocolVersion, '2025-11-25');
        assert.equal(server.seen('server/discover').length, 1);
      });
    }

    test('T4 a probe that gets silence falls back', async (t) => {
      const { client } = await connect(t, { era: 'session', 'server/discover': () => {} }, { timeoutMs: 2000 });
      assert.equal(client.protocolVersion, '2025-11-25');
    });

    test('T4 a modern server that was too slow for the probe is still found', async (t) => {
      const { client } = await connect(t, { 'server/discover': once(() => {}) }, { timeoutMs: 2000 });
      assert.equal(client.protocolVersion, '2026-07-28');
    });

    test('T4 a 401 on the probe is not taken for an older server', async (t) => {
      const server = await scripted(t, { any: (turn) => turn.send(401) });
      await assert.rejects(McpClient.connect(server.url), { code: 'unauthorized', status: 401 });
      assert.equal(server.turns.length, 1);
    });

    test('T4 a pinned older revision sends no probe', async (t) => {
      const { server } = await connect(
        t,
        { era: 'session', revision: '2025-06-18' },
        { protocolVersion: '2025-06-18' },
      );
      assert.equal(server.turns[0].params.protocolVersion, '2025-06-18');
    });

    test('no shared revision names both sides', async (t) => {
      await assert.rejects(connect(t, { revision: '2031-01-01' }), {
        code: 'protocol',
        message: /2031-01-01.*2026-07-28/,
      });
      await assert.rejects(connect(t, { era: 'session', revision: '1999-01-01' }), {
        code: 'protocol',
        message: /1999-01-01/,
      });
      await assert.rejects(connect(t, {}, { protocolVersion: '2025-11-25' }), { code: 'protocol' });
    });

    for (const [reply, act] of Object.entries(ACKNOWLEDGEMENTS)) {
      test(`T5 the handshake survives being acknowledged with ${reply}`, async (t) => {
        const { client } = await connect(t, { era: 'session', 'notifications/initialized': act });
        assert.equal(textOf(await client.callTool('write')), 'done');
      });
    }

    test('an HTTP+SSE server that answers a POST with its stream is found', async (t) => {
      const any = (turn) =>
        turn.request.url === '/mcp' && turn.method !== 'GET'
          ? turn.stream().write('event: endpoint\ndata: /post\n\n')
          : turn.behave();
      assert.equal((await connect(t, { era: 'sse', any })).client.transport, 'sse');
    });

    test('T12 an endpoint on another origin is refused', async (t) => {
      const other = await scripted(t, { era: 'sse' });
      await assert.rejects(connect(t, { era: 'sse', endpoint: other.url }), {
        code: 'protocol',
        message: /another origin/,
      });
      assert.equal(other.turns.length, 0);
    });

    test('T12 an endpoint that is not there names both addresses', async (t) => {
      const any = (turn) => (turn.request.url.startsWith('/lost') ? turn.send(404) : turn.behave());
      await assert.rejects(connect(t, { era: 'sse', endpoint: '/lost?s=1', any }), {
        status: 404,
        message: /\/mcp named .*\/lost/,
      });
    });

    test('an address that is no MCP server gives the first error, not that of the fallback', async (t) => {
      await assert.rejects(connect(t, { any: (turn) => turn.send(404, `no ${turn.request.method}`) }), {
        code: 'http',
        message: /no POST/,
      });
      const page = (turn) => turn.send(200, '<title>Home</title>', { 'content-type': 'text/html' });
      await assert.rejects(connect(t, { any: page }), { code: 'protocol', message: /text\/html.*Home/ });
    });

    test('a server that is down is named, but not the key in its URL', async () => {
      const url = `http://127.0.0.1:${await freePort()}/s/${'k'.repeat(40)}/mcp?key=secret`;
      await assert.rejects(McpClient.connect(url), (error) => {
        assert.equal(error.code, 'connection');
        assert.match(error.message, /127\.0\.0\.1/);
        assert.doesNotMatch(error.message, /secret|kkkk/);
        return true;
      });
    });

    test('a capability is declared only with its handler', async (t) => {
      const declared = async (options) =>
        (await connect(t, { era: 'session' }, options)).server.seen('initialize')[0].params.capabilities;
      assert.deepEqual(await declared({}), {});
      assert.deepEqual(Object.keys(await declared({ onElicit() {}, roots: [] })), ['elicitation', 'roots']);
    });
  });
}
