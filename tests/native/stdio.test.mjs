import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { until } from '../servers/support.mjs';
import { McpClient } from '../support/native-client.mjs';
import { ask, bridgeFor, connect, folderFor, membersOf, unixOnly, unruly, unrulyScript } from './support.mjs';

const SECRET = 'dummy-secret-0123456789';
const together = { concurrency: 4, ...unixOnly };

describe('starting', together, () => {
  test('T4 a server that dies on the probe is started again with the handshake', async (t) => {
    const { received } = await ask(await unruly(t, ['dies-on-probe']), 'about');
    assert.deepEqual(received, ['initialize', 'notifications/initialized', 'tools/call']);
  });

  test('T4 a server that ignores the probe gets the handshake', async (t) => {
    const { received } = await ask(await unruly(t, ['ignores-probe'], { timeoutMs: 4000 }), 'about');
    assert.deepEqual(received.slice(0, 2), ['server/discover', 'initialize']);
  });

  test('a slow start needs no sleep', async (t) => {
    assert.equal((await unruly(t, ['slow'])).serverInfo.name, 'unruly');
  });

  test('S4 a program is found in the configured PATH, and gets its arguments and folder as they are', async (t) => {
    const [folder, args] = [folderFor(t), ['a b', '"; $(echo x) & %PATH%', '']];
    const wrapper = `#!/bin/sh\nexec "${process.execPath}" "${unrulyScript}" "$@"\n`;
    writeFileSync(path.join(folder, 'wrapper'), wrapper, { mode: 0o755 });
    const about = await ask(await connect(t, { command: 'wrapper', args, env: { PATH: folder } }), 'about');
    assert.deepEqual(about.args, args);
    assert.equal((await ask(await connect(t, { command: './wrapper', cwd: folder }), 'about')).cwd, folder);
  });

  for (const [what, options, message] of [
    [
      'program',
      { command: 'npx', args: [SECRET], env: { PATH: '/no/a:/no/b' } },
      /npx is not in PATH \(\/no\/a:\/no\/b\)/,
    ],
    ['interpreter', { script: unrulyScript, env: { PATH: '/no' } }, /node is not in PATH/],
    ['script', { script: 'absent.py' }, /no file .*absent\.py/],
    ['folder', { command: 'node', cwd: '/no/such' }, /no folder \/no\/such/],
  ]) {
    test(`S4 a missing ${what} is named`, () =>
      assert.rejects(McpClient.connect(options), { code: 'connection', message }));
  }

  test('S2 a server that fails to start says why', async () => {
    const connecting = McpClient.connect({ command: 'sh', args: ['-c', 'echo no config file >&2; exit 9'] });
    await assert.rejects(connecting, {
      code: 'connection',
      message: /`sh` exited \(exit status: 9\).*no config file/s,
    });
  });

  test('S5 a child gets the base and what is configured, and the rest only if asked', async (t) => {
    const bridge = bridgeFor(t, { PARENT_KEY: SECRET, HTTPS_PROXY: 'http://127.0.0.1:9', PATHEXT: '.CMD', LANG: 'C' });
    const envOf = async (options) =>
      (await ask(await McpClient.connect({ script: unrulyScript, bridge, ...options }), 'about')).env;
    const env = await envOf({ env: { OWN: 'yes', LANG: 'fr' } });
    assert.deepEqual([env.PARENT_KEY, env.OWN, env.LANG], [undefined, 'yes', 'fr']);
    assert.deepEqual([env.HTTPS_PROXY, env.PATHEXT, env.PATH], ['http://127.0.0.1:9', '.CMD', process.env.PATH]);
    assert.equal((await envOf({ inheritEnv: true })).PARENT_KEY, SECRET);
  });
});

describe('reading and writing', together, () => {
  test('S1 banners, logs in JSON, blank lines, a BOM and CRLF are skipped', async (t) => {
    const warnings = [];
    const client = await unruly(t, ['banners'], { onWarning: (warning) => warnings.push(warning) });
    assert.deepEqual(await ask(client, 'echo', { a: 1 }), { a: 1 });
    const skipped = warnings.map((warning) => warning.split('JSON-RPC: ')[1]);
    assert.deepEqual(skipped, ['ready', '{"level":50,"error":{"message":"from a logger"}}', '[INFO]  [2Jup', '42']);
  });

  test('S2 a server that logs 360 KB before it answers is not blocked', async (t) => {
    let lines = 0;
    const client = await unruly(t, ['chatty'], { onStderr: () => lines++ });
    await until(() => lines === 40_000);
    const error = await client.callTool('crash', { log: 'last words' }).catch((thrown) => thrown);
    assert.match(error.message, /exit status: 3.*log line\nlast words/s);
    assert.ok(error.message.length < 1000);
    assert.equal(lines, 40_001);
  });

  test('a configured secret is blanked wherever the server repeats it', async (t) => {
    const heard = [];
    const hear = (text) => heard.push(text);
    const client = await unruly(t, [], { env: { API_KEY: SECRET }, onStderr: hear, onWarning: hear });
    await client.callTool('raw', { text: `key ${SECRET}\n{"jsonrpc":"2.0","id":ID,"result":{}}\n` });
    await client.callTool('fail', { message: `key ${SECRET}` }).catch(({ message }) => hear(message));
    await client.callTool('crash', { log: `key ${SECRET}` }).catch(({ message }) => hear(message));
    assert.deepEqual(
      heard.map((text) => text.includes('key [hidden]')),
      [true, true, true, true],
    );
  });

  test('a message at the limit is taken, and one over it fails only its own call', async (t) => {
    const client = await unruly(t, [], { maxMessageBytes: 100_000 });
    const { pid } = await ask(client, 'about');
    assert.ok((await client.callTool('sized', { bytes: 100_000 })).content[0].text.length > 99_900);
    for (const bytes of [100_001, 5_000_000])
      await assert.rejects(client.callTool('sized', { bytes }), { code: 'too_large' });
    assert.equal((await ask(client, 'about')).pid, pid);
  });

  test('an answer that is too deep, cut short or not JSON fails only its own call', async (t) => {
    const client = await unruly(t);
    const { pid } = await ask(client, 'about');
    for (const result of [`${'['.repeat(500)}${']'.repeat(500)}}`, '{"content":[{"text":"cut', '{"mean":NaN}}']) {
      const text = `{"jsonrpc":"2.0","id":ID,"result":${result}\n`;
      await assert.rejects(client.callTool('raw', { text }), { code: 'protocol', message: /unreadable/ });
    }
    assert.equal((await ask(client, 'about')).pid, pid);
  });

  test('a line that never ends ends the server', async (t) => {
    const client = await unruly(t, [], { maxMessageBytes: 100_000 });
    await assert.rejects(client.callTool('endless'), { code: 'too_large' });
    assert.deepEqual(await ask(client, 'echo', {}), {});
  });

  test('a flood from one server is warned of ten times, and stalls no other', async (t) => {
    const [bridge, warnings] = [bridgeFor(t), []];
    const start = (options) => McpClient.connect({ script: unrulyScript, bridge, ...options });
    const [noisy, quiet] = [await start({ onWarning: (warning) => warnings.push(warning) }), await start()];
    const flooding = assert.rejects(noisy.callTool('flood'), { code: 'closed' });
    await until(() => warnings.length === 10);
    assert.deepEqual(await ask(quiet, 'echo', { a: 1 }), { a: 1 });
    await Promise.all([noisy.close(), quiet.close(), flooding]);
    assert.equal(warnings.length, 10);
  });

  test('a call that is cancelled half written leaves a whole line, and then a cancellation', async (t) => {
    const client = await unruly(t);
    const pid = await ask(client, 'deafen');
    await assert.rejects(client.callTool('hang', { text: 'x'.repeat(2_000_000) }, { timeoutMs: 500 }), {
      code: 'timeout',
    });
    process.kill(pid, 'SIGUSR2');
    await until(async () => (await ask(client, 'about')).received.includes('notifications/cancelled'));
    assert.equal((await ask(client, 'about')).pid, pid);
  });
});

describe('crashing', together, () => {
  test('T3 calls in flight fail with an unknown outcome, and the next one starts the server again', async (t) => {
    const client = await unruly(t);
    const { pid } = await ask(client, 'about');
    const doubt = { code: 'connection', outcomeUnknown: true, message: /exit status: 3/ };
    await Promise.all(['hang', 'crash'].map((tool) => assert.rejects(client.callTool(tool), doubt)));
    const after = await Promise.all([1, 2, 3].map(() => ask(client, 'about')));
    assert.equal(new Set([pid, ...after.map((about) => about.pid)]).size, 2);
  });

  test('a server that died while idle costs the next call nothing', async (t) => {
    const client = await unruly(t);
    const { pid } = await ask(client, 'about');
    process.kill(pid, 'SIGKILL');
    await until(() => membersOf(pid).length === 0);
    assert.notEqual((await ask(client, 'about')).pid, pid);
  });

  test('restarts back off', async (t) => {
    const JOURNAL = path.join(folderFor(t), 'journal');
    const client = await unruly(t, [], { env: { JOURNAL } });
    for (let crash = 0; crash < 7; crash++) await assert.rejects(client.callTool('crash'), { code: 'connection' });
    const starts = readFileSync(JOURNAL, 'utf8').match(/\d+/g);
    assert.equal(starts.length, 7);
    // A lower bound, which a busy machine can't break.
    assert.ok(starts[6] - starts[5] >= 1200);
  });

  test('a server that closes its output but lives on is ended', async (t) => {
    const client = await unruly(t);
    const { pid } = await ask(client, 'about');
    await assert.rejects(client.callTool('closeOutput'), { code: 'connection', message: /closed its standard output/ });
    await until(() => membersOf(pid).length === 0);
  });

  test('a crash is seen although a child that left the group holds the pipes', async (t) => {
    const client = await unruly(t);
    const stray = await ask(client, 'breed', { detached: true });
    t.after(() => process.kill(stray, 'SIGKILL'));
    await assert.rejects(client.callTool('crash'), { code: 'connection', message: /exit status: 3/ });
  });
});

describe('S3 a stubborn server and its stubborn child are gone', { ...together, concurrency: true }, () => {
  const endings = {
    'as soon as close returns': async ({ client, pid }) => {
      await client.close();
      assert.deepEqual(membersOf(pid), []);
    },
    'after a drop': ({ client }) => client.drop(),
    'after a crash': ({ client }) => assert.rejects(client.callTool('crash'), { code: 'connection' }),
    'after our program returns': ({ bridge }) => bridge.process.stdin.end(),
    'after Ctrl-C': ({ bridge }) => process.kill(-bridge.process.pid, 'SIGINT'),
    'after our program is killed': ({ bridge }) => bridge.process.kill('SIGKILL'),
  };
  for (const [when, end] of Object.entries(endings)) {
    test(when, async (t) => {
      const bridge = bridgeFor(t, {}, { detached: true });
      const client = await McpClient.connect({ script: unrulyScript, args: ['stubborn'], bridge });
      const [{ pid }, child] = [await ask(client, 'about'), await ask(client, 'breed', {})];
      assert.ok(membersOf(pid).includes(child));
      await end({ client, bridge, pid });
      await until(() => membersOf(pid).length === 0);
    });
  }
});

describe('ending', together, () => {
  test('S3 a server is told to stop before it is killed', async (t) => {
    const JOURNAL = path.join(folderFor(t), 'journal');
    await (await unruly(t, ['saves-on-term'], { env: { JOURNAL } })).close();
    assert.match(readFileSync(JOURNAL, 'utf8'), /saved/);
  });

  test('S3 a connect that is given up leaves nothing', async () => {
    const [stop, args] = [new AbortController(), ['-c', 'echo $$ >&2; exec sleep 100']];
    const connecting = McpClient.connect({
      command: 'sh',
      args,
      signal: stop.signal,
      onStderr: (pid) => stop.abort(Number(pid)),
    });
    const pid = await connecting.catch((reason) => reason);
    assert.equal(typeof pid, 'number');
    await until(() => membersOf(pid).length === 0);
  });
});
