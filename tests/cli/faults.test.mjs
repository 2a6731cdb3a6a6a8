// Servers that misbehave, and commands that are cut short.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { asEvent, eventually, notification, said, scripted, toolNamed } from '../support/scripted.mjs';
import { CTRL_C, CTRL_D, demoScript, isRunning, scriptedModel, user } from './support.mjs';

const CONTROLS = '\x1b]0;title\x07\x1b[9m\u009b2J\u202e\rX';
const assertHarmless = (output) => {
  for (const part of ['\x1b]0', '\x07', '\x1b[9m', '\u009b', '\u202e', '\rX'])
    assert.ok(!output.includes(part), JSON.stringify(output));
  assert.ok(output.includes('\\u001b]0;title'), output);
};
const answering = (t, result, more) => scripted(t, { 'tools/call': ({ reply }) => reply(result), ...more });

test('control and bidi characters are spelled out, while --json and --raw keep the exact text', async (t) => {
  const [me, { url }] = [user(t), await answering(t, said(CONTROLS))];
  const plain = await me.run('-s', url, 'call', 'read');
  assertHarmless(plain.stdout);
  assert.match(plain.stderr, /--raw keeps them/);
  const { stdout } = await me.run('-s', url, 'call', 'read', '--json');
  assertHarmless(stdout);
  assert.deepEqual(JSON.parse(stdout), said(CONTROLS));
  assert.equal((await me.run('-s', url, 'call', 'read', '--raw')).stdout, CONTROLS);
  assert.equal((await me.terminal('-s', url, 'call', 'read', '--raw').ended).code, 2);
});

test('nor do they reach the terminal through a list, a form, the bar, an error or a model', async (t) => {
  const field = { type: 'string', description: CONTROLS, default: CONTROLS };
  const inputSchema = { type: 'object', properties: { [CONTROLS]: field } };
  let fail;
  const { url } = await scripted(t, {
    tools: [toolNamed(`a${CONTROLS}`, { description: CONTROLS, inputSchema }), toolNamed('write')],
    'tools/call'(turn) {
      const [{ params, message }, events] = [turn, turn.stream()];
      events.write(asEvent(notification('progress', { ...params._meta, progress: 1, total: 2, message: CONTROLS })));
      fail = () => events.end(asEvent({ jsonrpc: '2.0', id: message.id, error: { code: 1, message: CONTROLS } }));
    },
  });
  const shell = user(t).terminal('-s', url, 'shell');
  await shell.answer(/mcp> /, 'tools 1');
  await shell.answer(/Arguments[^]*mcp> /, '1');
  await shell.answer(/X = /, '');
  await shell.expect(/50% \\u001b/);
  fail();
  await shell.answer(/error: .*title[^]*mcp> /, 'exit');
  await shell.ended;
  assertHarmless(shell.raw);

  const model = await scriptedModel(t, [['write', { text: CONTROLS }]], CONTROLS);
  const chat = user(t).terminal('-s', url, 'chat', 'go', ...model.args);
  await chat.answer(/\[y\/N/, 'n');
  await chat.ended;
  assertHarmless(chat.raw);
});

test('a server chooses neither the path nor a dangerous extension of a saved file', async (t) => {
  const blob = (mimeType) => ({ type: 'resource', resource: { uri: 'file:///../outside.sh', mimeType, blob: 'aGk=' } });
  const types = ['../../outside', 'application/x-sh', 'text/html', 'image/../x', 'IMAGE/JPEG; q=1'];
  const [me, { url }] = [user(t), await answering(t, { content: types.map(blob) })];
  await me.run('-s', url, 'call', 'read', '-o', 'out');
  assert.deepEqual(readdirSync(me.home, { recursive: true }).toSorted(), [
    'out',
    'out/mcp-resource-1.bin',
    'out/mcp-resource-1.jpg',
    ...[2, 3, 4].map((number) => `out/mcp-resource-${number}.bin`),
  ]);
});

test('T14: 64-bit integers keep their digits in both directions', async (t) => {
  const server = await scripted(t, {
    tools: [toolNamed('find', { inputSchema: { type: 'object', properties: { id: { type: 'integer' } } } })],
    'tools/call': ({ send, message }) =>
      send(
        200,
        `{"jsonrpc":"2.0","id":${message.id},"result":{"content":[],"structuredContent":{"id":9007199254740995}}}`,
        {
          'content-type': 'application/json',
        },
      ),
  });
  assert.equal(
    (await user(t).run('-s', server.url, 'call', 'find', 'id=9007199254740993')).stdout,
    '{"id":9007199254740995}\n',
  );
  assert.match(server.seen('tools/call')[0].body, /"id":9007199254740993\}/);
});

test('output that breaks its schema is shown, and exits with 1', async (t) => {
  const tools = [toolNamed('read', { outputSchema: { type: 'object', required: ['total'] } })];
  const { url } = await answering(t, { ...said('2 rows'), structuredContent: { rows: 2 } }, { tools });
  const { code, stdout, stderr } = await user(t).run('-s', url, 'call', 'read');
  assert.deepEqual([code, stdout, stderr.includes('breaks its schema')], [1, '2 rows\n{"rows":2}\n', true]);
});

test('--header and MCP_TOKEN reach the URL in --server, and no server of a config', async (t) => {
  const [me, server] = [user(t, { MCP_TOKEN: 'token-1234' }), await scripted(t)];
  await me.run('-s', server.url, '-H', 'X-Team: a: b', 'tools');
  const { authorization, 'x-team': team } = server.turns.at(-1).headers;
  assert.deepEqual([authorization, team], ['Bearer token-1234', 'a: b']);
  await me.run('-s', server.url, '-H', 'Authorization: Basic abc', 'tools');
  assert.equal(server.turns.at(-1).headers.authorization, 'Basic abc');
  me.write('mcp.json', { mcpServers: { one: { url: server.url } } });
  await me.run('-c', 'mcp.json', 'tools');
  assert.equal(server.turns.at(-1).headers.authorization, undefined);
  assert.equal((await me.run('-c', 'mcp.json', '-H', 'X-Team: a', 'tools')).code, 2);
});

test('a server that wants a key, or refuses one, is answered with the way to give it', async (t) => {
  const { url } = await scripted(t, { any: ({ request, send }) => send(request.url === '/mcp' ? 401 : 404) });
  assert.match((await user(t).run('-s', url, 'tools')).stderr, /with --client-id[^]*set MCP_TOKEN or use --header/);
  assert.match((await user(t, { MCP_TOKEN: 'stale-token' }).run('-s', url, 'tools')).stderr, /Check MCP_TOKEN/);
});

test('--timeout and --max-message-bytes end a call, and the error names the flag', async (t) => {
  const silent = await scripted(t, { 'tools/call': () => {} });
  const large = await answering(t, said('x'.repeat(5000)));
  for (const [{ url }, flag, value] of [
    [silent, '--timeout', '2'],
    [large, '--max-message-bytes', '4000'],
  ]) {
    const { code, stderr } = await user(t).run('-s', url, flag, value, 'call', 'read');
    assert.deepEqual([code, stderr.includes(`Raise ${flag}`)], [1, true], stderr);
  }
});

test('a closed pipe ends the command quietly, and a full disk does not', async (t) => {
  const [me, { url }] = [user(t), await answering(t, said('line\n'.repeat(200_000)))];
  assert.deepEqual(await me.bash(`mcp-client -s ${url} call read | head -1`), {
    code: 0,
    stdout: 'line\n',
    stderr: '',
  });
  if (!existsSync('/dev/full')) return;
  const full = await me.bash(`mcp-client -s ${url} call read > /dev/full`);
  assert.deepEqual([full.code, full.stderr.includes("can't be written")], [1, true]);
});

test('Ctrl-C cancels the call on the server, in both eras', async (t) => {
  for (const era of ['modern', 'session']) {
    const server = await scripted(t, { era, 'tools/call': (turn) => turn.stream() });
    const terminal = user(t).terminal('-s', server.url, 'call', 'write');
    await eventually(() => server.seen('tools/call').length === 1);
    terminal.press(CTRL_C);
    assert.deepEqual(await terminal.ended, { code: 130, isRestored: true });
    const [call] = server.seen('tools/call');
    await eventually(() => !call.isOpen);
    if (era === 'modern') continue;
    assert.equal(server.seen('notifications/cancelled')[0].params.requestId, call.message.id);
    assert.equal(server.seen('DELETE').length, 1);
  }
});

test('a second Ctrl-C ends a command that is stuck on a pipe that nobody reads', async (t) => {
  const { url } = await answering(t, said('line\n'.repeat(1_000_000)));
  const { child, stdout } = user(t).start('-s', url, 'call', 'read');
  child.stdout.once('data', () => child.stdout.pause());
  await stdout.expect(/line/);
  await eventually(() => child.exitCode !== null || !child.kill('SIGINT'));
  child.stdout.resume();
  assert.equal(child.exitCode, 130);
});

/** A server that has a child of its own, and that ignores the end of its input. It gives both process ids. */
function stubbornServer(me, { isMute = false } = {}) {
  me.write(
    'stubborn.mjs',
    `
    import { spawn } from 'node:child_process';
    import { writeFileSync } from 'node:fs';
    const child = spawn('sleep', ['300']);
    writeFileSync('pids', JSON.stringify([process.pid, child.pid]));
    ${isMute ? '' : `await import('${pathToFileURL(demoScript)}');`}`,
  );
  return async () => {
    await eventually(() => existsSync(me.file('pids')) && readFileSync(me.file('pids')).length > 0);
    return JSON.parse(readFileSync(me.file('pids'), 'utf8'));
  };
}

for (const [moment, args, sign, end, code] of [
  ['Ctrl-C while connecting', ['tools'], /Connecting/, CTRL_C, 130],
  ['Ctrl-C during a call', ['call', 'count_slowly', 'steps=100'], /Step \d/, CTRL_C, 130],
  ['Ctrl-D in the shell', ['shell'], /mcp> /, CTRL_D, 0],
  ['SIGTERM at a prompt', ['shell'], /mcp> /, 'SIGTERM', 143],
  ['SIGHUP at a question', ['call', 'order_coffee'], /Answer\? /, 'SIGHUP', 129],
]) {
  test(`S3: ${moment} leaves no process, and the terminal as it was`, async (t) => {
    const me = user(t);
    const processes = stubbornServer(me, { isMute: moment.endsWith('connecting') });
    const terminal = me.terminal('-s', 'stubborn.mjs', ...args);
    await terminal.expect(sign);
    const pids = await processes();
    assert.ok(pids.every(isRunning));
    if (end.startsWith('SIG')) process.kill(await terminal.pid(), end);
    else terminal.press(end);
    assert.deepEqual(await terminal.ended, { code, isRestored: true });
    await eventually(() => !pids.some(isRunning));
  });
}
