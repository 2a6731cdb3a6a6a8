import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { builds } from '../support/builds.mjs';
import { asEvent, connector, eventually, notification, once, said, textOf } from '../support/scripted.mjs';

const hang = (turn) => turn.stream();
const FORM = {
  method: 'elicitation/create',
  params: { message: 'Sure?', requestedSchema: { type: 'object', properties: { n: { default: 3 } } } },
};

/** Writes `piece(step)` every 50 ms, and then `ending`. */
const dribble = (steps, piece, ending) => async (turn) => {
  const stream = turn.stream();
  for (let step = 1; step <= steps && turn.isOpen; step++) await sleep(50, stream.write(piece(turn, step)));
  stream.end(ending?.(turn));
};

/** Asks `question` inside the call's stream, and answers the call with the client's response. */
const asking = (question) => ({
  era: 'session',
  'tools/call': (turn) => turn.stream().write(asEvent({ jsonrpc: '2.0', id: turn.message.id, ...question })),
  response(turn) {
    const call = turn.server.seen('tools/call').at(-1);
    call.response.end(asEvent(call.answer({ content: [], got: turn.message.result ?? turn.message.error })));
    turn.send(202);
  },
});

const inRounds = (question) => ({
  'tools/call': (turn) =>
    turn.reply(
      turn.params.requestState
        ? { content: [], got: turn.params.inputResponses.q }
        : { resultType: 'input_required', requestState: 's', inputRequests: { q: question } },
    ),
});

for (const { name, McpClient } of builds) {
  const connect = connector(McpClient);

  describe(`time and cancellation, ${name}`, { concurrency: 4 }, () => {
    test('T13 silence times out, before or after the headers, and keep-alives do not hide it', async (t) => {
      for (const act of [() => {}, hang, dribble(1000, () => ': alive\n\n')]) {
        const { client } = await connect(t, { 'tools/call': act });
        await assert.rejects(client.callTool('write', {}, { timeoutMs: 200 }), {
          code: 'timeout',
          message: /timeoutMs/,
          outcomeUnknown: true,
        });
      }
    });

    test('T13 progress keeps a call alive, but only up to the total', async (t) => {
      const { client } = await connect(t, {
        'tools/call': dribble(
          40,
          (turn, step) => turn.progress(step),
          (turn) => asEvent(turn.answer(said('late'))),
        ),
      });
      assert.equal(textOf(await client.callTool('write', {}, { timeoutMs: 1200 })), 'late');
      await assert.rejects(client.callTool('write', {}, { maxTotalMs: 300 }), {
        code: 'timeout',
        message: /maxTotalMs/,
      });
    });

    test('T13 a large answer that arrives slowly is not silence', async (t) => {
      const piece = (turn, step) => (step === 1 ? `data: {"id":${turn.message.id},"result":{"content":"` : 'x');
      const { client } = await connect(t, { 'tools/call': dribble(40, piece, () => '"}}\n\n') });
      assert.equal(textOf(await client.callTool('write', {}, { timeoutMs: 1200 })).length, 39);
    });

    for (const [style, script] of Object.entries({ 'a request': asking, 'an input round': inRounds })) {
      test(`T13 the clock stands still while a person answers ${style}`, async (t) => {
        const { client } = await connect(t, script(FORM), { onElicit: () => sleep(1500, { action: 'accept' }) });
        const { got } = await client.callTool('write', {}, { timeoutMs: 1000, maxTotalMs: 1000 });
        assert.deepEqual(got, { action: 'accept', content: { n: 3 } });
      });

      test(`an unsafe address in ${style} is declined without asking`, async (t) => {
        const question = { method: FORM.method, params: { mode: 'url', message: 'Go', url: 'javascript:0' } };
        const { client } = await connect(t, script(question), { onElicit: () => ({ action: 'accept' }) });
        assert.deepEqual((await client.callTool('write')).got, { action: 'decline' });
      });
    }

    test('a ping under the id of the call is not taken for its answer', async (t) => {
      const { client } = await connect(t, asking({ method: 'ping' }));
      assert.deepEqual((await client.callTool('write')).got, {});
    });

    test('a question with no handler is refused, and a failing handler tells the server nothing', async (t) => {
      assert.equal((await (await connect(t, asking(FORM))).client.callTool('write')).got.code, -32601);
      await assert.rejects((await connect(t, inRounds(FORM))).client.callTool('write'), {
        code: 'config',
        message: /onElicit/,
      });
      const { client, warnings } = await connect(t, asking(FORM), {
        onElicit: () => Promise.reject(new Error('private')),
      });
      assert.deepEqual((await client.callTool('write')).got, { code: -32603, message: 'The client could not answer' });
      assert.match(warnings[0], /private/);
    });

    test('a question ends with the call that it was asked for, and no longer holds the clock', async (t) => {
      const controller = new AbortController();
      const call = (turn) => turn.stream().write(turn.number === 1 ? asEvent({ id: 'q', ...FORM }) : '');
      const onElicit = () => new Promise(() => controller.abort());
      const { client } = await connect(t, { era: 'session', 'tools/call': call }, { onElicit });
      await assert.rejects(client.callTool('write', {}, { signal: controller.signal }), { name: 'AbortError' });
      await assert.rejects(client.callTool('write', {}, { timeoutMs: 200 }), { code: 'timeout' });
    });

    test('a question that the server withdraws no longer holds the clock', async (t) => {
      const withdraw = (turn) =>
        turn.stream().write(asEvent({ id: 'q', ...FORM }) + asEvent(notification('cancelled', { requestId: 'q' })));
      const { client } = await connect(
        t,
        { era: 'session', 'tools/call': withdraw },
        { onElicit: () => new Promise(() => {}) },
      );
      await assert.rejects(client.callTool('write', {}, { timeoutMs: 200 }), { code: 'timeout' });
    });

    for (const era of ['modern', 'session', 'sse']) {
      const call = era === 'sse' ? once((turn) => turn.send(202)) : once(hang);

      test(`an abort reaches the server, and the client goes on (${era})`, async (t) => {
        const { client, server } = await connect(t, { era, 'tools/call': call });
        const controller = new AbortController();
        const calling = client.callTool('write', {}, { signal: controller.signal });
        await eventually(() => server.seen('tools/call').length);
        controller.abort('enough');
        await assert.rejects(calling, (reason) => reason === 'enough');
        const [first] = server.seen('tools/call');
        await eventually(() => !first.isOpen && (era === 'modern' || server.seen('notifications/cancelled').length));
        assert.equal(textOf(await client.callTool('write')), 'done');
        assert.deepEqual(
          server.seen('notifications/cancelled').map((turn) => turn.params.requestId),
          era === 'modern' ? [] : [first.message.id],
        );
      });

      test(`close settles pending calls and leaves nothing open (${era})`, async (t) => {
        const { client, server } = await connect(t, { era, 'tools/call': call });
        const refused = assert.rejects(client.callTool('write'), { code: 'closed' });
        await eventually(() => server.seen('tools/call').length);
        await Promise.all([client.close(), client.close(), refused]);
        await assert.rejects(client.listTools(), { code: 'closed' });
        await eventually(() => server.turns.every((turn) => !turn.isOpen));
        assert.equal(server.seen('DELETE').length, era === 'session' ? 1 : 0);
      });
    }

    test('close does not wait for ever for a server that ignores it', async (t) => {
      const { client, server } = await connect(t, { era: 'session', DELETE: () => {} });
      await client.close();
      await eventually(() => !server.seen('DELETE')[0].isOpen);
    });

    test('an abort cancels the task that the call became', async (t) => {
      const task = { taskId: 'job', status: 'working', pollIntervalMs: 20 };
      const { client, server } = await connect(t, {
        'tools/call': (turn) => turn.reply({ resultType: 'task', ...task }),
        'tasks/get': (turn) => turn.reply(task),
      });
      const controller = new AbortController();
      const calling = client.callTool('write', {}, { signal: controller.signal });
      await eventually(() => server.seen('tasks/get').length);
      controller.abort();
      await assert.rejects(calling, { name: 'AbortError' });
      await eventually(() => server.seen('tasks/cancel')[0]?.headers['mcp-name'] === 'job');
    });
  });
}
