// Rules of the specification, and the ways in which its parts meet, that no other file covers.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { McpClient as WasmClient } from 'mcp-wasm-client';
import { builds } from '../support/builds.mjs';
import {
  asEvent,
  connector,
  eventually,
  notification,
  once,
  said,
  scripted,
  textOf,
  toolNamed,
} from '../support/scripted.mjs';

const FORM = { method: 'elicitation/create', params: { message: 'Sure?', requestedSchema: { properties: {} } } };
const typed = (type) => toolNamed('write', { outputSchema: { type } });
const giving = (structuredContent) => (turn) => turn.reply({ content: [], structuredContent });
const announcingChange = (result) => (turn) =>
  turn.stream().end(asEvent(notification('tools/list_changed')) + asEvent(turn.answer(result)));

/** An older server whose tool asks `question`, and gives the client's response as `got`. */
const asking = (question) => ({
  era: 'session',
  'tools/call': async (turn) => {
    turn.stream().write(asEvent({ id: 'q', ...question }));
    await eventually(() => turn.server.seen('response').length);
    turn.response.end(asEvent(turn.answer({ content: [], got: turn.server.seen('response')[0].message })));
  },
});

/** An older server with a tool that must be called as a task. */
const withTasks = (capabilities, script) => ({
  era: 'session',
  tools: [toolNamed('write', { execution: { taskSupport: 'required' } })],
  initialize: (turn) => turn.reply({ protocolVersion: '2025-11-25', capabilities }, { 'mcp-session-id': 'one' }),
  ...script,
});

for (const { name, McpClient } of builds) {
  const connect = connector(McpClient);

  describe(`specification, ${name}`, { concurrency: 4 }, () => {
    test("T3 an older server's own error codes are not read as those of 2026-07-28", async (t) => {
      for (const rpcCode of [-32020, -32022]) {
        const { client, server } = await connect(t, {
          era: 'session',
          'tools/call': (turn) => turn.fail(rpcCode, 'No'),
        });
        await assert.rejects(client.callTool('write'), { rpcCode });
        assert.equal(server.seen('tools/call').length, 1);
      }
    });

    for (const era of ['modern', 'session']) {
      test(`T3 a tool's own failure under a 4xx status is not taken for a lost session (${era})`, async (t) => {
        for (const status of [400, 404]) {
          const fail = (turn) => turn.fail(-32000, 'Charged, but the checkout session has expired', { status });
          const { client, server } = await connect(t, { era, 'tools/call': fail });
          await assert.rejects(client.callTool('write'), { code: 'server', status });
          assert.equal(server.seen('tools/call').length, 1);
        }
      });
    }

    test('a question ends with its session, so that its answer reaches no other', async (t) => {
      let answer;
      const ask = once((turn) => turn.stream().end(asEvent({ id: 0, ...FORM }) + asEvent(turn.answer(said('')))));
      const onElicit = () => new Promise((resolve) => (answer = resolve));
      const { client, server } = await connect(t, { era: 'session', 'tools/call': ask }, { onElicit });
      await client.callTool('write');
      await eventually(() => answer);
      server.session = 'two';
      await client.callTool('write');
      answer({ action: 'accept' });
      server.script.ping = () => {};
      await assert.rejects(client.request('ping', {}, { timeoutMs: 300 }), { code: 'timeout' });
      assert.equal(server.seen('response').length, 0);
    });

    test('a question during the handshake is answered where it was asked', async (t) => {
      const askFirst = async (turn) => {
        turn.server.channel.write(asEvent({ id: 0, method: 'roots/list' }));
        await eventually(() => turn.server.seen('response').length);
        turn.behave();
      };
      const { server } = await connect(t, { era: 'sse', 'notifications/initialized': askFirst }, { roots: [] });
      assert.equal(server.seen('response')[0].request.url, '/post');
    });

    test('a question that needs an undeclared capability is refused as invalid', async (t) => {
      const handlers = { onElicit: () => ({ action: 'accept' }), onSample: () => said('') };
      for (const question of [
        { method: FORM.method, params: { mode: 'link', url: 'javascript:0' } },
        { method: 'sampling/createMessage', params: { messages: [], maxTokens: 9, tools: [toolNamed('a')] } },
      ]) {
        const { client } = await connect(t, asking(question), handlers);
        assert.equal((await client.callTool('write')).got.error?.code, -32602);
      }
    });

    test('a root that is no file: URI is not sent', async (t) => {
      const { client, warnings } = await connect(t, asking({ method: 'roots/list' }), { roots: [{ uri: '/srv' }] });
      assert.equal((await client.callTool('write')).got.error?.code, -32603);
      assert.match(warnings[0], /file:/);
    });

    test('the answer to a question from a task names that task', async (t) => {
      const _meta = { 'io.modelcontextprotocol/related-task': { taskId: 't' } };
      const script = asking({ ...FORM, params: { ...FORM.params, _meta } });
      const { client } = await connect(t, script, { onElicit: () => ({ action: 'decline' }) });
      assert.deepEqual((await client.callTool('write')).got.result, { action: 'decline', _meta });
    });

    test('an error that names no request on a shared stream is a warning', async (t) => {
      const refuse = (turn) => turn.fail(-32700, 'Line too long', { id: null });
      const { client, warnings } = await connect(t, { era: 'sse', 'tools/call': refuse });
      await assert.rejects(client.callTool('write', {}, { timeoutMs: 500 }), { code: 'timeout' });
      assert.match(warnings.join(), /-32700/);
    });

    test('L3 output is not blamed for a schema that has changed unannounced', async (t) => {
      const { client, server } = await connect(t, { tools: [typed('string')], 'tools/call': giving(1) });
      await client.listTools();
      server.tools = [typed('number')];
      assert.equal((await client.callTool('write')).structuredContent, 1);
    });

    test('T3 a change that is announced while tools are listed outdates that list', async (t) => {
      const before = { tools: [toolNamed('write', { annotations: { readOnlyHint: true } })] };
      const script = { 'tools/list': once(announcingChange(before)), 'tools/call': (turn) => turn.cut() };
      const { client, server } = await connect(t, script);
      await client.listTools();
      await assert.rejects(client.callTool('write'), { outcomeUnknown: true });
      assert.equal(server.seen('tools/call').length, 1);
    });

    test('L3 a list that fails once does not turn validation off for good', async (t) => {
      const script = { tools: [typed('string')], 'tools/call': giving(1), ping: announcingChange({}) };
      const { client, server } = await connect(t, script);
      await client.listTools();
      await client.request('ping');
      server.script['tools/list'] = (turn) => turn.send(500);
      await client.callTool('write');
      delete server.script['tools/list'];
      await assert.rejects(client.callTool('write'), { code: 'invalid_output' });
    });

    test('T11 a cursor that is no string is sent back as it came', async (t) => {
      const page = ({ params, reply }) =>
        reply(params.cursor === 2 ? { tools: [toolNamed('b')] } : { tools: [toolNamed('a')], nextCursor: 2 });
      assert.equal((await (await connect(t, { 'tools/list': page })).client.listTools()).length, 2);
    });

    test('pages that were fetched for different users are not kept', async (t) => {
      let user = 'first';
      const page = ({ params, headers, reply }) => {
        user = 'second';
        const tools = [toolNamed(`${headers['x-user']} ${params.cursor ?? 'a'}`)];
        reply({ tools, ttlMs: 60_000, nextCursor: params.cursor ? undefined : 'b' });
      };
      const { client } = await connect(t, { 'tools/list': page }, { headers: () => ({ 'x-user': user }) });
      await client.listTools();
      assert.equal((await client.listTools())[0].name, 'second a');
    });

    test('no task is asked of a server that declares none', async (t) => {
      const { client, server } = await connect(t, withTasks({ tools: {} }));
      await client.listTools();
      await client.callTool('write');
      assert.equal(server.seen('tools/call')[0].params.task, undefined);
    });

    test('T13 a task that works on after its input is not silent', async (t) => {
      const script = {
        'tools/call': (turn) => turn.reply({ task: { taskId: 't', status: 'input_required' } }),
        'tasks/get': (turn) => turn.reply({ taskId: 't', status: 'working' }),
        'tasks/result': async (turn) => turn.reply(await sleep(2000, said('late'))),
      };
      const { client } = await connect(t, withTasks({ tasks: { requests: { tools: { call: {} } } } }, script));
      assert.equal(textOf(await client.callTool('write', {}, { timeoutMs: 1200 })), 'late');
    });

    test('a task outlasts an outage shorter than the timeout, and no longer one', async (t) => {
      const task = { taskId: 't', status: 'working', pollIntervalMs: 20 };
      const { client, server } = await connect(t, {
        'tools/call': (turn) => turn.reply({ ...task, resultType: 'task' }),
        'tasks/get': (turn) =>
          turn.number <= 4 ? turn.send(503) : turn.reply({ ...task, status: 'completed', result: said('late') }),
      });
      assert.equal(textOf(await client.callTool('write')), 'late');
      server.script['tasks/get'] = (turn) => turn.send(503);
      await assert.rejects(client.callTool('write', {}, { timeoutMs: 1000 }), { status: 503, outcomeUnknown: true });
    });

    test('a secret that a failed task echoes stays out of its error', async (t) => {
      const fail = ({ headers, reply }) =>
        reply({
          resultType: 'task',
          taskId: 't',
          status: 'failed',
          error: { code: 1, message: headers.authorization },
        });
      const { client } = await connect(t, { 'tools/call': fail }, { auth: 'made-up-token' });
      await assert.rejects(client.callTool('write'), { message: /Bearer \[hidden\]/ });
    });

    test('a key in the URL stays out of an error page that echoes it', async (t) => {
      for (const status of [404, 200]) {
        const server = await scripted(t, { any: (turn) => turn.send(status, `Cannot POST ${turn.request.url}`) });
        await assert.rejects(McpClient.connect({ url: `${server.url}/${'k'.repeat(32)}?key=made-up-key` }), {
          message: /Cannot POST \/mcp\/\[hidden\]\?key=\[hidden\]/,
        });
      }
    });

    test("a reply that is broken JSON gives the parser's reason", async (t) => {
      const { client } = await connect(t, { 'tools/call': (turn) => turn.send(200, `{"result":"${'x'.repeat(999)}`) });
      await assert.rejects(client.callTool('write'), { code: 'protocol', message: /not JSON.*string/ });
    });

    test('a resource that is gone after a gap silences no other listener', async (t) => {
      const { client, server, warnings } = await connect(t, { era: 'session', GET: (turn) => turn.stream() });
      const changes = [];
      await client.subscribe({ tools: true, uris: ['a:gone'] }, (change) => changes.push(change.type));
      server.script['resources/subscribe'] = (turn) => turn.fail(-32002, 'No such resource');
      await eventually(() => server.seen('GET').length);
      server.seen('GET')[0].cut();
      await eventually(() => changes.includes('tools'));
      assert.match(warnings.join(), /No such resource/);
    });

    test('a subscription that overtakes the end of the one before it holds', async (t) => {
      const handled = [];
      const note = (turn) => handled.push(turn.method) && turn.behave();
      const { client, server } = await connect(t, {
        era: 'session',
        GET: (turn) => turn.stream(),
        'resources/subscribe': note,
        'resources/unsubscribe': once((turn) => eventually(() => handled.length === 2).then(() => note(turn))),
      });
      (await client.subscribe({ uris: ['a:b'] }, () => {}))();
      await eventually(() => server.seen('resources/unsubscribe').length);
      await client.subscribe({ uris: ['a:b'] }, () => {});
      await eventually(() => handled.length > 2 && handled.at(-1) === 'resources/subscribe');
    });

    test('T6 the standing stream is not opened again before its `retry`, even with no event id', async (t) => {
      const { client, server } = await connect(t, {
        era: 'session',
        GET: (turn) => turn.stream().end('retry: 60000\n\n'),
      });
      await client.subscribe({ tools: true }, () => {});
      await sleep(1200);
      assert.equal(server.seen('GET').length, 1);
    });

    test('L3 each dialect is read by its own rules, and an unknown one is named in a warning', async (t) => {
      const check = async (outputSchema, value) => {
        const tools = [toolNamed('write', { outputSchema })];
        const { client, warnings } = await connect(t, { tools, 'tools/call': giving(value) });
        await client.listTools();
        return client.callTool('write').then(
          () => warnings.join(),
          (error) => error.code,
        );
      };
      for (const [dialect, schema, good, bad] of [
        ['http://json-schema.org/draft-04/schema#', { minimum: 1, exclusiveMinimum: true }, 2, 1],
        ['http://json-schema.org/draft-06/schema#', { exclusiveMinimum: 1 }, 2, 1],
        ['https://json-schema.org/draft/2019-09/schema', { items: [{ type: 'string' }] }, ['a', 1], [1]],
      ]) {
        const declared = { $schema: dialect, ...schema };
        assert.deepEqual([await check(declared, good), await check(declared, bad)], ['', 'invalid_output']);
      }
      assert.match(await check({ $schema: 'urn:dialect', type: 'string' }, 1), /not checked.*urn:dialect/);
    });
  });
}

test('a subscription that the server cancels on a shared channel is opened again', async (t) => {
  const listens = [];
  const transport = {
    start: async () => {},
    close: async () => {},
    async send({ id, method, params }) {
      if (method === 'server/discover') transport.onmessage({ id, result: { supportedVersions: ['2026-07-28'] } });
      if (method !== 'subscriptions/listen') return;
      listens.push(id);
      const _meta = { 'io.modelcontextprotocol/subscriptionId': id };
      transport.onmessage(notification('subscriptions/acknowledged', { ...params, _meta }));
    },
  };
  const client = await WasmClient.connect({ transport });
  t.after(() => client.close());
  await client.subscribe({ tools: true }, () => {});
  transport.onmessage(notification('cancelled', { requestId: listens[0] }));
  await eventually(() => listens.length === 2);
});

test("a key in the URL stays out of an error that quotes the runtime's own", async () => {
  const fetch = (url) => Promise.reject(new TypeError(`error sending request for url (${url})`));
  await assert.rejects(WasmClient.connect({ url: 'http://127.0.0.1/mcp?key=made-up-key', fetch }), {
    message: /key=\[hidden\]/,
  });
});

test('a check may follow half a million references, and is given up after a million', async (t) => {
  for (const [depth, expected] of [
    [18, /^$/],
    [40, /not checked.*references/],
  ]) {
    const twice = (_, level) => [level, { allOf: Array(2).fill({ $ref: `#/$defs/${level + 1}` }) }];
    const $defs = { ...Object.fromEntries(Array.from({ length: depth }, twice)), [depth]: {} };
    const tools = [toolNamed('write', { outputSchema: { $ref: '#/$defs/0', $defs } })];
    const { client, warnings } = await connector(WasmClient)(t, { tools, 'tools/call': giving(1) });
    await client.listTools();
    await client.callTool('write');
    assert.match(warnings.join(), expected);
  }
});
