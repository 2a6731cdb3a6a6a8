import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { McpClient } from 'mcp-wasm-client';
import { serveDemo } from '../../examples/demo/server.ts';
import { eventually, said, toolNamed } from '../support/scripted.mjs';
import { APIS, called, calling, connect, playing, toolMessages, toolTexts } from './support.mjs';

async function demo(t) {
  const server = await serveDemo();
  const client = await McpClient.connect(server.url);
  t.after(() => client.close().then(server.close));
  return client;
}

for (const api of APIS) {
  test(`${api}: many steps and many calls lead to an answer, with the usage summed`, async (t) => {
    const { model } = playing(api, [
      {
        thought: 'Two sums.',
        text: 'Adding…',
        calls: [
          ['add', '{"a":1,"b":2}'],
          ['add', '{"a":3,"b":4}'],
        ],
      },
      { calls: [['multiply', '{"a":3,"b":7}']] },
      { text: 'It is 21 🎉' },
    ]);
    const events = [];
    const out = await (await demo(t)).run('Go.', { model, onEvent: (event) => events.push(event) });
    assert.deepEqual(
      [out.text, out.stopReason, out.steps, toolTexts(out)],
      ['It is 21 🎉', 'done', 3, ['3', '7', '21']],
    );
    assert.deepEqual(out.usage, { inputTokens: 30, outputTokens: 15, cachedInputTokens: 12 });
    const joined = (kind) => events.flatMap(({ type, text }) => (type === kind ? text : [])).join('');
    assert.deepEqual([joined('text'), joined('reasoning')], ['Adding…It is 21 🎉', 'Two sums.']);
    assert.equal(new Set(toolMessages(out).map(({ toolCallId }) => toolCallId)).size, 3);
    assert.deepEqual(JSON.parse(JSON.stringify(out)), out);
  });
}

test('a plain answer calls nothing, and the history carries into the next turn', async (t) => {
  const { client, server } = await connect(t);
  const model = calling();
  const first = await client.run(
    [
      { role: 'system', content: 'Be kind.' },
      { role: 'user', content: 'Hi' },
    ],
    { model },
  );
  await client.run([...first.messages, { role: 'user', content: 'More' }], { model, system: 'Be brief.' });
  assert.deepEqual(
    model.requests[1].messages.map(({ content }) => content),
    ['Hi', 'Done.', 'More'],
  );
  assert.equal(model.requests[1].system, 'Be brief.\nBe kind.');
  assert.deepEqual(called(server), []);
});

test("a server's prompt is an input", async (t) => {
  const [client, model] = [await demo(t), calling()];
  await client.run((await client.getPrompt('summarize', { name: 'haiku' })).messages, { model });
  assert.match(model.requests[0].messages[0].content[0].text, /Small module/);
});

test('the step limit ends a run with every call answered, and it can go on', async (t) => {
  const { client, server } = await connect(t);
  const out = await client.run('Go.', { model: calling(...Array(30).fill([['write']])) });
  assert.deepEqual([out.stopReason, out.steps, out.messages.at(-1).role], ['max_steps', 20, 'tool']);
  const more = await client.run(out.messages, { model: calling([['write']]), maxSteps: 2 });
  assert.deepEqual([more.stopReason, called(server).length], ['done', 21]);
});

test("a function's unknown reason to stop counts as done", async (t) => {
  const { client, server } = await connect(t);
  for (const stopReason of ['unfinished', 'other']) {
    const out = await client.run('Go.', { model: () => ({ content: 'Half', stopReason }) });
    assert.deepEqual([out.stopReason, out.steps, out.text], ['done', 1, 'Half']);
    await client.run('Go.', { model: () => ({ toolCalls: [{ name: 'write' }], stopReason }), maxSteps: 1 });
  }
  assert.deepEqual(called(server), ['write', 'write']);
});

test('each of very many calls without an id gets its own', async (t) => {
  const { client } = await connect(t);
  const out = await client.run('Go.', { model: calling(Array(20_000).fill(['write'])), approve: () => 'pause' });
  assert.equal(new Set(out.pending.map(({ id }) => id)).size, 20_000);
});

test('L8: tool errors, server errors, unknown tools and broken arguments each go back to the model', async (t) => {
  const { client, server } = await connect(t, {
    'tools/call': (turn) =>
      turn.number === 1 ? turn.reply({ ...said('No luck'), isError: true }) : turn.fail(-32602, 'Bad input'),
  });
  const model = calling([['write'], ['write'], ['nope'], ['write', '{"a":'], ['write', '[1]']]);
  const out = await client.run('Go.', { model });
  [/^No luck$/, /Bad input/, /no tool named "nope"/, /not a JSON object: \{"a":/, /not a JSON object/].forEach(
    (pattern, index) => assert.match(toolTexts(out)[index], pattern),
  );
  assert.deepEqual(
    model.requests[1].messages.slice(2).map(({ isError }) => isError),
    Array(5).fill(true),
  );
  assert.deepEqual([out.stopReason, called(server).length, out.toolResults[1].error.code], ['done', 2, 'server']);
});

test('L3: output that breaks its schema reaches the model with a note', async (t) => {
  const tools = [toolNamed('write', { outputSchema: { type: 'object', required: ['id'] } })];
  const { client } = await connect(t, {
    tools,
    'tools/call': (turn) => turn.reply({ content: [], structuredContent: { rows: 2 } }),
  });
  const out = await client.run('Go.', { model: calling([['write']]) });
  assert.match(toolTexts(out)[0], /breaks its schema.*\|\{"rows":2\}/s);
  assert.equal(out.toolResults[0].error.code, 'invalid_output');
});

test('adjacent reads run together and the others in order, unless all may run together', async (t) => {
  const log = [];
  const { client } = await connect(t);
  const execute = async ({ n }) => {
    log.push(`+${n}`);
    await sleep(20 - n * 4);
    log.push(`-${n}`);
    return `${n}`;
  };
  const localTools = [
    { name: 'get', annotations: { readOnlyHint: true }, execute },
    { name: 'put', execute },
  ];
  const turn = ['get', 'get', 'put', 'put', 'get'].map((name, n) => [name, { n }]);
  await client.run('Go.', { model: calling(turn), localTools });
  assert.deepEqual(
    [log.slice(0, 2), log.splice(0).slice(4)],
    [
      ['+0', '+1'],
      ['+2', '-2', '+3', '-3', '+4', '-4'],
    ],
  );
  const out = await client.run('Go.', { model: calling(turn), localTools, parallel: true });
  assert.deepEqual(log.slice(0, 5), ['+0', '+1', '+2', '+3', '+4']);
  assert.deepEqual(toolTexts(out), ['0', '1', '2', '3', '4']);
});

test('a tool that is filtered out is neither offered nor run', async (t) => {
  const { client, server, warnings } = await connect(t);
  for (const tools of [['read', 'typo'], async (tool) => tool.annotations?.readOnlyHint]) {
    const model = calling([['write']]);
    assert.match(toolTexts(await client.run('Go.', { model, tools }))[0], /no tool named/);
    assert.deepEqual(
      model.requests[0].tools.map(({ name }) => name),
      ['read'],
    );
  }
  assert.deepEqual([called(server), warnings], [[], ['`tools` names "typo", which no server offers.']]);
});

test('a local tool may give text, data, a result or nothing, or throw', async (t) => {
  const { client } = await connect(t);
  const values = ['text', { n: 1 }, 7, said('whole'), undefined, { content: [], title: 'kept' }];
  const execute = ({ index }) => (index < values.length ? values[index] : assert.fail('It broke'));
  const model = calling([...values, 0].map((_, index) => ['local', { index }]));
  const out = await client.run('Go.', { model, localTools: [{ name: 'local', execute }] });
  assert.deepEqual(toolTexts(out), [
    'text',
    '{"n":1}',
    '7',
    'whole',
    '[No content]',
    '{"content":[],"title":"kept"}',
    '`execute` failed: It broke',
  ]);
});

test('a stream gives text, calls, progress, results and the end, in order', async (t) => {
  const model = async ({ messages }, { onText }) => {
    if (messages.length === 1) return { toolCalls: [{ name: 'count_slowly', arguments: { steps: 2, delayMs: 0 } }] };
    onText('Coun');
    await sleep(1);
    onText('ted.');
    return 'Counted.';
  };
  const events = [];
  for await (const event of (await demo(t)).stream('Go.', { model })) events.push(event);
  assert.equal(
    events.map(({ type }) => type).join(),
    'step,tool_call,progress,progress,tool_result,text,text,step,done',
  );
  assert.deepEqual(
    [events[3].call.name, events[3].progress.progress, events.at(-1).result.text],
    ['count_slowly', 2, 'Counted.'],
  );
});

for (const era of ['modern', 'session']) {
  test(`L8: an abort cancels the call on a ${era} server, and answers every call`, async (t) => {
    const stop = new AbortController();
    const { client, server } = await connect(t, { era, 'tools/call': () => stop.abort() });
    const out = await client.run('Go.', { model: calling([['write'], ['write']]), signal: stop.signal });
    assert.equal(out.stopReason, 'aborted');
    assert.match(toolTexts(out).join('\n'), /^.*cancelled. It may have run.*\n.*was not run.$/);
    await eventually(() =>
      era === 'modern' ? !server.seen('tools/call')[0].isOpen : server.seen('notifications/cancelled').length,
    );
    assert.equal((await client.run(out.messages, { model: calling() })).stopReason, 'done');
    assert.deepEqual(called(server), ['write']);
  });
}

test('an abort from a listener, during approval or before the start lets no call run', async (t) => {
  const { client, server } = await connect(t);
  const ways = [
    (stop) => ({ onEvent: ({ type }) => type === 'tool_call' && stop.abort() }),
    (stop) => ({ approve: () => new Promise(() => stop.abort()) }),
    (stop) => stop.abort(),
  ];
  for (const way of ways) {
    const stop = new AbortController();
    const out = await client.run('Go.', { model: calling([['write']]), signal: stop.signal, ...way(stop) });
    assert.equal(out.stopReason, 'aborted');
    assert.deepEqual(toolTexts(out), out.steps ? ['The call was not run.'] : []);
  }
  assert.deepEqual(called(server), []);
});

test('leaving a stream aborts the model, and an abort keeps what was said', async (t) => {
  const { client } = await connect(t);
  let signal, result;
  const model = (_, context) => new Promise(() => (({ signal } = context), context.onText('Once upon')));
  for await (const _ of client.stream('Go.', { model, onEvent: (event) => ({ result } = event) })) break;
  assert.deepEqual([signal.aborted, result.stopReason, result.messages[1].content], [true, 'aborted', 'Once upon']);
  const next = calling();
  await client.run(result.messages, { model: next });
  assert.deepEqual(next.requests[0].messages.at(-1), { role: 'user', content: 'Continue.' });
});

test('closing the client ends a run, whatever it waits for', async (t) => {
  for (const waitsFor of ['model', 'tool']) {
    const { client } = await connect(t, { 'tools/call': () => client.close() });
    const model = waitsFor === 'tool' ? calling([['write']]) : () => new Promise(() => client.close());
    const error = await client.run('Go.', { model }).catch((error) => error);
    assert.deepEqual([error.code, error.messages.length], ['closed', waitsFor === 'tool' ? 3 : 1]);
    await assert.rejects(client.run('Go.', { model }), { code: 'closed' });
  }
});

test('a model error carries the history and the results, from a stream too', async (t) => {
  const { client } = await connect(t);
  const model = ({ messages }) => (messages.length > 1 ? assert.fail('Down') : { toolCalls: [{ name: 'write' }] });
  const check = (error) => error.code === 'model' && error.messages.length === 3 && error.toolResults.length === 1;
  await assert.rejects(client.run('Go.', { model }), check);
  await assert.rejects(async () => {
    for await (const event of client.stream('Go.', { model })) assert.notEqual(event.type, 'done');
  }, check);
});

test('bad input gets an error that names it', async (t) => {
  const { client } = await connect(t);
  const [model, user] = [calling(), { role: 'user', content: 'Hi' }];
  const cases = [
    [[], { model }, /Pass a prompt/],
    [7, { model }, /Pass a prompt/],
    [[user, { role: 'robot', content: '' }], { model }, /Message 1 needs the role/],
    [[{ role: 'user' }], { model }, /Message 0 needs a string/],
    [[{ ...user, version: 2 }], { model }, /version that this release doesn't know/],
    [[user, { role: 'tool', toolCallId: 'x', content: [] }], { model }, /answers no open call/],
    [[user, { role: 'assistant', content: '', toolCalls: [{}] }], { model }, /`toolCalls`/],
    [[user, { role: 'assistant', content: null, tool_calls: [{}] }], { model }, /`toolCalls`/],
    ['Hi', undefined, /`options`/],
    ['Hi', { model: 'gpt' }, /`model` must come from/],
    ['Hi', { model, maxSteps: 0 }, /`maxSteps`/],
    ['Hi', { model, maxSteps: NaN }, /`maxSteps`/],
    ['Hi', { model, tools: 'read' }, /`tools`/],
    ['Hi', { model, tools: new Set(['read']) }, /`tools`/],
    ['Hi', { model, signal: {} }, /`signal`/],
    ['Hi', { model, localTools: [{ name: 'x' }] }, /`execute`/],
  ];
  for (const [input, options, message] of cases)
    await assert.rejects(client.run(input, options), { code: 'config', message });
  await assert.rejects(client.run('Hi', { model: () => ({ text: 'Hi' }) }), {
    code: 'model',
    message: /must give a string/,
  });
});
