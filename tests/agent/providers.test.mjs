// Requests, streams and failures of the four APIs. Nothing leaves the process: `fetch` is the test's own.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { anthropic, openai } from 'mcp-wasm-client';
import { listen } from '../../examples/demo/server.ts';
import { APIS, KEY, called, connect, delta, playing, sse, streamed, streams } from './support.mjs';

const failing = (status, error, headers) => () => Response.json({ error }, { status, headers });
const soon = { 'retry-after-ms': '1' };
const callsOf = (out) => out.messages[1].toolCalls.map((call) => `${call.name} ${call.arguments}`);

async function play(t, api, turns, settings, options) {
  const [connected, { model, requests }, events] = [await connect(t), playing(api, turns, settings), []];
  const out = await connected.client
    .run('Go.', { model, onEvent: (event) => events.push(event), ...options })
    .catch((error) => error);
  return { ...connected, out, requests, delays: events.flatMap(({ delayMs }) => delayMs ?? []) };
}

test('each provider has its own address and header for the key', async (t) => {
  const cases = [
    ['anthropic', undefined, 'https://api.anthropic.com/v1/messages', 'x-api-key'],
    ['anthropic', 'http://localhost:1/proxy/', 'http://localhost:1/proxy/v1/messages', 'x-api-key'],
    ['anthropic', 'http://localhost:1/v1', 'http://localhost:1/v1/messages', 'x-api-key'],
    ['responses', undefined, 'https://api.openai.com/v1/responses', 'authorization'],
    ['responses', 'https://api.openai.com/v1/', 'https://api.openai.com/v1/responses', 'authorization'],
    [
      'responses',
      'http://localhost:1/api?version=2',
      'http://localhost:1/api/chat/completions?version=2',
      'authorization',
    ],
    [
      'gemini',
      undefined,
      'https://generativelanguage.googleapis.com/v1beta/models/test-model:streamGenerateContent?alt=sse',
      'x-goog-api-key',
    ],
    [
      'gemini',
      'http://localhost:1/?a=b#part',
      'http://localhost:1/v1beta/models/test-model:streamGenerateContent?a=b&alt=sse',
      'x-goog-api-key',
    ],
  ];
  for (const [api, baseUrl, url, header] of cases) {
    const [request] = (await play(t, api, [], { baseUrl, apiKey: `${KEY}\n`, maxRetries: 0 })).requests;
    assert.deepEqual([request.url, request.headers[header].replace('Bearer ', '')], [url, KEY]);
    assert.equal('anthropic-dangerous-direct-browser-access' in request.headers, url.includes('anthropic.com'));
  }
});

test('further fields join the request, and null removes one of ours', async (t) => {
  const search = { type: 'web_search_20250305', name: 'web_search' };
  const [plain] = (await play(t, 'anthropic', [])).requests;
  assert.deepEqual(plain.body.cache_control, { type: 'ephemeral' });
  const [{ body, headers }] = (
    await play(t, 'anthropic', [], { max_tokens: 5, cache_control: null, tools: [search], headers: { 'X-Team': 'a' } })
  ).requests;
  assert.deepEqual(
    [body.max_tokens, 'cache_control' in body, body.tools.map(({ name }) => name), headers['x-team']],
    [5, false, ['write', 'read', 'web_search'], 'a'],
  );
  const [gemini] = (await play(t, 'gemini', [], { maxTokens: 9, generationConfig: { temperature: 0 } })).requests;
  assert.deepEqual(gemini.body.generationConfig, { maxOutputTokens: 9, temperature: 0 });
});

test('a wrong setting is refused before anything is sent', async (t) => {
  const cases = [
    { baseURL: 'http://localhost:1' },
    { baseUrl: 'localhost:1' },
    { baseUrl: '' },
    { model: '../x' },
    { model: '' },
    { apiKey: 'a\nb' },
    { timeoutMs: -1 },
  ];
  for (const settings of cases) {
    const { out, requests } = await play(t, 'gemini', [], settings);
    assert.deepEqual([out.code, requests], ['config', []]);
  }
  assert.throws(() => openai({}), { code: 'config', message: /`model`/ });
});

test('the key shows in no log and no error, and follows no redirect', async (t) => {
  const model = anthropic({ model: 'm', apiKey: KEY });
  const { out } = await play(t, 'chat', [failing(401, { message: `Wrong key ${KEY}`, key: KEY })]);
  assert.deepEqual([out.code, out.status], ['model', 401]);
  assert.ok(!(inspect([model, out], { depth: 9, showHidden: true }) + JSON.stringify(model)).includes(KEY));
  assert.match(
    (await play(t, 'chat', [failing(401, 'Who?')], { apiKey: undefined })).out.message,
    /No `apiKey` was given/,
  );

  const paths = [];
  const server = await listen(
    (request, response) => (paths.push(request.url), response.writeHead(307, { location: '/other' }).end()),
  );
  t.after(server.close);
  const redirected = await play(t, 'anthropic', [], { baseUrl: server.url, fetch: undefined });
  assert.match(redirected.out.message, /redirects/);
  assert.deepEqual(paths, ['/v1/messages']);
});

test("the client's own fetch never sees a model's request", async (t) => {
  const urls = [];
  const { client, server } = await connect(t, {}, { fetch: (url, init) => (urls.push(url), fetch(url, init)) });
  const llm = await listen((_, response) => response.end(streams.chat({ text: 'Hi' })));
  t.after(llm.close);
  assert.equal((await client.run('Go.', { model: openai({ model: 'm', baseUrl: llm.url }) })).text, 'Hi');
  assert.deepEqual([...new Set(urls)], [server.url]);
});

for (const api of APIS) {
  test(`${api}: a call in a turn that was cut off or refused never runs, even if it parses`, async (t) => {
    for (const end of ['length', 'refusal']) {
      const { out, server } = await play(t, api, [{ text: 'So', calls: [['write', '{}']], end }]);
      assert.deepEqual(
        [out.stopReason, called(server), out.messages[1]],
        [end, [], { role: 'assistant', version: 1, content: 'So' }],
      );
    }
  });

  test(`${api}: a stream that breaks off or reports an error fails, and runs nothing`, async (t) => {
    const whole = streams[api]({ text: 'So', calls: [['write', '{}']] });
    const start = whole.slice(
      0,
      whole.lastIndexOf('data: ', whole.search(/message_stop|response.completed|"finish_reason"|finishReason/)),
    );
    const error = { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } };
    for (const [rest, message] of [
      ['', /ended before/],
      [sse(error), /Overloaded/],
      [JSON.stringify(error, null, 2), /Overloaded/],
    ]) {
      const { out, server, requests } = await play(t, api, [() => streamed(start + rest, 3)]);
      assert.deepEqual([out.code, called(server), requests.length], ['model', [], 1]);
      assert.match(out.message, message);
    }
  });

  test(`L9: ${api}: signed reasoning goes back to its own API, and any other can take up the history`, async (t) => {
    const { out, client, requests } = await play(t, api, [{ thought: 'Hm.', calls: [['write', '{"a":1}']] }]);
    assert.match(requests[1].text, /SIGNED/);
    for (const other of APIS.filter((other) => other !== api)) {
      const next = playing(other, []);
      await client.run([...out.messages, { role: 'user', content: 'More' }], { model: next.model });
      const sent = next.requests[0].text;
      assert.deepEqual(
        [/SIGNED/.test(sent), /a\\?":1/.test(sent), /skip_thought_signature/.test(sent)],
        [false, true, other === 'gemini'],
      );
    }
  });
}

test('reasoning that the provider no longer accepts is left out, with a warning', async (t) => {
  const refusal = failing(400, { message: 'Invalid `signature` in `thinking` block' });
  const { out, requests, warnings } = await play(t, 'anthropic', [{ thought: 'Hm.', calls: [['write', '']] }, refusal]);
  assert.deepEqual([out.stopReason, /SIGNED/.test(requests[2].text), warnings.length], ['done', false, 1]);
});

test("Anthropic's pause_turn is sent back as it is", async (t) => {
  const { out, requests } = await play(t, 'anthropic', [{ text: 'Searching', end: 'pause_turn' }]);
  assert.deepEqual(
    [out.steps, requests[1].body.messages.at(-1)],
    [2, { role: 'assistant', content: [{ type: 'text', text: 'Searching' }] }],
  );
});

test('a prompt that Gemini blocks is a refusal', async (t) => {
  assert.equal(
    (await play(t, 'gemini', [sse({ promptFeedback: { blockReason: 'SAFETY' } })])).out.stopReason,
    'refusal',
  );
});

const piece = (index, id, name, args, more) =>
  delta({ tool_calls: [{ index, id, function: { name, arguments: args }, ...more }] });
const second = piece(1, 'z', 'write', '{"n":2}');
const QUIRKS = {
  'no index': [
    piece(undefined, 'a', 'read', '{"n":'),
    piece(undefined, undefined, undefined, '1}'),
    piece(undefined, 'b', 'write', '{"n":2}'),
  ],
  'an index that is always 0': [piece(0, 'a', 'read', '{"n":1}'), piece(0, 'b', 'write', '{"n":2}')],
  'indexes from 1, interleaved': [
    piece(1, 'a', 'read', '{"n"'),
    piece(2, 'b', 'write', '{"n"'),
    piece(1, null, null, ':1}'),
    piece(2, null, null, ':2}'),
  ],
  'no ids': [piece(0, undefined, 'read', '{"n":1}'), piece(0, undefined, 'write', '{"n":2}')],
  'one id for all': [piece(0, 'a', 'read', '{"n":1}'), piece(1, 'a', 'write', '{"n":2}')],
  'empty ids and names on continuations': [piece(0, 'a', 'read', ''), piece(0, '', '', '{"n":1}'), second],
  'the id and name on every piece': [piece(0, 'a', 'read', '{"n":'), piece(0, 'a', 'read', '1}'), second],
  'a new id on every piece': [piece(0, 'a', 'read', '{"n":'), piece(0, 'b', 'read', '1}'), second],
  'the name again after the arguments': [piece(0, '', 'read', '{"n":1}'), piece(0, '', 'read', ''), second],
  'a whole call twice': [piece(0, 'a', 'read', '{"n":1}'), piece(0, 'a', 'read', '{"n":1}'), second],
  'objects as arguments': [piece(0, 'a', 'read', { n: 1 }), piece(1, 'b', 'write', { n: 2 })],
};
for (const [quirk, pieces] of Object.entries(QUIRKS)) {
  test(`a compatible server may send ${quirk}`, async (t) => {
    const body = `: waiting\n\n${sse(...pieces, delta({}, 'stop'))}`.replaceAll('\n', '\r\n');
    const { out } = await play(t, 'chat', [() => streamed(body, 1)]);
    assert.deepEqual(callsOf(out), ['read {"n":1}', 'write {"n":2}']);
    assert.notEqual(...out.messages[1].toolCalls.map(({ id }) => id));
  });
}

test('two whole calls of one tool stay two, with no index or id to tell them apart', async (t) => {
  const { out } = await play(t, 'chat', [
    sse(piece(0, '', 'read', '{"n":1}'), piece(0, '', 'read', '{"n":1}'), delta({}, 'stop')),
  ]);
  assert.deepEqual(callsOf(out), ['read {"n":1}', 'read {"n":1}']);
});

test('two streamed calls of one tool stay two, under one index and one id', async (t) => {
  const pieces = ['{"n":1}', '{"n":2}'].flatMap((args) => [piece(0, 'a', 'read', ''), piece(0, 'a', '', args)]);
  assert.deepEqual(callsOf((await play(t, 'chat', [sse(...pieces, delta({}, 'stop'))])).out), [
    'read {"n":1}',
    'read {"n":2}',
  ]);
});

test("L9: a compatible server's reasoning_content and extra_content go back", async (t) => {
  const extra_content = { google: { thought_signature: 'SIGNED' } };
  const turn = sse(
    delta({ reasoning_content: 'H' }),
    delta({ reasoning_content: 'm.' }),
    piece(0, 'a', 'read', '', { extra_content }),
    delta({}, 'tool_calls'),
  );
  const echo = (await play(t, 'chat', [turn])).requests[1].body.messages[1];
  assert.deepEqual([echo.reasoning_content, echo.tool_calls[0].extra_content], ['Hm.', extra_content]);
});

test("a passing failure is retried after the provider's delay", async (t) => {
  const turns = [
    failing(429, {}, { 'retry-after-ms': '3' }),
    failing(503, {}, { 'retry-after': '0.002' }),
    failing(429, { details: [{ retryDelay: '0.004s' }] }),
  ];
  const { out, delays } = await play(t, 'gemini', turns);
  assert.deepEqual([out.text, delays], ['Done.', [3, 2, 4]]);
  for (const turn of [
    () => Promise.reject(new Error('Reset')),
    sse({ type: 'error', error: { type: 'overloaded_error' } }),
    failing(400, {}, { ...soon, 'x-should-retry': 'true' }),
  ]) {
    assert.equal((await play(t, 'anthropic', [turn])).out.text, 'Done.');
  }
});

test('a lasting failure is not retried, and retries have an end', async (t) => {
  const lasting = [
    failing(400, {}),
    failing(429, { code: 'insufficient_quota' }, soon),
    failing(500, {}, { 'x-should-retry': 'false' }),
    failing(429, {}, { 'retry-after-ms': '60001' }),
    () => new Response('<html>'),
  ];
  for (const turn of lasting) {
    const { out, requests } = await play(t, 'chat', [turn]);
    assert.deepEqual([out.code, requests.length], ['model', 1]);
  }
  const { out, requests } = await play(t, 'chat', Array(9).fill(failing(500, {}, soon)));
  assert.deepEqual([out.status, out.retryAfterMs, requests.length], [500, 1, 4]);
});

test('the longest delay is waited out, until an abort', async (t) => {
  const stop = new AbortController();
  const onEvent = ({ delayMs }) => delayMs === 60_000 && stop.abort();
  const { out } = await play(
    t,
    'chat',
    [failing(429, {}, { 'retry-after': '60' })],
    {},
    { signal: stop.signal, onEvent },
  );
  assert.equal(out.stopReason, 'aborted');
});

test('a silent model times out, before or after its headers, and its request is cancelled', async (t) => {
  for (const turn of [() => new Promise(() => {}), () => new Response(new ReadableStream())]) {
    const { out, requests } = await play(t, 'chat', [turn], { timeoutMs: 20 });
    assert.deepEqual([out.code, out.messages.length, requests[0].signal.aborted], ['timeout', 1, true]);
  }
});

test('L5: a turn is bounded in parts and in bytes', async (t) => {
  const turnOf = (count) => ({ calls: Array(count).fill(['nope', '']) });
  assert.equal((await play(t, 'responses', [turnOf(1024)], {}, { maxSteps: 1 })).out.toolResults.length, 1024);
  assert.equal((await play(t, 'responses', [turnOf(1025)])).out.code, 'too_large');
  const comment = Buffer.from(`:${' '.repeat((1 << 20) - 2)}\n`);
  const padded = (count) => () =>
    new Response(ReadableStream.from([...Array(count).fill(comment), Buffer.from(streams.chat({ text: 'Hi' }))]));
  assert.equal((await play(t, 'chat', [padded(127)])).out.text, 'Hi');
  assert.equal((await play(t, 'chat', [padded(128)])).out.code, 'too_large');
});

test("a turn is bounded by the client's maxMessageBytes and maxTotalMs", async (t) => {
  const { client, server } = await connect(t, {}, { maxMessageBytes: 1000 });
  const sized = (bytes) => {
    const content = 'x'.repeat(bytes - JSON.stringify(delta({ content: '' }, 'stop')).length);
    return playing('chat', [sse(delta({ content }, 'stop'))]);
  };
  assert.equal((await client.run('Go.', { model: sized(1000).model })).stopReason, 'done');
  await assert.rejects(client.run('Go.', { model: sized(1001).model }), { code: 'too_large' });

  // It resumes, so that no handshake has to fit in so short a time.
  const hurried = await connect(t, {}, { url: server.url, resume: client.snapshot(), maxTotalMs: 30 });
  const pull = async (controller) => controller.enqueue(Buffer.from(await sleep(5, ': still here\n')));
  const { model } = playing('chat', [() => new Response(new ReadableStream({ pull }))]);
  await assert.rejects(hurried.client.run('Go.', { model, tools: [] }), { code: 'timeout', message: /maxTotalMs/ });
});

test('output that the provider calls broken is an error, and is asked for again if none of it was shown', async (t) => {
  const ending = (finishReason) => sse({ candidates: [{ finishReason }] });
  const cases = [
    ['anthropic', streams.anthropic({ end: 'schema_enforcement_failed' }), /broke its schema/],
    ['anthropic', sse({ type: 'error', error: { type: 'timeout_error', message: 'Too slow' } }), /Too slow/],
    ['gemini', ending('MALFORMED_RESPONSE'), /malformed/],
    ['gemini', ending('FINISH_REASON_UNSPECIFIED'), /ended before/],
  ];
  for (const [api, turn, message] of cases) {
    const { out, delays } = await play(t, api, [turn, turn], { maxRetries: 1 });
    assert.deepEqual([out.code, delays.length], ['model', 1]);
    assert.match(out.message, message);
  }
});

test("Anthropic's citations stay on their text, and go back with it", async (t) => {
  const page = { type: 'web_search_result_location', url: 'https://example.com/', encrypted_index: 'INDEX' };
  const passage = { type: 'char_location', cited_text: 'Snow.', document_index: 0 };
  const piece = (delta) => ({ type: 'content_block_delta', index: 0, delta });
  const stream = sse(
    { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '', citations: [] } },
    piece({ type: 'citations_delta', citation: page }),
    piece({ type: 'citations_delta', citation: { ...passage, file_id: null } }),
    piece({ type: 'text_delta', text: 'It snows.' }),
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: 'end_turn' } },
    { type: 'message_stop' },
  );
  const { client, out } = await play(t, 'anthropic', [stream]);
  const { model, requests } = playing('anthropic', []);
  await client.run(out.messages, { model });
  assert.deepEqual(requests[0].body.messages[1].content, [
    { type: 'text', text: 'It snows.', citations: [page, passage] },
  ]);
});

test('an error has no field but those that are documented', async (t) => {
  const { out } = await play(t, 'chat', [failing(503, { message: 'Busy' })], { maxRetries: 0 });
  const fields = Object.keys(out).filter((name) => name !== 'name');
  assert.deepEqual(fields.toSorted(), ['code', 'data', 'messages', 'status', 'toolResults']);
});
