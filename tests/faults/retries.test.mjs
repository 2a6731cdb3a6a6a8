import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { builds } from '../support/builds.mjs';
import { asEvent, connector, eventually, once, said, scripted, textOf, times } from '../support/scripted.mjs';

/** Faults after which a request may have run, with the code of each. */
const DOUBTFUL = {
  'a cut socket': ['connection', (turn) => turn.cut()],
  'an empty stream': ['connection', (turn) => turn.stream().end()],
  'a stream that ends inside the answer': ['connection', (turn) => turn.stream().end('data: {"jsonrpc":"2.0","id')],
  'a cut after progress': ['connection', (turn) => turn.stream().write(turn.progress(1), turn.cut)],
  'a body shorter than its length': [
    'connection',
    (turn) => turn.response.writeHead(200, { 'content-length': 99 }).write('{', turn.cut),
  ],
  ...Object.fromEntries(
    [408, 502, 503, 504].map((status) => [`HTTP ${status}`, ['http', (turn) => turn.send(status, 'proxy page')]]),
  ),
};

const EXPIRIES = {
  404: (turn) => turn.send(404),
  410: (turn) => turn.send(410),
  'a 400 about the session': (turn) => turn.fail(-32000, 'No valid session ID', { status: 400, id: null }),
  'a 400 about the handshake': (turn) => turn.send(400, 'Server not initialized'),
};

for (const { name, McpClient } of builds) {
  const connect = connector(McpClient);

  describe(`retries, ${name}`, () => {
    for (const [fault, [code, act]] of Object.entries(DOUBTFUL)) {
      test(`T1 T3 after ${fault}, a write fails once and a read goes again under a new id`, async (t) => {
        const { client, server } = await connect(t, { 'tools/call': times(2, act) });
        await client.listTools();
        await assert.rejects(client.callTool('write'), { code, outcomeUnknown: true, message: /outcome is unknown/ });
        assert.equal(textOf(await client.callTool('read')), 'done');
        const calls = server.seen('tools/call');
        assert.deepEqual(
          calls.map((call) => call.params.name),
          ['write', 'read', 'read'],
        );
        assert.notEqual(calls[1].message.id, calls[2].message.id);
      });
    }

    test('T1 an error status carries its number and the start of its body', async (t) => {
      const { client } = await connect(t, { 'tools/call': (turn) => turn.send(500, `Broken ${'x'.repeat(5000)}`) });
      await assert.rejects(
        client.callTool('write'),
        (error) => error.status === 500 && /Broken/.test(error.message) && error.message.length < 600,
      );
    });

    test('T1 an error status whose body never ends still fails', async (t) => {
      const { client } = await connect(t, { 'tools/call': (turn) => turn.response.writeHead(500).write('x') });
      await assert.rejects(client.callTool('write'), { code: 'http', status: 500 });
    });

    test('T1 a success with no answer in it is not MCP', async (t) => {
      for (const status of [200, 202, 204]) {
        const { client } = await connect(t, { 'tools/call': (turn) => turn.send(status) });
        await assert.rejects(client.callTool('write'), { code: 'protocol' });
      }
    });

    test('T3 a tool that fails with a word about sessions is not run again', async (t) => {
      for (const era of ['modern', 'session']) {
        const { client, server } = await connect(t, {
          era,
          'tools/call': (turn) => turn.fail(-32603, 'The database session broke', { status: 400 }),
        });
        await assert.rejects(client.callTool('write'), { code: 'server' });
        assert.equal(server.seen('tools/call').length, 1);
      }
    });

    test('a read gives up after three more tries', async (t) => {
      const { client, server } = await connect(t, {
        'tools/list': (turn) => turn.send(503, '', { 'retry-after': '0' }),
      });
      await assert.rejects(client.listTools(), { status: 503 });
      assert.equal(server.seen('tools/list').length, 4);
    });

    test('a 429 is waited out, even for a write and in the handshake', async (t) => {
      const limited = (value) => once((turn) => turn.send(429, '', { 'retry-after': value }));
      const { client } = await connect(t, {
        'server/discover': limited('0.01'),
        'tools/call': limited(new Date(0).toUTCString()),
      });
      assert.equal(textOf(await client.callTool('write')), 'done');
    });

    test('a 429 with a long wait fails at once and says how long', async (t) => {
      const { client } = await connect(t, { 'tools/call': (turn) => turn.send(429, '', { 'retry-after': '3600' }) });
      await assert.rejects(client.callTool('write'), { status: 429, retryAfterMs: 3_600_000 });
    });

    for (const [reply, refuse] of Object.entries(EXPIRIES)) {
      test(`T2 after ${reply}, waiting calls share one new handshake`, async (t) => {
        const call = (turn) => (turn.headers['mcp-session-id'] === turn.server.session ? turn.behave() : refuse(turn));
        const { client, server } = await connect(t, { era: 'session', 'tools/call': call });
        server.session = 'two';
        const results = await Promise.all(Array.from({ length: 25 }, () => client.callTool('write')));
        assert.deepEqual(new Set(results.map(textOf)), new Set(['done']));
        assert.equal(server.seen('initialize').length, 2);
      });
    }

    test('T2 a server that forgets every session is not asked for ever', async (t) => {
      const { client, server } = await connect(t, { era: 'session', 'tools/call': (turn) => turn.send(404) });
      await assert.rejects(client.callTool('write'), { status: 404 });
      assert.ok(server.seen('initialize').length <= 4);
    });

    test('T2 a server that changes era is followed', async (t) => {
      const { client, server } = await connect(t, { era: 'session' });
      server.era = 'modern';
      assert.equal(textOf(await client.callTool('write')), 'done');
      assert.equal(client.protocolVersion, '2026-07-28');
    });

    test('T2 a lost HTTP+SSE stream fails what was on it, and is opened again for the next call', async (t) => {
      const { client, server } = await connect(t, {
        era: 'sse',
        'tools/call': once((turn) => (turn.send(202), turn.server.channel.end())),
      });
      await assert.rejects(client.callTool('write'), { code: 'connection', outcomeUnknown: true });
      assert.equal(textOf(await client.callTool('write')), 'done');
      assert.equal(server.seen('GET').length, 2);
    });

    test('T1 a broken stream is resumed after its last whole event, as often as it breaks', async (t) => {
      const progress = [];
      const GET = (turn) => {
        const call = turn.server.seen('tools/call')[0];
        if (turn.number === 1) return turn.stream().write(`id: b\n${call.progress(1)}id: c\ndata: {"jsonrpc`, turn.cut);
        turn.stream().end(asEvent(call.answer(said(`after ${turn.headers['last-event-id']}`))));
      };
      const { client, server } = await connect(t, {
        era: 'session',
        GET,
        'tools/call': (turn) => turn.stream().end('id: a\nretry: 10\ndata:\n\n'),
      });
      assert.equal(
        textOf(await client.callTool('write', {}, { onProgress: (report) => progress.push(report.progress) })),
        'after b',
      );
      assert.deepEqual([progress, server.seen('tools/call').length], [[1], 1]);
    });

    test('T3 a session that is gone on resumption does not run the write again', async (t) => {
      const { client, server } = await connect(t, {
        era: 'session',
        GET: (turn) => turn.send(404),
        'tools/call': (turn) => turn.stream().end('id: a\ndata:\n\n'),
      });
      await assert.rejects(client.callTool('write'), { code: 'connection', outcomeUnknown: true });
      assert.equal(server.seen('tools/call').length, 1);
    });

    test('T1 a modern stream is never resumed', async (t) => {
      const { client, server } = await connect(t, { 'tools/call': (turn) => turn.stream().end('id: a\ndata:\n\n') });
      await assert.rejects(client.callTool('write'), { code: 'connection' });
      assert.equal(server.seen('GET').length, 0);
    });

    for (const status of [307, 308]) {
      test(`T8 a ${status} on the same origin is followed with the headers and the body`, async (t) => {
        const any = (turn) =>
          turn.request.url === '/mcp' ? turn.send(status, '', { location: '/mcp/' }) : turn.behave();
        const { client, server } = await connect(t, { era: 'session', any }, { auth: 'token-1' });
        assert.equal(textOf(await client.callTool('write')), 'done');
        assert.equal(server.turns.at(-1).headers.authorization, 'Bearer token-1');
      });
    }

    test('T8 another origin, a changed method and a loop are refused, with the target named', async (t) => {
      const other = await scripted(t);
      for (const [status, location] of [
        [307, other.url],
        [302, '/login'],
        [307, '/mcp'],
      ]) {
        const connecting = connect(
          t,
          { any: (turn) => turn.send(status, '', { location }) },
          { headers: { 'X-Key': 'secret' } },
        );
        await assert.rejects(connecting, (error) => error.code === 'http' && error.message.includes(location));
      }
      assert.equal(other.turns.length, 0);
    });

    test('a token function is asked again after a 401, once', async (t) => {
      let token = 'stale-token';
      const any = (turn) => (turn.headers.authorization === 'Bearer fresh-token' ? turn.behave() : turn.send(401));
      const { client } = await connect(
        t,
        { any },
        { auth: ({ rejected }) => (rejected ? (token = 'fresh-token') : token) },
      );
      assert.equal(textOf(await client.callTool('write')), 'done');
      await assert.rejects(connect(t, { any }, { auth: () => `${Math.random()}` }), { code: 'unauthorized' });
    });

    test('a secret that the server echoes stays out of errors', async (t) => {
      const echoes = [
        (turn) => turn.send(403, `${'x'.repeat(290)}${turn.headers['x-key']} ${turn.headers.authorization}`),
        (turn) => turn.fail(-32000, `bad ${turn.headers['x-key']}`, { data: turn.headers }),
        (turn) => turn.send(200, `<p>${turn.headers.authorization}`),
      ];
      for (const echo of echoes) {
        const { client } = await connect(
          t,
          { 'tools/call': echo },
          { auth: 'sesame-token', headers: { 'x-key': 'sesame-key-123456' } },
        );
        await assert.rejects(
          client.callTool('write'),
          (error) => !/sesame/.test(JSON.stringify([error.message, error])),
        );
      }
    });

    test("a key in the URL stays out of a server's own error", async (t) => {
      const server = await scripted(t, { 'tools/call': (turn) => turn.fail(-32000, `No ${turn.request.url}`) });
      const client = await McpClient.connect(`${server.url}?key=sesame-key`);
      t.after(() => client.close());
      await assert.rejects(client.callTool('write'), { message: /No \/mcp\?key=\[hidden\]$/ });
    });

    test('a redirect of the older stream is named too', async (t) => {
      const location = `${(await scripted(t)).url}/sse`;
      const any = (turn) => (turn.method === 'GET' ? turn.send(302, '', { location }) : turn.send(405));
      await assert.rejects(connect(t, { any }), (error) => error.message.includes(`redirects to ${location}`));
    });

    test('a task is not polled without a pause through an outage', async (t) => {
      const { client, server } = await connect(t, {
        'tools/call': (turn) => turn.reply({ resultType: 'task', taskId: 't', status: 'completed' }),
        'tasks/get': (turn) => turn.send(503, '', { 'retry-after': '0' }),
      });
      await assert.rejects(client.callTool('write', {}, { timeoutMs: 400 }));
      // Four tries for each poll, and polls at least 20 ms apart.
      assert.ok(server.seen('tasks/get').length <= 4 * (400 / 20 + 2));
    });

    test('a header from a file is sent without its byte order mark and line end', async (t) => {
      const { server } = await connect(t, {}, { headers: { 'x-key': '\ufeffmade-up\r\n' } });
      assert.equal(server.turns[0].headers['x-key'], 'made-up');
    });

    test('a timeout names a `headers` function, which may be what hangs', async (t) => {
      let hangs = false;
      const { client } = await connect(t, {}, { headers: () => (hangs ? new Promise(() => {}) : {}) });
      hangs = true;
      await assert.rejects(client.callTool('read', {}, { timeoutMs: 50 }), { code: 'timeout', message: /`headers`/ });
    });

    test('a handshake that fails half way ends the session that it opened', async (t) => {
      const server = await scripted(t, { era: 'session', revision: '1999-01-01' });
      await assert.rejects(McpClient.connect(server.url), { code: 'protocol' });
      await eventually(() => server.seen('DELETE').length);
      assert.equal(server.seen('DELETE')[0].headers['mcp-session-id'], 'one');
    });

    test('B7 a header that cannot be sent is refused by name, before any request', async (t) => {
      for (const headers of [{ 'x-name': 'ą' }, { 'x-name': 'a\r\nb: c' }, { 'x-name bad': 'a' }]) {
        await assert.rejects(connect(t, {}, { headers }), { code: 'config', message: /x-name/ });
      }
    });

    test('T6 the standing stream is not opened unasked, and one that the server lacks is not asked for again', async (t) => {
      assert.equal((await connect(t, { era: 'session' })).server.seen('GET').length, 0);
      for (const GET of [400, 404, 405, 406]
        .map((status) => (turn) => turn.send(status))
        .concat((turn) => turn.send(200, 'hi'))) {
        const { client, server, warnings } = await connect(t, { era: 'session', GET });
        await client.subscribe({ tools: true }, () => {});
        await eventually(() => warnings.some((warning) => /no stream/.test(warning)));
        await client.callTool('write');
        assert.deepEqual([server.seen('GET').length, server.seen('initialize').length], [1, 1]);
      }
    });
  });
}
