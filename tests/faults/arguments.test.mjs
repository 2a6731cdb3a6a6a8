// Wrong JavaScript gives a clear error, and never harms the module.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { McpClient, McpError } from 'mcp-wasm-client';
import { asEvent, connector, eventually, said, scripted, textOf } from '../support/scripted.mjs';

const connect = connector(McpClient);
const isConfigError = (error) => error instanceof McpError && error.code === 'config';
const withProgress = {
  'tools/call': (turn) => turn.stream().end(turn.progress(1) + asEvent(turn.answer(said('done')))),
};

const cycle = {};
cycle.self = cycle;
const { proxy: revoked, revoke } = Proxy.revocable({}, {});
revoke();
const throwing = (key) => Object.defineProperty({}, key, { enumerable: true, get: () => assert.fail('a getter') });
const NOT_JSON = [cycle, { n: 1n }, throwing('a'), revoked];

test('wrong options are refused by name', async (t) => {
  const { url } = await scripted(t);
  for (const target of [
    null,
    undefined,
    7,
    {},
    '',
    'example.com',
    'ftp://host/',
    'http://user:pass@host/',
    throwing('url'),
    revoked,
  ]) {
    await assert.rejects(McpClient.connect(target), isConfigError);
  }
  const wrong = {
    timeoutMs: [0, -1, '5', NaN],
    transport: ['ws', {}],
    protocolVersion: ['1'],
    headers: ['a'],
    fetch: [1],
    onElicit: [1],
    onLog: [{}],
    auth: [7],
    signal: [1],
    cacheTools: ['a'],
  };
  for (const [option, values] of Object.entries(wrong)) {
    for (const value of values)
      await assert.rejects(McpClient.connect({ url, [option]: value }), {
        code: 'config',
        message: new RegExp(option, 'i'),
      });
  }
  for (const clientInfo of NOT_JSON) await assert.rejects(McpClient.connect({ url, clientInfo }), isConfigError);
});

test('options may be a URL, Headers, null or Infinity', async (t) => {
  const server = await scripted(t);
  const options = {
    headers: new Headers({ 'X-A': 'b' }),
    resume: null,
    onLog: null,
    timeoutMs: Infinity,
    maxTotalMs: Infinity,
  };
  await using client = await McpClient.connect(new URL(server.url), options);
  assert.equal(textOf(await client.callTool('write', null, null)), 'done');
  assert.deepEqual([server.turns.at(-1).headers['x-a'], server.turns.at(-1).params.arguments], ['b', {}]);
});

test('wrong arguments are refused, and nothing is sent', async (t) => {
  const { client, server } = await connect(t);
  const calls = [
    ...[...NOT_JSON, [], 'text', 7, () => {}].map((args) => () => client.callTool('write', args)),
    ...NOT_JSON.map((params) => () => client.request('ping', params)),
    ...[{ timeoutMs: 1n }, { timeoutMs: revoked }, { onProgress: 1 }, { signal: {} }, throwing('signal')].map(
      (options) => () => client.listTools(options),
    ),
    () => client.callTool(null),
    () => client.readResource(),
    () => client.getPrompt(1),
    () => client.request({}),
    () => client.request('ping', []),
    () => client.subscribe(null, () => {}),
    () => client.subscribe({ tools: true }),
    () => client.subscribe({ uris: 'a:b' }, () => {}),
  ];
  for (const call of calls) await assert.rejects(call, isConfigError, String(call));
  assert.equal(server.turns.length, 1);
  assert.equal(textOf(await client.callTool('write')), 'done');
});

test('what the caller does to a listed tool or to its arguments later harms nothing', async (t) => {
  const { client, server } = await connect(t);
  const [tool] = await client.listTools();
  tool.inputSchema.self = tool.inputSchema;
  const args = { n: 1 };
  const calling = client.callTool('write', args);
  args.n = 2;
  await calling;
  assert.deepEqual(server.turns.at(-1).params.arguments, { n: 1 });
});

test('a fetch that throws or gives no Response is a connection error', async () => {
  for (const fetch of [
    () => assert.fail('no'),
    async () => undefined,
    async () => ({}),
    () => Promise.reject(revoked),
  ]) {
    await assert.rejects(McpClient.connect({ url: 'https://example.com/mcp', fetch }), { code: 'connection' });
  }
});

test('a callback that throws or rejects is a warning', async (t) => {
  const { client, warnings } = await connect(t, withProgress);
  for (const onProgress of [() => assert.fail('bug'), async () => assert.fail('bug')]) {
    assert.equal(textOf(await client.callTool('write', {}, { onProgress })), 'done');
  }
  await eventually(() => warnings.length === 2);
});

test('a callback may call back in, abort its own call or close the client', async (t) => {
  const { client } = await connect(t, { 'tools/call': (turn) => turn.stream().write(turn.progress(1)) });
  const controller = new AbortController();
  let inner;
  const onProgress = () => {
    inner = client.listTools();
    client.snapshot();
    controller.abort();
  };
  await assert.rejects(client.callTool('write', {}, { onProgress, signal: controller.signal }), { name: 'AbortError' });
  assert.equal((await inner).length, 2);
  await assert.rejects(client.callTool('write', {}, { onProgress: () => client.close() }), { code: 'closed' });
  await client.close();
  assert.equal(client.serverInfo.name, 'scripted');
});

test('a handler hears when its answer is no longer wanted', async (t) => {
  const signals = [];
  const round = (turn) =>
    turn.reply({ resultType: 'input_required', inputRequests: { q: { method: 'elicitation/create', params: {} } } });
  const { client } = await connect(
    t,
    { 'tools/call': round },
    { onElicit: (_, { signal }) => new Promise(() => signals.push(signal)) },
  );
  const refused = assert.rejects(client.callTool('write'), { code: 'closed' });
  await eventually(() => signals.length);
  await Promise.all([client.close(), refused]);
  assert.ok(signals[0].aborted);
});

test('an uncaught error prints its message, and not the bundle', () => {
  const program = "await (await import('mcp-wasm-client')).McpClient.connect('nowhere')";
  const { stderr } = spawnSync(process.execPath, ['--input-type=module', '-e', program], { encoding: 'utf8' });
  assert.match(stderr, /McpError.*not a URL/);
  assert.ok(stderr.length < 2000, `${stderr.length} characters`);
});

test('what a `fetch` throws is kept as the cause, unless it quotes a secret', async () => {
  const failing = (say) => ({
    url: 'https://example.com/mcp?key=sesame-key',
    auth: 'sesame-token',
    protocolVersion: '2025-11-25',
    transport: 'http',
    fetch: (url, init) => Promise.reject(new Error(say(url, init))),
  });
  await assert.rejects(McpClient.connect(failing(() => 'offline')), (error) => error.cause.message === 'offline');
  for (const say of [(url) => url, (_, { headers }) => headers.authorization]) {
    await assert.rejects(McpClient.connect(failing(say)), (error) => !/sesame/.test(inspect(error)));
  }
});

test('a call that is made as another is dropped gets its answer', async (t) => {
  for (const options of [() => ({ timeoutMs: 50 }), () => ({ signal: AbortSignal.timeout(50) })]) {
    let next;
    const watching = (url, init) => {
      if (init.body?.includes('"slow"'))
        init.signal.addEventListener('abort', () => (next ??= client.callTool('write')));
      return fetch(url, init);
    };
    const script = { 'tools/call': (turn) => turn.params.name === 'slow' || turn.behave() };
    const { client } = await connect(t, script, { fetch: watching });
    await assert.rejects(client.callTool('slow', {}, options()));
    assert.equal(textOf(await next), 'done');
  }
});

test('a runtime with a `document` or `importScripts` but no `location` is no page', async (t) => {
  for (const name of ['document', 'importScripts']) {
    globalThis[name] = {};
    const { client } = await connect(t).finally(() => delete globalThis[name]);
    assert.equal(client.serverInfo.name, 'scripted');
  }
});

test('a listener that subscribes again hears of a change once', async (t) => {
  let [stream, stop, heard] = [undefined, undefined, 0];
  const { client } = await connect(t, { era: 'session', GET: (turn) => (stream = turn.stream()) });
  async function onChange() {
    if (++heard > 10) return;
    stop();
    stop = await client.subscribe({ resources: true }, onChange);
  }
  await client.subscribe({ tools: true }, () => {});
  stop = await client.subscribe({ resources: true }, onChange);
  stream.write(asEvent({ jsonrpc: '2.0', method: 'notifications/resources/list_changed' }));
  await eventually(() => heard);
  assert.equal(heard, 1);
});
