import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { before, describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { cache, root, run } from '../../scripts/toolchain.mjs';
import { NEWEST_REVISION, OLDER_REVISIONS, modelReply, namesOf, textOf, until } from '../servers/support.mjs';
import { everythingScript } from '../support/servers.mjs';
import { connect, folderFor } from './support.mjs';

describe('server-everything over stdio', () => {
  test('gives tools, progress, resources and prompts', async (t) => {
    const client = await connect(t, { script: everythingScript });
    assert.equal(client.transport, 'stdio');
    assert.ok(namesOf(await client.listTools()).includes('get-sum'));
    assert.match(textOf(await client.callTool('get-sum', { a: 25, b: 75 })), /is 100/);
    const steps = [];
    const onProgress = ({ progress }) => steps.push(progress);
    await client.callTool('trigger-long-running-operation', { duration: 0.1, steps: 3 }, { onProgress });
    assert.deepEqual(steps, [1, 2, 3]);
    const [{ uri }] = await client.listResources();
    assert.equal((await client.readResource(uri)).contents[0].uri, uri);
    assert.match((await client.getPrompt('args-prompt', { city: 'Oslo' })).messages[0].content.text, /Oslo/);
  });

  test('has its own requests answered', async (t) => {
    const onElicit = () => ({ action: 'accept', content: { name: 'Zoë' } });
    const client = await connect(t, { script: everythingScript, onElicit, onSample: () => modelReply('squawk') });
    await until(async () => namesOf(await client.listTools()).includes('trigger-sampling-request'));
    assert.match(textOf(await client.callTool('trigger-sampling-request', { prompt: 'Hello' })), /squawk/);
    assert.match(textOf(await client.callTool('trigger-elicitation-request')), /Zoë/);
  });

  test('matches 300 answers to calls that are made at once', async (t) => {
    const client = await connect(t, { script: everythingScript });
    const messages = Array.from({ length: 300 }, (_, index) => `${index}\n\u2028`.repeat(index + 1));
    const results = await Promise.all(messages.map((message) => client.callTool('echo', { message })));
    assert.deepEqual(
      results.map(textOf),
      messages.map((message) => `Echo: ${message}`),
    );
  });
});

describe('server-filesystem over stdio', () => {
  const script = path.join(root, 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');

  test('writes and reads back a large file, in a folder with spaces and accents', async (t) => {
    const folder = folderFor(t);
    const client = await connect(t, { command: 'node', args: [script, folder] });
    await client.listTools();
    const [file, content] = [path.join(folder, 'big.txt'), 'naïve 🦀\r\n'.repeat(200_000)];
    await client.callTool('write_file', { path: file, content });
    assert.ok(readFileSync(file, 'utf8') === content);
    assert.ok(textOf(await client.callTool('read_text_file', { path: file })) === content);
  });

  test('takes its folders from our roots', async (t) => {
    const folder = folderFor(t);
    const client = await connect(t, { script, roots: [{ uri: pathToFileURL(folder).href }] });
    await until(async () => textOf(await client.callTool('list_allowed_directories')).includes(folder));
  });
});

describe('a server on the official Python SDK', () => {
  const SDK_VERSION = '2.4.1';
  const venv = path.join(cache, `python-mcp-${SDK_VERSION}`);
  const [python, bin] = process.platform === 'win32' ? ['python', 'Scripts'] : ['python3', 'bin'];
  const server = { script: path.join(import.meta.dirname, 'servers/official.py'), env: { PATH: path.join(venv, bin) } };

  before(() => {
    const marker = path.join(venv, 'installed');
    if (existsSync(marker)) return;
    run(python, ['-m', 'venv', venv]);
    run(path.join(venv, bin, 'python'), ['-m', 'pip', 'install', '--quiet', `mcp==${SDK_VERSION}`]);
    writeFileSync(marker, '');
  });

  for (const protocolVersion of [NEWEST_REVISION, OLDER_REVISIONS.at(-1)]) {
    test(`works in ${protocolVersion}`, async (t) => {
      const client = await connect(t, { ...server, protocolVersion });
      assert.equal(client.serverInfo.name, 'python-notes');
      assert.deepEqual(namesOf(await client.listTools()), ['add', 'count', 'crash']);
      assert.deepEqual((await client.callTool('add', { a: 25, b: 75 })).structuredContent, { result: 100 });
      const steps = [];
      await client.callTool('count', { up_to: 3 }, { onProgress: ({ progress }) => steps.push(progress) });
      assert.deepEqual(steps, [1, 2, 3]);
      assert.equal((await client.readResource('notes://tides')).contents[0].text, 'Café notes on tides 🦀');
      assert.equal((await client.getPrompt('review', { code: 'x' })).messages[0].content.text, 'Review x');
    });
  }

  test('S2 is started from its path alone, and again after a crash', async (t) => {
    const client = await connect(t, server);
    await assert.rejects(client.callTool('crash'), { code: 'connection', message: /: 7\).*the disk is on fire/s });
    assert.equal(textOf(await client.callTool('add', { a: 1, b: 2 })), '3');
  });
});

test('the demo server, on the official TypeScript SDK, speaks 2026-07-28 over stdio', async (t) => {
  const client = await connect(t, {
    script: path.join(root, 'examples/demo/stdio.ts'),
    protocolVersion: NEWEST_REVISION,
  });
  assert.match(textOf(await client.callTool('add', { a: 25, b: 75 })), /100/);
});
