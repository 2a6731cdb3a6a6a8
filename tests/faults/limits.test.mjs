// Each limit of docs/limits.md that the client enforces, just below and just above.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { builds } from '../support/builds.mjs';
import { asEvent, connector, eventually, said, textOf, toolNamed } from '../support/scripted.mjs';

const MIB = 1 << 20;

/** An answer of exactly `bytes`, padded with `filler`. */
function sized(turn, bytes, filler) {
  const room = bytes - JSON.stringify(turn.answer(said(''))).length;
  const width = Buffer.byteLength(filler);
  return turn.answer(said(filler.repeat(Math.floor(room / width)) + 'x'.repeat(room % width)));
}

for (const { name, McpClient } of builds) {
  const connect = connector(McpClient);

  describe(`limits, ${name}`, () => {
    for (const [framing, send] of Object.entries({
      JSON: (turn, answer) => turn.json(answer),
      events: (turn, answer) => turn.stream().end(asEvent(answer)),
    })) {
      test(`L5 a message of 32 MiB passes as ${framing}, and a larger one is refused`, async (t) => {
        const { client } = await connect(t, {
          'tools/call': (turn) => send(turn, sized(turn, turn.params.arguments.bytes, 'x')),
        });
        assert.ok(textOf(await client.callTool('write', { bytes: 32 * MIB })).length > 31 * MIB);
        await assert.rejects(client.callTool('write', { bytes: 32 * MIB + 1 }), {
          code: 'too_large',
          message: /maxMessageBytes/,
        });
      });

      test(`L5 the limit counts bytes, not characters, as ${framing}`, async (t) => {
        const { client } = await connect(
          t,
          { 'tools/call': (turn) => send(turn, sized(turn, turn.params.arguments.bytes, '世')) },
          { maxMessageBytes: 9000 },
        );
        await client.callTool('write', { bytes: 8900 });
        await assert.rejects(client.callTool('write', { bytes: 9100 }), { code: 'too_large' });
      });
    }

    test('L5 a body that never ends is cut off, whatever it is made of', async (t) => {
      for (const [type, piece] of [
        ['application/json', ' '],
        ['text/event-stream', 'x'],
        ['text/event-stream', 'data: x\n'],
        ['text/event-stream', 'data:\n'],
      ]) {
        const flood = async (turn) => {
          turn.response.writeHead(200, { 'content-type': type });
          while (turn.isOpen) await new Promise((resolve) => turn.response.write(piece.repeat(8192), resolve));
        };
        const { client, server } = await connect(t, { 'tools/call': flood }, { maxMessageBytes: 200_000 });
        await assert.rejects(client.callTool('write'), { code: 'too_large' });
        await eventually(() => !server.seen('tools/call')[0].isOpen);
      }
    });

    test('many small messages may together pass the limit on one', async (t) => {
      const call = (turn) => turn.stream().end(turn.progress(1).repeat(2000) + asEvent(turn.answer(said('a'))));
      assert.equal(
        textOf(await (await connect(t, { 'tools/call': call }, { maxMessageBytes: 1000 })).client.callTool('write')),
        'a',
      );
    });

    test('T11 a list may have 1,000 pages', async (t) => {
      let pages = 1000;
      const list = (turn) => {
        const page = Number(turn.params.cursor ?? 1);
        turn.reply({ tools: [toolNamed(`t${page}`)], nextCursor: page < pages ? `${page + 1}` : null });
      };
      const { client } = await connect(t, { 'tools/list': list });
      assert.equal((await client.listTools()).length, 1000);
      pages++;
      await assert.rejects(client.listTools(), { code: 'too_large', message: /1000 pages/ });
    });

    test('a call may have 32 input rounds', async (t) => {
      const call = (turn) => {
        const round = Number(turn.params.requestState ?? 0);
        const more = {
          resultType: 'input_required',
          requestState: `${round + 1}`,
          inputRequests: { r: { method: 'roots/list' } },
        };
        turn.reply(round < turn.params.arguments.rounds ? more : said('enough'));
      };
      const { client } = await connect(t, { 'tools/call': call }, { roots: [] });
      assert.equal(textOf(await client.callTool('write', { rounds: 32 })), 'enough');
      await assert.rejects(client.callTool('write', { rounds: 33 }), { code: 'too_large', message: /32 times/ });
    });

    test('a request may be redirected 5 times', async (t) => {
      const call = (turn) => {
        const hop = Number(turn.request.url.split('=')[1] ?? 0);
        if (hop < turn.params.arguments.hops) turn.send(307, '', { location: `/mcp?hop=${hop + 1}` });
        else turn.behave();
      };
      const { client } = await connect(t, { 'tools/call': call });
      assert.equal(textOf(await client.callTool('write', { hops: 5 })), 'done');
      await assert.rejects(client.callTool('write', { hops: 6 }), { code: 'http', status: 307 });
    });

    test('a request is sent again 3 times', async (t) => {
      const call = (turn) =>
        [4, 9].includes(turn.number) ? turn.behave() : turn.send(429, '', { 'retry-after': '0' });
      const { client, server } = await connect(t, { 'tools/call': call });
      assert.equal(textOf(await client.callTool('write')), 'done');
      await assert.rejects(client.callTool('write'), { status: 429 });
      assert.equal(server.seen('tools/call').length, 8);
    });

    test('an older server may have 256 questions open', async (t) => {
      const question = (_, id) => asEvent({ jsonrpc: '2.0', id, method: 'elicitation/create', params: { id } });
      const call = (turn) => turn.stream().write(Array.from({ length: 257 }, question).join('') + turn.progress(1));
      const [asked, stop] = [new Set(), new AbortController()];
      let hasReadAll = false;
      const onElicit = ({ id }) => new Promise(() => asked.add(id));
      const { client } = await connect(t, { era: 'session', 'tools/call': call }, { onElicit });
      const calling = client.callTool('write', {}, { signal: stop.signal, onProgress: () => (hasReadAll = true) });
      await eventually(() => hasReadAll && asked.size >= 256);
      stop.abort();
      await assert.rejects(calling, { name: 'AbortError' });
      assert.deepEqual([asked.size, asked.has(256)], [256, false]);
    });

    test('a header annotation may be 50 properties deep, and one far deeper drops its tool', async (t) => {
      const nested = (depth) =>
        depth ? { type: 'object', properties: { p: nested(depth - 1) } } : { type: 'string', 'x-mcp-header': 'P' };
      const listed = async (depth) =>
        (await connect(t, { tools: [toolNamed('a', { inputSchema: nested(depth) })] })).client.listTools();
      assert.equal((await listed(50)).length, 1);
      if (name === 'wasm') assert.deepEqual([(await listed(128)).length, (await listed(129)).length], [1, 0]);
      // Natively, the parser's own limit of 128 levels comes first.
      else await assert.rejects(listed(129), { code: 'protocol', message: /recursion limit/ });
    });

    test('the cache keeps the newest 1,000 results at least, and 2,000 at most', async (t) => {
      const { client, server } = await connect(t, {}, { cacheTtlMs: 600_000 });
      const isCached = async (n) => {
        const before = server.turns.length;
        await client.callTool('read', { n });
        return server.turns.length === before;
      };
      for (let n = 1; n <= 2000; n++) await client.callTool('read', { n });
      assert.deepEqual(
        [await isCached(1), await isCached(2001), await isCached(1001), await isCached(1)],
        [true, false, true, false],
      );
    });

    test('the cache takes a result just under 4 MiB, and not one over', async (t) => {
      const { client, server } = await connect(
        t,
        { 'tools/call': (turn) => turn.reply(said('x'.repeat(turn.params.arguments.size))) },
        { cacheTtlMs: 600_000 },
      );
      for (const size of [4 * MIB - 200, 4 * MIB - 200, 4 * MIB, 4 * MIB]) await client.callTool('read', { size });
      assert.equal(server.seen('tools/call').length, 3);
    });
  });
}
