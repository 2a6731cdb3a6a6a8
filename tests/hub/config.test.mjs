import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { test } from 'node:test';
import { McpHub } from 'mcp-wasm-client';
import { serveDemo } from '../../examples/demo/server.ts';
import { scripted, textOf } from '../support/scripted.mjs';
import { openHub, statuses } from './support.mjs';

const url = 'https://example.com/mcp';
const samples = new URL('configs/', import.meta.url);

/** One entry's options, or its error's message. */
async function read(entry, variables) {
  const [{ options, error }] = await McpHub.readConfig(JSON.stringify({ mcpServers: { one: entry } }), { variables });
  return options ?? error.message;
}

const header = async (value, variables) => {
  const outcome = await read({ url, headers: { key: value } }, variables);
  return outcome.headers?.key ?? outcome;
};

for (const file of readdirSync(samples)) {
  test(`C1: ${file} connects, as written and with a BOM, CRLF, comments and trailing commas`, async (t) => {
    const demo = await serveDemo();
    t.after(demo.close);
    const text = readFileSync(new URL(file, samples), 'utf8');
    const edited = `\ufeff// café\n${text.replace(/([^{[,\n])\n/g, '$1, /* " */\n').replace(/, \/\* " \*\/\n$/, '')}`;
    for (const variant of [text, edited.replaceAll('\n', '\r\n')]) {
      const sent = new Set();
      const toDemo = (address, init) => {
        sent.add(`${address} ${new Headers(init.headers).get('authorization')}`);
        return fetch(demo.url, init);
      };
      const hub = await openHub(t, variant, { variables: { KEY: 'k-123' }, fetch: toDemo });
      assert.match(hub.servers[0].error.message, /needs the native build/);
      if (file === 'claude-desktop.json') continue;
      assert.equal(textOf(await hub.callTool('search__add', { a: 2, b: 3 })), '5');
      assert.deepEqual([...sent], [`${url} Bearer k-123`]);
    }
  });
}

test('C1: every spelling of the root, the URL and the type is read', async () => {
  const one = { url };
  const roots = [
    { mcpServers: { one } },
    { servers: { one } },
    { mcp: { servers: { one } } },
    { $schema: url, one },
    { one: url },
  ];
  for (const root of roots)
    assert.deepEqual(await McpHub.readConfig(root), [{ name: 'one', disabled: false, options: one }]);
  for (const name of ['servers', 'mcp', '__proto__', 'transport'])
    assert.deepEqual(await McpHub.readConfig(`{"${name}": {"url": "${url}"}}`), [
      { name, disabled: false, options: one },
    ]);
  for (const key of ['type', 'transport', 'transportType']) {
    for (const type of ['http', 'streamable-http', 'streamableHttp', 'streamable_http'])
      assert.deepEqual(await read({ url, [key]: type }), { url, transport: 'http' });
    assert.deepEqual(await read({ serverUrl: url, [key]: 'SSE' }), { url, transport: 'sse' });
  }
  assert.deepEqual(await read({ httpUrl: url, headers: null, unknown: [{}] }), { url, transport: 'http' });
});

test("C1: other apps' switches, timeouts and OAuth settings keep their meaning", async () => {
  const mcpServers = { a: { url, disabled: true }, b: { url, enabled: false }, c: { url }, d: { url }, e: { url } };
  const entries = await McpHub.readConfig({ mcp: { allowed: ['a', 'b', 'c', 'e'], excluded: ['c'] }, mcpServers });
  assert.deepEqual(
    entries.filter(({ disabled }) => !disabled).map(({ name }) => name),
    ['e'],
  );
  assert.deepEqual(await read({ url, timeout: 59_999 }), { url });
  assert.deepEqual(await read({ url, timeout: 600_000 }), { url, timeoutMs: 600_000 });
  const auth = { clientId: 'id', clientSecret: 'shh', scope: 'read write' };
  const scopes = ['read', 'write'];
  for (const written of [
    { auth: { ...auth, clientSecret: '${S}' } },
    { auth: { CLIENT_ID: 'id', CLIENT_SECRET: '${env:S}', scopes } },
    { oauth: { enabled: true, clientId: 'id', clientSecret: '$S', scopes } },
  ])
    assert.deepEqual(await read({ url, ...written }, { S: 'shh' }), { url, auth });
  assert.deepEqual(await read({ url, oauth: { enabled: false, clientId: 'id' } }), { url });
});

test('live objects in an entry reach the client as they are', async () => {
  const auth = { store: new Map(), login() {}, privateKey: new Uint8Array(1) };
  const [{ options }] = await McpHub.readConfig({ one: { url, auth } });
  for (const key in auth) assert.equal(options.auth[key], auth[key]);
});

test('C1: a bad entry says what is wrong with it', async () => {
  for (const [entry, message] of [
    [{}, /needs a `url` or a `command`/],
    [null, /an object or a URL/],
    [{ url: 5 }, /`url` must be a string/],
    [{ url, type: 'websocket' }, /"websocket" is not supported/],
    [{ url, type: 'stdio' }, /needs a `command`/],
    [{ url, headers: ['a'] }, /`headers` must be an object/],
    [{ url, headers: { a: {} } }, /`headers` must be made of strings/],
    [{ url, disabled: 'true' }, /`disabled` must be true or false/],
    [{ url, excludeTools: 'drop' }, /`excludeTools` must be an array/],
    [{ url, excludeTools: [{ name: 'drop' }] }, /`excludeTools` must be an array of names/],
    [{ url, oauth: { scopes: ['read', null] } }, /`scopes` must be an array of names/],
    [{ url, headersHelper: 'sign.sh' }, /`headersHelper` is not supported/],
  ])
    assert.match(await read(entry), message);
});

test('C1: a broken file names its line and column, and none of its text', async () => {
  for (const [text, place] of [
    ['', 'line 1, column 1'],
    ['mcp.json', 'line 1, column 1'],
    ['```json\n{}\n```', 'line 1, column 1. .*starts with \\{'],
    ['\ufeff{"é": secret}', 'line 1, column 7'],
    ['{\r\n  "a": {}\r\n  "secret": {}\r\n}', 'line 3, column 3'],
    ['{\r"a": [1,,]}', 'line 2, column 9'],
    ['{\n  "a": "secret', 'line 2, column 8'],
    ['{\n  "a": {\n}', 'line 3, column 2'],
    ['{} {}', 'line 1, column 4'],
    ['{\n  "a": "secret,\n  "b": 1\n}', 'line 2, column 8. .*no closing quote'],
    ['{"a": "\tsecret"}', 'line 1, column 8. A tab'],
    ['{"a": "C:\\users"}', 'line 1, column 10. .*Windows path'],
    ['{"a": 01}', 'line 1, column 7'],
    ['{\u00a0“secret”: 1}', 'line 1, column 3. .*double quotes'],
    ['{ /* secret', 'line 1, column 3'],
    ['{"a": "C:\\Users\\secret"}', 'line 1, column 10. .*Windows path'],
  ]) {
    const error = await McpHub.connect(text).catch((thrown) => thrown);
    assert.equal(error.code, 'config');
    assert.match(error.message, new RegExp(place));
    assert.doesNotMatch(error.message, /secret/);
  }
  await assert.rejects(McpHub.connect('{"preferences": {"theme": "dark"}}'), /names no servers/);
});

test('of a name that occurs twice in one object, the last counts', async () => {
  const entries = await McpHub.readConfig(`{"one": "https://example.com/first", "one": "${url}"}`);
  assert.deepEqual(entries, [{ name: 'one', disabled: false, options: { url } }]);
});

test('a config may be 1 MiB long and 128 levels deep, and no more', async () => {
  const long = (bytes) => '{}'.padEnd(bytes);
  const deep = (levels) => `{"mcpServers": {}, "x": ${'['.repeat(levels - 1)}${']'.repeat(levels - 1)}}`;
  for (const text of [long(2 ** 20), deep(128)]) assert.deepEqual(await McpHub.readConfig(text), []);
  await assert.rejects(McpHub.readConfig(long(2 ** 20 + 1)), { code: 'too_large' });
  await assert.rejects(McpHub.readConfig(deep(129)), /at most 128 levels/);
  assert.match(await header('${A}'.repeat(2000), { A: 'a'.repeat(1000) }), /over 1048576 bytes/);
  assert.match(await header('${A:-'.repeat(20_000) + '}'.repeat(20_000)), /A is not set/);
});

test('C2: each kind of placeholder is filled in, once', async () => {
  const variables = { T: 'v', t: 'w', 'input:u': 'x', EMPTY: '', PORT: 80, AGAIN: '${T}' };
  for (const [written, filled] of Object.entries({
    '${T}-${env:T}-${input:t}-${input:u}:${PORT}': 'v-v-w-x:80',
    '${T:-no} ${UNSET:-é} ${EMPTY:-b} ${UNSET:-${T}} [${EMPTY}${UNSET:-}]': 'v é b v []',
    '$T/a key=$T $T': 'v/a key=v v',
    '${env:-dev} ${env:UNSET:-b} ${env:T:-no}': 'dev b v',
    '${AGAIN}': '${T}',
    '$${T} $$T': '${T} $T',
    'pa$WORD $5 $Tail $$ $': 'pa$WORD $5 $Tail $$ $',
  }))
    assert.equal(await header(written, variables), filled);
  assert.equal(await header('${T}', (name) => `${name}!`), 'T!');
});

test('C2: an unset variable fails its server by name, and nothing is sent', async (t) => {
  const { url, turns } = await scripted(t);
  process.env.FROM_THE_PROCESS = 'secret';
  const config = {
    a: { url, headers: { one: '${SET}', two: '${input:missing}' } },
    b: { url, auth: '$FROM_THE_PROCESS' },
    c: { url: '${constructor}' },
    d: { url, headers: { one: '${SET' } },
    e: { url, headers: { one: '${SET}\n${SET}' } },
    f: { url: 'ftp://${SET}' },
  };
  const hub = await openHub(t, config, { variables: { SET: 'secret' } });
  assert.deepEqual(new Set(Object.values(statuses(hub))), new Set(['failed']));
  assert.match(hub.servers[0].error.message, /input:missing is not set. Pass it in `variables`/);
  assert.match(hub.servers[1].error.message, /FROM_THE_PROCESS is not set/);
  assert.doesNotMatch(hub.warnings.join(), /secret/);
  assert.deepEqual(turns, []);
});

test("C2: a variable in a URL's path or query shows in no message", async (t) => {
  const server = await scripted(t, { 'tools/call': (turn) => turn.send(500, 'no') });
  const url = `${server.url}/\${KEY}/v1?key=\${KEY}`;
  const hub = await openHub(t, { one: url }, { variables: { KEY: 'short-secret' } });
  assert.equal(server.turns[0].request.url, '/mcp/short-secret/v1?key=short-secret');
  await assert.rejects(hub.callTool('one__write'), { status: 500, message: /\/mcp\/\[hidden\]\/v1/ });
  server.script.any = (turn) => turn.send(500, 'no');
  await hub.listTools();
  assert.match(hub.warnings[0], /\/mcp\/\[hidden\]\/v1/);
});

test("C2: a variable in a URL's path is hidden in a client's warnings, and where the URL encodes it", async (t) => {
  const refusing = await scripted(t, { era: 'session', 'notifications/initialized': (turn) => turn.send(400, 'no') });
  const warned = await openHub(t, { one: `${refusing.url}/\${KEY}` }, { variables: { KEY: 'short-secret' } });
  assert.match(warned.warnings[0], /\/mcp\/\[hidden\].*end of the handshake/);

  const failing = await scripted(t, { 'tools/call': (turn) => turn.send(500, 'no') });
  const hub = await openHub(t, { one: `${failing.url}/\${KEY}` }, { variables: { KEY: 'clé-secret' } });
  await assert.rejects(hub.callTool('one__write'), { message: /\/mcp\/\[hidden\]/ });
});

test('C2: a disabled entry looks up no variable, and a lookup that fails is reported', async () => {
  const variables = () => assert.fail('the vault is locked');
  await McpHub.readConfig({ one: { url: '${A}', disabled: true } }, { variables });
  await assert.rejects(McpHub.readConfig({ one: { url: '${A}' } }, { variables }), {
    code: 'config',
    message: /locked/,
  });
  await assert.rejects(McpHub.readConfig({ one: { url: '${A}' } }, { variables: async () => 'a' }), /promise/);
});
