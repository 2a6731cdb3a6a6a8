import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { builds } from '../support/builds.mjs';
import { asEvent, connector, eventually, notification, said, textOf, toolNamed } from '../support/scripted.mjs';

const COUNT = { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] };
const numbered = (turn) => turn.reply({ ...said(`${turn.number}`), isError: turn.params.arguments.fail });
const header = (type, name) => ({ type, 'x-mcp-header': name });
const withProperties = (name, properties) => toolNamed(name, { inputSchema: { type: 'object', properties } });

for (const { name, McpClient } of builds) {
  const connect = connector(McpClient);

  describe(`output schemas, ${name}`, () => {
    async function checked(t, outputSchema, result) {
      const script = {
        tools: [toolNamed('write', { outputSchema })],
        'tools/call': (turn) => turn.reply({ content: [], ...result }),
      };
      const { client, warnings } = await connect(t, script);
      const [listed] = await client.listTools();
      const got = await client.callTool('write');
      assert.deepEqual(Object.getOwnPropertyNames(listed.outputSchema), Object.keys(outputSchema));
      return { got, warnings };
    }

    test('L3 a mismatch is reported with the result, in 2020-12 and in draft-07', async (t) => {
      const tuple = [{ type: 'integer' }];
      for (const schema of [
        { prefixItems: tuple },
        { $schema: 'http://json-schema.org/draft-07/schema#', items: tuple },
      ]) {
        assert.deepEqual((await checked(t, schema, { structuredContent: [1, 'x'] })).warnings, []);
        const result = { content: [], structuredContent: ['x'] };
        await assert.rejects(checked(t, schema, result), { code: 'invalid_output', result, message: /#\/0/ });
      }
    });

    test('L3 an error result is not checked', async (t) => {
      assert.equal((await checked(t, COUNT, { isError: true, structuredContent: {} })).got.isError, true);
    });

    test('L3 an unusable schema, or none of the output, is only a warning', async (t) => {
      for (const $ref of ['#/$defs/gone', 'http://127.0.0.1:1/schema']) {
        const { warnings } = await checked(t, { properties: { n: { $ref } } }, { structuredContent: { n: 1 } });
        await eventually(() => /not checked/.test(warnings[0]));
      }
      const { warnings } = await checked(t, COUNT, {});
      await eventually(() => /no structuredContent/.test(warnings[0]));
    });

    test('null is output like any other', async (t) => {
      assert.equal((await checked(t, { type: 'null' }, { structuredContent: null })).got.structuredContent, null);
    });
  });

  describe(`mirrored headers, ${name}`, () => {
    test('B7 names and arguments are mirrored, in base64 where a header could not carry them', async (t) => {
      const nested = { type: 'object', properties: { on: header('boolean', 'On') } };
      const tool = withProperties('żuk', {
        a: header('string', 'A'),
        n: header('integer', 'N'),
        gone: header('string', 'Gone'),
        nested,
      });
      const { client, server } = await connect(t, { tools: [tool] });
      await client.listTools();
      await client.callTool('żuk', { a: 'x\ny', n: -7, gone: null, nested: { on: false } });
      const mirrored = Object.entries(server.turns.at(-1).headers).filter(([key]) => /^mcp-(name|param)/.test(key));
      assert.deepEqual(Object.fromEntries(mirrored), {
        'mcp-name': '=?base64?xbx1aw==?=',
        'mcp-param-a': '=?base64?eAp5?=',
        'mcp-param-n': '-7',
        'mcp-param-on': 'false',
      });
    });

    test('a tool with an invalid annotation is dropped alone', async (t) => {
      const invalid = [
        { a: header('number', 'A') },
        { a: header('null', 'A') },
        { a: header(['null', 'null'], 'A') },
        { a: header(undefined, 'A') },
        { a: header('string', 'A B') },
        { a: header('string', 'A'), b: header('string', 'a') },
        { a: { items: header('string', 'A') } },
      ];
      const tools = [
        ...invalid.map((properties, index) => withProperties(`bad${index}`, properties)),
        withProperties('good', { 'x-mcp-header': { type: 'string' } }),
      ];
      const { client, warnings } = await connect(t, { tools });
      assert.deepEqual(
        (await client.listTools()).map((tool) => tool.name),
        ['good'],
      );
      await eventually(() => warnings.length === invalid.length);
    });

    test('a mismatch teaches the client the annotation, and the call runs once', async (t) => {
      const call = (turn) =>
        turn.headers['mcp-param-a'] ? turn.behave() : turn.fail(-32020, 'Mismatch', { status: 400 });
      const { client, server } = await connect(t, {
        tools: [withProperties('write', { a: header('string', 'A') })],
        'tools/call': call,
      });
      assert.equal(textOf(await client.callTool('write', { a: 'x' })), 'done');
      assert.deepEqual(
        server.turns.slice(1).map((turn) => turn.method),
        ['tools/call', 'tools/list', 'tools/call'],
      );
    });
  });

  describe(`caches, ${name}`, () => {
    const answers = async (client, ...calls) => {
      const texts = [];
      for (const [tool, args] of calls) texts.push(textOf(await client.callTool(tool, args)));
      return texts.join(' ');
    };

    test('results are not kept by default', async (t) => {
      const { client } = await connect(t, { 'tools/call': numbered });
      await client.listTools();
      assert.equal(await answers(client, ['read'], ['read']), '1 2');
    });

    test('a read is reused for equal arguments, until any other tool is called', async (t) => {
      const { client } = await connect(t, { 'tools/call': numbered }, { cacheTtlMs: 60_000 });
      assert.equal(
        await answers(client, ['read', { a: 1, b: 2 }], ['read', { b: 2, a: 1 }], ['read', { a: 2 }]),
        '1 1 2',
      );
      assert.equal(
        await answers(
          client,
          ['write'],
          ['write'],
          ['read', { a: 2 }],
          ['read', { fail: true }],
          ['read', { fail: true }],
        ),
        '3 4 5 6 7',
      );
    });

    test('a tool that the caller names is reused, each hit is a copy, and entries expire', async (t) => {
      const { client } = await connect(t, { 'tools/call': numbered }, { cacheTtlMs: 1500, cacheTools: ['write'] });
      (await client.callTool('write')).content[0].text = 'changed';
      assert.equal(await answers(client, ['write']), '1');
      await sleep(1600);
      assert.equal(await answers(client, ['write']), '2');
    });

    test('a read that overlapped a write is not kept', async (t) => {
      const call = (turn) => turn.number > 1 && numbered(turn);
      const { client, server } = await connect(t, { 'tools/call': call }, { cacheTtlMs: 60_000 });
      const slowRead = client.callTool('read');
      await eventually(() => server.seen('tools/call').length);
      await client.callTool('write');
      numbered(server.seen('tools/call')[0]);
      await slowRead;
      assert.equal(await answers(client, ['read']), '3');
    });

    test("one user's results never serve another", async (t) => {
      let user = 'ann';
      const list = (turn) => turn.reply({ ttlMs: 60_000, tools: [toolNamed(turn.headers.authorization)] });
      const { client } = await connect(
        t,
        { 'tools/call': numbered, 'tools/list': list },
        { cacheTtlMs: 60_000, cacheTools: ['read'], auth: () => user },
      );
      assert.equal(await answers(client, ['read'], ['read']), '1 1');
      user = 'bob';
      assert.equal(await answers(client, ['read']), '2');
      assert.equal((await client.listTools())[0].name, 'Bearer bob');
    });

    test("lists and resources follow the server's ttlMs and its notifications", async (t) => {
      const changes =
        asEvent(notification('tools/list_changed')) + asEvent(notification('resources/updated', { uri: 'a:b' }));
      const { client, server } = await connect(t, {
        'tools/list': (turn) => turn.reply({ tools: [], ttlMs: 60_000 }),
        'resources/read': (turn) => turn.reply({ contents: [], ttlMs: turn.params.uri === 'a:b' ? 60_000 : -1 }),
        ping: (turn) => turn.stream().end(changes + asEvent(turn.answer({}))),
      });
      const counts = async () => {
        for (const uri of ['a:b', 'a:b', 'a:c']) await Promise.all([client.listTools(), client.readResource(uri)]);
        return [server.seen('tools/list').length, server.seen('resources/read').length];
      };
      assert.deepEqual(await counts(), [1, 2]);
      await client.request('ping');
      assert.deepEqual(await counts(), [2, 4]);
    });
  });

  describe(`snapshots, ${name}`, () => {
    async function resumed(t, script, meanwhile) {
      const { client, server } = await connect(t, script, { auth: 'sesame-token' });
      await client.listTools();
      const snapshot = JSON.stringify(await client.snapshot());
      assert.doesNotMatch(snapshot, /sesame|127\.0/);
      await client.close({ keepSession: true });
      server.turns.length = 0;
      meanwhile?.(server);
      const next = await McpClient.connect({ url: server.url, resume: JSON.parse(snapshot) });
      t.after(() => next.close());
      assert.deepEqual([server.turns.length, next.serverInfo.name], [0, 'scripted']);
      return { next, server, snapshot: JSON.parse(snapshot) };
    }

    for (const era of ['modern', 'session']) {
      test(`the first call after a resume is the only request (${era})`, async (t) => {
        const { next, server } = await resumed(t, { era });
        assert.equal(textOf(await next.callTool('write')), 'done');
        assert.equal(server.turns.length, 1);
      });
    }

    for (const [before, after] of [
      ['session', 'session'],
      ['session', 'modern'],
      ['modern', 'session'],
      ['modern', 'sse'],
      ['sse', 'sse'],
      ['sse', 'modern'],
    ]) {
      test(`a stale snapshot heals (${before}, then ${after})`, async (t) => {
        const { next } = await resumed(t, { era: before }, (server) =>
          Object.assign(server, { era: after, session: 'two' }),
        );
        assert.equal(textOf(await next.callTool('write')), 'done');
      });
    }

    test('clients that resume one session never share a request id', async (t) => {
      const { next, server, snapshot } = await resumed(t, { era: 'session' });
      const other = await McpClient.connect({ url: server.url, resume: snapshot });
      await Promise.all([next.callTool('write'), other.callTool('write')]);
      await other.close({ keepSession: true });
      assert.equal(new Set(server.seen('tools/call').map((turn) => turn.message.id)).size, 2);
    });

    test('an output schema that has changed since the snapshot is fetched again', async (t) => {
      const script = {
        tools: [toolNamed('write', { outputSchema: COUNT })],
        'tools/call': (turn) => turn.reply({ content: [], structuredContent: {} }),
      };
      const { next } = await resumed(t, script, (server) => (server.tools = [toolNamed('write')]));
      assert.deepEqual((await next.callTool('write')).structuredContent, {});
    });

    test('a snapshot of another URL or another format is ignored', async (t) => {
      const { snapshot } = await resumed(t, { era: 'session' });
      for (const resume of [snapshot, { ...snapshot, version: 2 }, {}]) {
        const { server } = await connect(t, { era: 'session' }, { resume });
        assert.equal(server.turns[0].headers['mcp-session-id'], undefined);
        assert.equal(server.seen('initialize').length, 1);
      }
    });
  });
}
