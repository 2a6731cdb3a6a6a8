import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';
import { listen, serveDemo } from '../../examples/demo/server.ts';
import { asEvent, eventually, scripted, textOf } from '../support/scripted.mjs';
import { freePort } from '../support/servers.mjs';
import { serveEcho } from './echo-server.mjs';
import { serveWorkers } from './workerd.mjs';

const ACCESS_TOKEN = 'a-token-for-these-tests';
const wrangler = runInNewContext(`(${readFileSync(new URL('../../examples/worker/wrangler.jsonc', import.meta.url))})`);

/** A model whose prompt is the JSON of its turns, each `[tool, arguments]`. It ends by repeating the last result. */
async function serveObedientModel(t) {
  const requests = [];
  const { url, close } = await listen(async (request, response) => {
    const { messages } = await json(request);
    requests.push(messages);
    const turn = messages.filter(({ role }) => role === 'assistant').length;
    const [name, args] = JSON.parse(messages[0].content)[turn] ?? [];
    const call = { index: 0, id: `call_${turn}`, function: { name, arguments: JSON.stringify(args ?? {}) } };
    const delta = name ? { tool_calls: [call] } : { content: messages.at(-1).content };
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(asEvent({ choices: [{ delta, finish_reason: name ? 'tool_calls' : 'stop' }] }) + 'data: [DONE]\n\n');
  });
  t.after(close);
  return { url, requests };
}

async function* eventsOf(response) {
  let text = '';
  for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
    const frames = (text + piece).split('\n\n');
    text = frames.pop();
    yield* frames.map((frame) => JSON.parse(frame.slice('data: '.length)));
  }
}

/** The example, set up as its wrangler.jsonc says. */
async function serveExample(t, urls, { bindings, serviceBindings, others = [] } = {}) {
  const model = await serveObedientModel(t);
  const SERVERS = Object.fromEntries(
    Object.entries(urls).map(([name, url]) => [name, { url, connectTimeoutMs: 60_000 }]),
  );
  const [{ name, class_name: className }] = wrangler.durable_objects.bindings;
  const example = {
    entry: `examples/worker/${wrangler.main}`,
    compatibilityDate: wrangler.compatibility_date,
    durableObjects: { [name]: { className, useSQLite: true } },
    bindings: { ACCESS_TOKEN, MODEL: 'openai:obedient', MODEL_BASE_URL: model.url, SERVERS, ...bindings },
    serviceBindings,
  };
  const { url, logs } = await serveWorkers(t, example, ...others);
  const headers = { authorization: `Bearer ${ACCESS_TOKEN}` };
  const post = (body, init) => fetch(`${url}/run`, { method: 'POST', headers, body: JSON.stringify(body), ...init });
  const lastEvent = async (body) => (await Array.fromAsync(eventsOf(await post(body)))).at(-1);
  return { url, logs, model, headers, post, lastEvent };
}

const turns = (...calls) => ({ prompt: JSON.stringify(calls) });

async function demoUrl(t) {
  const { url, close } = await serveDemo();
  t.after(close);
  return url;
}

test('events reach the caller while the tool is still running', async (t) => {
  const server = await scripted(t, { 'tools/call': (turn) => turn.stream().write(turn.progress(1)) });
  const { post, logs } = await serveExample(t, { one: server.url });
  const response = await post(turns(['one__read']));
  assert.equal(response.headers.get('content-type'), 'text/event-stream');
  const events = [];
  for await (const event of eventsOf(response)) {
    events.push(event);
    const [call] = server.seen('tools/call');
    if (event.type === 'progress')
      call.response.end(asEvent(call.answer({ content: [{ type: 'text', text: 'late' }] })));
  }
  const types = events.map(({ type }) => type);
  assert.deepEqual(types, ['step', 'tool_call', 'progress', 'tool_result', 'text', 'step', 'done']);
  assert.deepEqual([events.at(-1).text, events.at(-1).stopReason], ['late', 'done']);
  assert.deepEqual(logs, []);
});

test('an approval is given in a second request, for the stored call alone, and only once', async (t) => {
  const { post, lastEvent } = await serveExample(t, { demo: await demoUrl(t) });
  const deleting = (name) => ['demo__delete_document', { name }];
  const exists = async (name) => !/There is no/.test((await lastEvent(turns(['demo__read_document', { name }]))).text);

  const first = await lastEvent(turns(deleting('haiku'), deleting('shopping')));
  assert.deepEqual([first.stopReason, first.pending[0].arguments], ['needs_approval', { name: 'haiku' }]);
  assert.equal(first.messages, undefined);
  assert.ok(await exists('haiku'));
  assert.equal((await post({ approval: crypto.randomUUID(), decisions: { call_0: true } })).status, 404);
  assert.equal((await post({ approval: first.approval, decisions: { call_0: 'no' } })).status, 400);

  const forged = { messages: [], pending: [{ ...first.pending[0], arguments: { name: 'welcome' } }] };
  const approving = { approval: first.approval, decisions: { call_0: true, call_1: true }, ...forged };
  const responses = await Promise.all(Array.from({ length: 10 }, () => post(approving)));
  assert.deepEqual(responses.map(({ status }) => status).sort(), [200, ...Array(9).fill(404)]);
  const events = await Array.fromAsync(eventsOf(responses.find(({ ok }) => ok)));
  const results = events.filter(({ type }) => type === 'tool_result').map(({ result }) => textOf(result));
  assert.deepEqual(results, ['Deleted haiku.']);

  const second = events.at(-1);
  assert.deepEqual(
    second.pending.map(({ id }) => id),
    ['call_1'],
  );
  assert.match((await lastEvent({ approval: second.approval, decisions: { call_1: false } })).text, /declined/);
  assert.deepEqual([await exists('haiku'), await exists('shopping'), await exists('welcome')], [false, true, true]);
});

test('a warm request makes no handshake, and an expired session heals', async (t) => {
  const [modern, older] = [await serveEcho(t, 'modern'), await serveEcho(t, 'session')];
  const { lastEvent } = await serveExample(t, { modern: modern.url, older: older.url });
  const methodsOfARun = async () => {
    const { text } = await lastEvent(turns(['modern__echo', { text: 'a' }], ['older__echo', { text: 'b' }]));
    assert.equal(text, 'b');
    return [modern.methods.splice(0), older.methods.splice(0)];
  };
  assert.ok((await methodsOfARun())[1].includes('initialize'));
  const warm = ['tools/list', 'tools/call'];
  assert.deepEqual(await methodsOfARun(), [warm, warm]);
  older.sessions.clear();
  assert.ok((await methodsOfARun())[1].includes('initialize'));
  assert.deepEqual(await methodsOfARun(), [warm, warm]);
});

test('B6: overlapping runs that share a snapshot each get their own answer', async (t) => {
  const server = await serveEcho(t, 'session');
  const { lastEvent, logs } = await serveExample(t, { one: server.url });
  const echo = async (text) => (await lastEvent(turns(['one__echo', { text }]))).text;
  await echo('cold');
  const texts = Array.from({ length: 20 }, (_, index) => `run ${index}`);
  server.gather(texts.length);
  assert.deepEqual(await Promise.all(texts.map(echo)), texts);
  assert.deepEqual(logs, []);
});

test('the route is closed without the token, and to everyone until a token is set', async (t) => {
  const server = await scripted(t);
  const { url, post, headers, model } = await serveExample(t, { one: server.url });
  for (const wrong of [{}, { authorization: 'Bearer' }, { authorization: `Bearer ${ACCESS_TOKEN}x` }])
    assert.equal((await post(turns(['one__read']), { headers: wrong })).status, 401);
  assert.equal((await fetch(`${url}/run`, { headers })).status, 405);
  assert.equal((await fetch(url, { headers })).status, 404);
  for (const body of ['', 'null', '{"prompt": 5}', '{"prompt": " "}', '{"messages": []}'])
    assert.equal((await post(undefined, { body })).status, 400);
  const unset = await serveExample(t, { one: server.url }, { bindings: { ACCESS_TOKEN: '' } });
  assert.equal((await unset.post(turns(['one__read']), { headers: { authorization: 'Bearer ' } })).status, 503);
  assert.deepEqual([server.turns, model.requests, unset.model.requests], [[], [], []]);
});

test('a service binding carries the requests of its own server alone', async (t) => {
  const unreachable = `http://127.0.0.1:${await freePort()}/mcp`;
  const { lastEvent } = await serveExample(
    t,
    { 'in-house': unreachable, demo: await demoUrl(t) },
    { serviceBindings: { MCP_IN_HOUSE: 'bound' }, others: [{ name: 'bound', entry: 'tests/worker/bound-server.mjs' }] },
  );
  assert.equal((await lastEvent(turns(['in-house__where']))).text, 'inside the binding');
  assert.equal((await lastEvent(turns(['demo__add', { a: 1, b: 2 }]))).text, '3');
});

test('a caller who leaves cancels the call on the server', async (t) => {
  const server = await scripted(t, {
    'tools/call'(turn) {
      const stream = turn.stream();
      const timer = setInterval(() => stream.write(turn.progress(Date.now())), 20);
      stream.on('close', () => clearInterval(timer));
    },
  });
  const { post } = await serveExample(t, { one: server.url });
  for await (const { type } of eventsOf(await post(turns(['one__read'])))) if (type === 'progress') break;
  await eventually(() => !server.seen('tools/call')[0].isOpen);
});

test('a failure is the last event', async (t) => {
  const { lastEvent } = await serveExample(t, {}, { bindings: { SERVERS: '{ "one": }' } });
  const { type, code, message } = await lastEvent({ prompt: 'Hello' });
  assert.deepEqual([type, code], ['error', 'config']);
  assert.match(message, /line 1, column 10/);
});
