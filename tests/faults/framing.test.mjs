import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import { builds } from '../support/builds.mjs';
import { asEvent, connector, eventually, notification, once, said, textOf, toolNamed } from '../support/scripted.mjs';

const AWKWARD = 'é\u2028😀';
const FRAMINGS = {
  LF: (json) => `data: ${json}\n\n`,
  CRLF: (json) => `event: message\r\ndata: ${json}\r\n\r\n`,
  CR: (json) => `data:${json}\r\r`,
  'a byte order mark': (json) => `\uFEFFdata: ${json}\n\n`,
  'comments, a priming event and keep-alives': (json) =>
    `: hello\n\nid: 1\ndata:\n\nevent: ping\ndata: {\n\ndata: alive\n\ndata: ${json}\n\n`,
  'several data lines': (json) => `data: ${json.replaceAll(',', ',\r\ndata: ')}\n\n`,
  'no closing blank line': (json) => `data: ${json}\n`,
  'no closing line break': (json) => `data: ${json}`,
  'a batch': (json) => `data: [${JSON.stringify(notification('message', {}))},${json}]\n\n`,
};

for (const { name, McpClient } of builds) {
  const connect = connector(McpClient);
  const answerOf = async (t, act, options) =>
    (await connect(t, { 'tools/call': act }, options)).client.callTool('write');
  const raw = (result) => (turn) => turn.send(200, `{"jsonrpc":"2.0","id":${turn.message.id},"result":${result}}`);

  describe(`framing and shapes, ${name}`, () => {
    for (const [framing, frame] of Object.entries(FRAMINGS)) {
      test(`T7 events with ${framing} are read a byte at a time`, async (t) => {
        const result = await answerOf(t, async (turn) => {
          const stream = turn.stream();
          for (const byte of Buffer.from(frame(JSON.stringify(turn.answer(said(AWKWARD)))))) {
            stream.write(Buffer.of(byte));
            await tick();
          }
          stream.end();
        });
        assert.equal(textOf(result), AWKWARD);
      });
    }

    test('a reply under the wrong content type is read for what it is', async (t) => {
      const plain = { 'content-type': 'text/plain' };
      assert.equal(
        textOf(await answerOf(t, (turn) => turn.send(200, JSON.stringify(turn.answer(said('a'))), plain))),
        'a',
      );
      assert.equal(textOf(await answerOf(t, (turn) => turn.send(200, asEvent(turn.answer(said('b'))), plain))), 'b');
    });

    test('a stream that stays open after its answer is released', async (t) => {
      const { client, server } = await connect(t, {
        'tools/call': (turn) => turn.stream().write(asEvent(turn.answer(said('a')))),
      });
      await client.callTool('write');
      await eventually(() => !server.seen('tools/call')[0].isOpen);
    });

    test('an event that is broken JSON fails the call at once', async (t) => {
      await assert.rejects(
        answerOf(t, (turn) => turn.stream().write('data: {"jsonrpc":\n\n')),
        { code: 'protocol' },
      );
    });

    test('T9 an id is matched as a number or a string, and a null id belongs to its request', async (t) => {
      assert.equal(
        textOf(await answerOf(t, (turn) => turn.json({ ...turn.answer(said('a')), id: `${turn.message.id}` }))),
        'a',
      );
      await assert.rejects(
        answerOf(t, (turn) => turn.fail(-32603, 'full', { id: null, data: [1] })),
        { code: 'server', rpcCode: -32603, data: [1] },
      );
      await assert.rejects(
        answerOf(t, (turn) => turn.json({ error: 'just words' })),
        { code: 'server', message: /just words/ },
      );
    });

    test('T9 the answer to another request is never taken', async (t) => {
      await assert.rejects(
        answerOf(t, (turn) => turn.json({ ...turn.answer(said('a')), id: 999 })),
        { code: 'protocol' },
      );
      await assert.rejects(
        answerOf(t, (turn) => turn.json({ ...turn.answer(said('a')), id: turn.message.id + 0.5 })),
        { code: 'protocol' },
      );
    });

    test('T10 nulls and gaps in a result are mended, and unknown parts are kept', async (t) => {
      assert.deepEqual(await answerOf(t, raw('{"content":null,"isError":null,"extra":1}')), { content: [], extra: 1 });
      assert.deepEqual(await answerOf(t, raw('{"content":"hi"}')), said('hi'));
      assert.deepEqual(await answerOf(t, raw('{"content":[{"type":"scent","of":"rain"}]}')), {
        content: [{ type: 'scent', of: 'rain' }],
      });
      assert.deepEqual(await answerOf(t, (turn) => turn.json({ ...turn.answer(said('a')), error: null })), said('a'));
      await assert.rejects(answerOf(t, raw('null')), { code: 'protocol' });
      await assert.rejects(answerOf(t, raw('{"resultType":"novel"}')), { code: 'protocol', message: /novel/ });
    });

    test('T10 a ping answered with an array is answered', async (t) => {
      const { client } = await connect(t, { ping: (turn) => turn.reply([]) });
      assert.deepEqual(await client.request('ping'), {});
    });

    test('T10 a broken tool is dropped alone, with a warning', async (t) => {
      const tools = [
        toolNamed('a', { annotations: null }),
        null,
        { name: 7 },
        { name: 'constructor' },
        toolNamed('__proto__'),
        toolNamed('a'),
      ];
      const { client, warnings } = await connect(t, { tools });
      assert.deepEqual(
        await client.listTools(),
        ['a', 'constructor', '__proto__'].map((tool) => toolNamed(tool)),
      );
      await eventually(() => warnings.length === 2);
    });

    test('T11 every cursor is followed, the empty one too, until one repeats', async (t) => {
      const pages = { first: ['a', ''], '': ['b', 'next'], next: ['c', ''] };
      const list = (turn) => {
        const [tool, nextCursor] = pages[turn.params.cursor ?? 'first'];
        turn.reply({ tools: [toolNamed('a'), toolNamed(tool)], nextCursor });
      };
      const { client } = await connect(t, { 'tools/list': list });
      assert.deepEqual(
        (await client.listTools()).map((tool) => tool.name),
        ['a', 'b', 'c'],
      );
    });

    test('L10 a list that the server lacks is empty', async (t) => {
      const { client } = await connect(t);
      assert.deepEqual(
        [await client.listResources(), await client.listResourceTemplates(), await client.listPrompts()],
        [[], [], []],
      );
    });

    test('T14 half an emoji fails nothing', async (t) => {
      assert.match(textOf(await answerOf(t, raw('{"content":[{"type":"text","text":"a\\ud83d"}]}'))), /^a.$/);
    });

    test('__proto__ stays a plain key', async (t) => {
      const result = await answerOf(t, raw('{"__proto__":{"isError":true},"content":null}'));
      assert.equal(result.isError, undefined);
      assert.ok(Object.hasOwn(result, '__proto__'));
    });

    test('absurd nesting leaves the client working', async (t) => {
      const deep = `${'['.repeat(200_000)}${']'.repeat(200_000)}`;
      const script = {
        'tools/call': once(raw(`{"content":[],"structuredContent":${deep}}`)),
        'tools/list': raw(`{"ttlMs":9,"tools":[{"name":"a","x":${deep}}]}`),
      };
      const { client } = await connect(t, script);
      for (const call of [() => client.callTool('write'), () => client.listTools()])
        await call().catch((error) => assert.equal(error.code, 'protocol'));
      assert.equal(textOf(await client.callTool('write')), 'done');
    });
  });
}
