import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { McpClient, McpError, McpHub } from 'mcp-wasm-client';
import { serveDemo } from '../../examples/demo/server.ts';
import { logInAs, serveProtected } from '../oauth/provider.mjs';
import { eventually, said, scripted, textOf, toolNamed } from '../support/scripted.mjs';
import { everythingScript, freePort } from '../support/servers.mjs';
import { hung, openHub, statuses, switchable, toolNames } from './support.mjs';

/** A server whose tools answer with its label and the name that they were called by. */
const labelled = (t, label, names, more) =>
  scripted(t, {
    tools: names.map((name) => toolNamed(name)),
    'tools/call': (turn) => turn.reply(said(`${label}:${turn.params.name}`)),
    ...more,
  });

async function demo(t) {
  const server = await serveDemo();
  t.after(server.close);
  return server;
}

test('L1: equal tool names reach their own servers, and a bare one must be unique', async (t) => {
  const [mail, chat] = [await labelled(t, 'mail', ['send', 'fetch']), await labelled(t, 'chat', ['send'])];
  const hub = await openHub(t, { mail: mail.url, chat: { url: new URL(chat.url) } });
  const tools = await hub.listTools();
  assert.deepEqual(tools[2], toolNamed('chat__send', { server: 'chat', originalName: 'send' }));
  tools.forEach((tool) => (tool.originalName = 'changed by the caller'));
  assert.equal(textOf(await hub.callTool('mail__send')), 'mail:send');
  assert.equal(textOf(await hub.callTool('chat__send')), 'chat:send');
  assert.equal(textOf(await hub.callTool('fetch')), 'mail:fetch');
  await assert.rejects(hub.callTool('send'), { code: 'config', message: /one of: mail__send, chat__send\./ });
  await assert.rejects(hub.callTool('nothing'), { code: 'config', message: /No server has a tool named "nothing"/ });
  mail.tools.push(toolNamed('added'));
  assert.equal(textOf(await hub.callTool('added')), 'mail:added');
});

test('`tools` has what is on offer, and asks no server', async (t) => {
  const server = await labelled(t, 'one', ['a', 'b'], switchable(false));
  const hub = await openHub(t, { one: { url: server.url, excludeTools: ['b'] } });
  assert.deepEqual(hub.tools, [toolNamed('one__a', { server: 'one', originalName: 'a' })]);
  assert.equal(server.seen('tools/list').length, 1);
  server.isDown = true;
  await hub.listTools();
  assert.deepEqual(hub.tools, []);
  await hub.close();
  assert.throws(() => hub.tools, { code: 'closed' });
});

test('L1: underscores in names never send a call to the wrong server', async (t) => {
  const names = { a: ['b__c', '_c'], a__b: ['c'], a_: ['c'], constructor: ['x'], 'café 1': ['x'] };
  const config = {};
  for (const [name, tools] of Object.entries(names)) config[name] = (await labelled(t, name, tools)).url;
  const hub = await openHub(t, config);
  const tools = await hub.listTools();
  assert.equal(new Set(tools.map(({ name }) => name)).size, 6);
  for (const { name, server, originalName } of tools)
    assert.equal(textOf(await hub.callTool(name)), `${server}:${originalName}`);
  assert.deepEqual(await toolNames(await openHub(t, { a__b: config.a__b })), [tools[2].name]);

  const clashing = await openHub(t, { a__b: config.a__b, [tools[2].name.replace('__c', '')]: config.a });
  assert.match(clashing.servers[1].error.message, /named as another server's/);
});

test('L10: a dead server and a bad entry fail alone, and say why', async (t) => {
  const { url } = await labelled(t, 'up', ['tool']);
  const dead = `http://127.0.0.1:${await freePort()}/mcp`;
  const config = { dead, bad: { url, timeoutMs: -1 }, odd: { url, fetch: 1 }, off: { url, disabled: true }, up: url };
  const hub = await openHub(t, config);
  assert.deepEqual(statuses(hub), { dead: 'failed', bad: 'failed', odd: 'failed', off: 'disabled', up: 'ready' });
  assert.deepEqual(await toolNames(hub), ['up__tool']);
  assert.ok(hub.servers[0].error instanceof McpError);
  assert.deepEqual(hub.warnings.map((warning) => warning.split(':')[0]).sort(), ['bad', 'dead', 'odd']);
  await assert.rejects(hub.callTool('dead__tool'), { code: 'connection', message: /"dead" is not connected/ });
  await assert.rejects(hub.callTool('bad__tool'), { code: 'config', message: /timeoutMs/ });
  await assert.rejects(hub.callTool('off__tool'), { code: 'config', message: /disabled/ });
  await assert.rejects(hub.callTool('other'), /not connected: dead, bad, odd\./);
  assert.throws(() => hub.server('dead'), { code: 'connection' });
  assert.throws(() => hub.server('upp'), /The config has: dead, bad, odd, off, up\./);
  assert.deepEqual(await hub.server('up').listResources(), []);
  const serverInfo = { name: 'scripted', version: '1' };
  const expected = { protocolVersion: '2026-07-28', transport: 'http', serverInfo, toolCount: 1 };
  assert.deepEqual(hub.servers[4], { name: 'up', status: 'ready', ...expected });
});

test('L10: a slow server holds nobody up, a call by name waits for it, and it joins', async (t) => {
  const gate = Promise.withResolvers();
  const slow = await scripted(t, { any: (turn) => gate.promise.then(() => turn.behave()) });
  const changes = [];
  const hub = await openHub(
    t,
    { slow: { url: slow.url, connectTimeoutMs: 20 }, up: (await labelled(t, 'up', ['tool'])).url },
    { onStatus: ({ name, status }) => changes.push(`${name} ${status}`) },
  );
  assert.deepEqual(statuses(hub), { slow: 'connecting', up: 'ready' });
  assert.deepEqual(await toolNames(hub), ['up__tool']);
  await assert.rejects(hub.callTool('slow__read', {}, { timeoutMs: 10 }), { code: 'timeout' });
  await assert.rejects(hub.ready('slow', { signal: AbortSignal.timeout(10) }), { name: 'TimeoutError' });
  const calls = Array.from({ length: 20 }, () => hub.callTool('slow__read'));
  gate.resolve();
  assert.deepEqual(await Promise.all(calls), Array(20).fill(said('done')));
  await eventually(() => changes.length === 2);
  assert.deepEqual(changes, ['up ready', 'slow ready']);
  assert.deepEqual(await toolNames(hub), ['slow__write', 'slow__read', 'up__tool']);
  assert.equal(slow.seen('server/discover').length, 1);
});

test('L10: a server that goes down loses its tools, is not hammered, and comes back', async (t) => {
  const flaky = await labelled(t, 'flaky', ['send'], switchable(false));
  const hub = await openHub(t, { flaky: flaky.url, up: (await labelled(t, 'up', ['send'])).url });
  flaky.isDown = true;
  for (let listing = 0; listing < 30; listing++) assert.deepEqual(await toolNames(hub), ['up__send']);
  assert.ok(flaky.seen('tools/list').length < 10);
  assert.equal(hub.servers[0].error.status, 500);
  assert.equal(hub.warnings.length, 1);
  await assert.rejects(hub.callTool('send'), /Several servers/);
  flaky.isDown = false;
  await eventually(async () => (await toolNames(hub)).length === 2);
  assert.equal(hub.servers[0].error, undefined);
});

test('L10: a server that was down at the start is tried again at once when called by name', async (t) => {
  const late = await scripted(t, switchable(true));
  const hub = await openHub(t, { late: late.url });
  late.isDown = false;
  assert.deepEqual(await hub.callTool('late__write'), said('done'));
});

test('ready() waits until the tools are on offer, and a call that works ends the backoff', async (t) => {
  const server = await scripted(t, { 'tools/list': (turn) => sleep(100).then(() => switchable(false).any(turn)) });
  const hub = await openHub(t, { one: server.url }, { connectTimeoutMs: 0 });
  await hub.ready('one');
  assert.deepEqual([hub.servers[0].status, hub.servers[0].toolCount], ['ready', 2]);

  const listing = await openHub(t, { one: server.url });
  server.isDown = true;
  await listing.listTools();
  for (let attempt = 0; attempt < 5; attempt++) await assert.rejects(listing.ready('one'), { status: 500 });
  server.isDown = false;
  await listing.callTool('one__read');
  assert.equal((await listing.listTools()).length, 2);
});

test('L10: a server that hangs later keeps its last tools and gets one list request', async (t) => {
  const server = await scripted(t);
  const hub = await openHub(t, { one: server.url }, { connectTimeoutMs: 300 });
  await eventually(() => hub.servers[0].status === 'ready');
  server.script.any = hung.any;
  for (let listing = 0; listing < 3; listing++) assert.equal((await hub.listTools()).length, 2);
  assert.equal(server.seen('tools/list').length, 2);
});

test('a job that outlasts its lease keeps it', async (t) => {
  const server = await scripted(t, { 'tools/list': (turn) => sleep(3500).then(() => turn.behave()) });
  const hub = await openHub(t, { one: server.url }, { connectTimeoutMs: 0 });
  await eventually(async () => (await hub.listTools()).length);
  assert.ok(server.seen('tools/list').length <= 2);
});

test('headers and tokens go to their own server alone', async (t) => {
  const [a, b, c] = [await scripted(t), await scripted(t), await scripted(t)];
  const fetched = new Set();
  await openHub(
    t,
    {
      a: { url: a.url, auth: 'token-a', headers: new Headers({ 'x-own': 'a' }) },
      b: { url: b.url, auth: () => 'token-b', headers: async () => ({ 'x-own': 'b' }) },
      c: c.url,
    },
    {
      fetch: (url, init) => (fetched.add(url), fetch(url, init)),
      perServer: (name) => (name === 'a' ? { headers: { 'x-more': 'a' } } : undefined),
    },
  );
  const sent = ({ turns: [{ headers }] }) => [headers.authorization, headers['x-own'], headers['x-more']];
  assert.deepEqual(sent(a), ['Bearer token-a', 'a', 'a']);
  assert.deepEqual(sent(b), ['Bearer token-b', 'b', undefined]);
  assert.deepEqual(sent(c), [undefined, undefined, undefined]);
  assert.equal(fetched.size, 3);
  for (const shared of [
    { auth: 'x' },
    { auth: () => 'x' },
    { auth: {} },
    { headers: { a: 'b' } },
    { headers: () => ({}) },
  ])
    await assert.rejects(McpHub.connect({ c: c.url }, shared), { code: 'config', message: /every server/ });
});

test('a login that was turned down is asked for again only when its server is named', async (t) => {
  const { url, close } = await serveProtected();
  t.after(close);
  let logins = 0;
  const login = (address) => (++logins === 1 ? undefined : logInAs('user', address));
  const hub = await openHub(t, JSON.stringify({ private: { url } }), {
    perServer: () => ({ auth: { redirectUri: 'http://127.0.0.1:1/callback', login } }),
  });
  assert.equal(hub.servers[0].error.code, 'unauthorized');
  await sleep(300);
  assert.deepEqual([await hub.listTools(), logins], [[], 1]);
  assert.equal(textOf(await hub.callTool('private__add', { a: 1, b: 2 })), '3');
  assert.equal(logins, 2);
});

test('handlers learn which server asks, and an entry may bring its own', async (t) => {
  const { url } = await demo(t);
  const answering = (prefix) => (request) => ({ action: 'accept', content: { name: prefix + request.server } });
  const hub = await openHub(t, { a: url, b: { url, onElicit: answering('own ') } }, { onElicit: answering('') });
  assert.equal(textOf(await hub.callTool('a__order_coffee')), 'One medium coffee for a.');
  assert.equal(textOf(await hub.callTool('b__order_coffee')), 'One medium coffee for own b.');
  const progress = [];
  await hub.callTool(
    'a__count_slowly',
    { steps: 2, delayMs: 0 },
    { onProgress: (step) => progress.push(step.progress) },
  );
  assert.deepEqual(progress, [1, 2]);
});

test("a transport object puts a local server beside a remote one, and server() gives each one's client", async (t) => {
  const transport = new StdioClientTransport({ command: process.execPath, args: [everythingScript], stderr: 'ignore' });
  const hub = await openHub(t, { local: { transport }, remote: (await demo(t)).url });
  assert.match(textOf(await hub.callTool('local__echo', { message: 'hello' })), /hello/);
  const remote = hub.server('remote');
  assert.ok(remote instanceof McpClient);
  assert.equal(await hub.ready('remote'), remote);
  assert.match((await remote.readResource('demo://documents/welcome')).contents[0].text, /Welcome/);
  await remote.close();
  assert.equal(textOf(await hub.callTool('add', { a: 1, b: 2 })), '3');
  assert.notEqual(hub.server('remote'), remote);
});

test('a client that is connected already is borrowed, and never closed', async (t) => {
  const server = await scripted(t, { era: 'session' });
  const client = await McpClient.connect(server.url);
  const [first, second] = [await openHub(t, { mine: client }), await openHub(t, { mcpServers: { mine: client } })];
  assert.equal(first.server('mine'), client);
  await first.close();
  assert.deepEqual(await second.callTool('mine__read'), said('done'));
  assert.deepEqual([server.seen('initialize').length, server.seen('DELETE').length], [1, 0]);
  await client.close();
  assert.deepEqual(await second.listTools(), []);
  assert.deepEqual(statuses(await openHub(t, { mine: client })), { mine: 'failed' });
});

test('a tool that the config leaves out is neither listed nor called', async (t) => {
  const server = await labelled(t, 'one', ['a', 'b', 'c', 'd']);
  const filters = { includeTools: ['a', 'b', 'c'], excludeTools: ['b'], disabledTools: ['c'] };
  const hub = await openHub(t, { one: { url: server.url, ...filters } });
  assert.deepEqual(await toolNames(hub), ['one__a']);
  for (const name of ['one__b', 'one__c', 'one__d', 'b']) await assert.rejects(hub.callTool(name), { code: 'config' });
  assert.equal(server.seen('tools/call').length, 0);
});

test('with a snapshot, connecting sends nothing and a call costs one request', async (t) => {
  const servers = [await scripted(t), await scripted(t, { era: 'session', tools: [toolNamed('only')] })];
  const config = { modern: { url: servers[0].url, auth: 'secret-token' }, older: servers[1].url };
  const first = await openHub(t, config);
  await first.close({ keepSession: true });
  const stored = JSON.stringify(first.snapshot());
  assert.doesNotMatch(stored, /secret-token/);
  for (const server of servers) server.turns.length = 0;
  const hub = await openHub(t, config, { resume: JSON.parse(stored) });
  assert.deepEqual(statuses(hub), { modern: 'ready', older: 'ready' });
  await hub.callTool('only');
  assert.deepEqual(
    servers.map(({ turns }) => turns.map(({ method }) => method)),
    [[], ['tools/call']],
  );
  const swapped = await openHub(t, { modern: servers[1].url }, { resume: JSON.parse(stored) });
  assert.deepEqual(await toolNames(swapped), ['modern__only']);
});

test('close ends every session, and settles calls that wait for a server', async (t) => {
  const [older, stuck] = [await scripted(t, { era: 'session' }), await scripted(t, hung)];
  const hub = await openHub(t, { older: older.url, stuck: { url: stuck.url, connectTimeoutMs: 0 } });
  const client = hub.server('older');
  const waiting = assert.rejects(hub.callTool('stuck__read'), { code: 'closed' });
  await hub[Symbol.asyncDispose]();
  await waiting;
  assert.equal(older.seen('DELETE').length, 1);
  await eventually(() => stuck.turns.every((turn) => !turn.isOpen));
  for (const call of [hub.listTools(), hub.callTool('read'), client.listTools()])
    await assert.rejects(call, { code: 'closed' });
});

test('a process exits by itself after a close or an aborted connect, with a server hung', async (t) => {
  const { url } = await scripted(t, hung);
  const program = `import { McpHub } from 'mcp-wasm-client';
    const [config, options] = [{ stuck: process.argv[1] }, { onWarning() {}, timeoutMs: 1e7 }];
    await (await McpHub.connect(config, { ...options, connectTimeoutMs: 50 })).close();
    await McpHub.connect(config, { ...options, signal: AbortSignal.timeout(50) }).catch(({ name }) => console.log(name));`;
  const run = promisify(execFile)(process.execPath, ['--input-type=module', '-e', program, url], { timeout: 60_000 });
  assert.equal((await run).stdout, 'TimeoutError\n');
});

test('bad arguments get an error that names them', async () => {
  for (const config of [undefined, null, 5, [], { url: 'https://example.com/mcp' }, { mcpServers: [] }])
    await assert.rejects(McpHub.connect(config), { code: 'config' });
  for (const key of ['perServer', 'onStatus', 'connectTimeoutMs', 'timeoutMs', 'url'])
    await assert.rejects(McpHub.connect({}, { [key]: 'wrong' }), { code: 'config', message: new RegExp(key) });
});
