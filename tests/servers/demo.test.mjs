// The demo server, which is the official SDK speaking 2026-07-28 and, statelessly, the older revisions.
import assert from 'node:assert/strict';
import path from 'node:path';
import { describe, test } from 'node:test';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { serveDemo } from '../../examples/demo/server.ts';
import { root } from '../../scripts/toolchain.mjs';
import { builds } from '../support/builds.mjs';
import { NEWEST_REVISION, OLDER_REVISIONS, connectFor, namesOf, tap, textOf, until } from './support.mjs';

const WELCOME = 'demo://documents/welcome';
const orderCoffee = () => ({ action: 'accept', content: { name: 'table 4' } });

async function useEveryRequest(client) {
  assert.ok(namesOf(await client.listTools()).includes('add'));
  assert.equal(textOf(await client.callTool('add', { a: 25, b: 75 })), '100');
  assert.equal((await client.callTool('divide', { a: 1, b: 0 })).isError, true);
  assert.equal((await client.callTool('roll_dice', { count: 3 })).structuredContent.rolls.length, 3);
  assert.equal((await client.callTool('draw_rings', { size: 16 })).content[0].mimeType, 'image/png');
  assert.ok(namesOf(await client.listResources()).includes('haiku'));
  assert.equal((await client.listResourceTemplates())[0].uriTemplate, 'demo://documents/{name}');
  assert.match((await client.readResource(WELCOME)).contents[0].text, /^# Welcome/);
  assert.match(atob((await client.readResource('demo://logo.png')).contents[0].blob), /^.PNG/);
  assert.deepEqual(namesOf(await client.listPrompts()), ['summarize']);
  assert.match((await client.getPrompt('summarize', { name: 'shopping' })).messages[0].content.text, /lemons/);
  const ref = { type: 'ref/resource', uri: 'demo://documents/{name}' };
  const { completion } = await client.complete({ ref, argument: { name: 'name', value: 'ha' } });
  assert.deepEqual(completion.values, ['haiku']);
  const steps = [];
  await client.callTool('count_slowly', { steps: 3, delayMs: 0 }, { onProgress: ({ message }) => steps.push(message) });
  assert.deepEqual(steps, ['Step 1', 'Step 2', 'Step 3']);
  await assert.rejects(client.callTool('absent'), { code: 'server', rpcCode: -32602 });
}

for (const { name, McpClient } of builds) {
  describe(`${name}: the demo server`, () => {
    async function start(t, options) {
      const server = await serveDemo();
      const wire = await tap(t, server.url);
      const client = await connectFor(t, McpClient, { url: wire.url, ...options });
      t.after(server.close);
      return { client, ...wire };
    }

    test('is found to speak 2026-07-28, in one request', async (t) => {
      const { client, requests } = await start(t);
      assert.deepEqual([client.protocolVersion, client.transport, requests.length], [NEWEST_REVISION, 'http', 1]);
      assert.equal(client.serverInfo.name, 'demo');
      assert.match(client.instructions, /toy server/);
    });

    for (const protocolVersion of [...OLDER_REVISIONS, NEWEST_REVISION]) {
      test(`answers every kind of request in ${protocolVersion}`, async (t) => {
        const { client } = await start(t, { protocolVersion });
        assert.equal(client.protocolVersion, protocolVersion);
        await useEveryRequest(client);
      });
    }

    for (const protocolVersion of name === 'native' ? [] : [undefined, '2025-11-25']) {
      test(`works over the official stdio transport, in ${protocolVersion ?? 'the newest revision'}`, async (t) => {
        const args = [path.join(root, 'examples/demo/stdio.ts')];
        const transport = new StdioClientTransport({ command: process.execPath, args });
        const client = await connectFor(t, McpClient, { transport, protocolVersion, onElicit: orderCoffee });
        assert.equal(client.protocolVersion, protocolVersion ?? NEWEST_REVISION);
        await useEveryRequest(client);
        assert.equal(textOf(await client.callTool('order_coffee')), 'One medium coffee for table 4.');
      });
    }

    test('gets the metadata and the standard headers with each request', async (t) => {
      const clientInfo = { name: 'tester', version: '3' };
      const { client, sent } = await start(t, { clientInfo, headers: { 'x-team': 'blue' }, auth: 'token' });
      await client.callTool('add', { a: 1, b: 2 });
      const [{ headers, params }] = sent('tools/call');
      assert.deepEqual(
        ['mcp-protocol-version', 'mcp-method', 'mcp-name', 'x-team', 'authorization'].map((key) => headers[key]),
        [NEWEST_REVISION, 'tools/call', 'add', 'blue', 'Bearer token'],
      );
      assert.deepEqual(params._meta['io.modelcontextprotocol/clientInfo'], clientInfo);
    });

    test('accepts a name that a header cannot hold as it is', async (t) => {
      const { client } = await start(t);
      await assert.rejects(client.callTool(' größe 🎲'), { code: 'server', rpcCode: -32602 });
    });

    test('gets an x-mcp-header argument as a header, even before the tools were listed', async (t) => {
      const { client, sent } = await start(t);
      assert.match(textOf(await client.callTool('ship_parcel', { region: 'islands' })), /to the islands/);
      assert.equal(sent('tools/call').at(-1).headers['mcp-param-region'], 'islands');
    });

    test('asks for a form in an input round, and gets the defaults too', async (t) => {
      const { client, sent } = await start(t, { onElicit: orderCoffee });
      assert.equal(textOf(await client.callTool('order_coffee')), 'One medium coffee for table 4.');
      const { content } = sent('tools/call')[1].params.inputResponses.order;
      assert.deepEqual(content, { name: 'table 4', size: 'medium', milk: false });
    });

    test('refuses to ask a client that has no handler', async (t) => {
      const { client } = await start(t);
      await assert.rejects(client.callTool('order_coffee'), { code: 'server', rpcCode: -32021 });
    });

    test('tells of changes on one stream, which is open only while someone listens', async (t) => {
      const changes = [];
      const { client, sent } = await start(t);
      const stop = await client.subscribe({ resources: true, uris: [WELCOME] }, (change) => changes.push(change));
      await client.callTool('edit_document', { name: 'welcome', text: 'Hello' });
      await until(() => changes.length === 2);
      assert.deepEqual(changes, [{ type: 'resource', uri: WELCOME }, { type: 'resources' }]);
      assert.equal(sent('subscriptions/listen').length, 1);
      stop();
      await until(() => !sent('subscriptions/listen')[0].isOpen);
    });

    test('is spared repeated reads with cacheTtlMs, until a tool writes', async (t) => {
      const { client, sent } = await start(t, { cacheTtlMs: 600_000 });
      const read = async () => textOf(await client.callTool('read_document', { name: 'haiku' }));
      assert.equal(await read(), await read());
      assert.equal(sent('tools/call').length, 1);
      await client.callTool('edit_document', { name: 'haiku', text: 'Shorter' });
      assert.equal(await read(), 'Shorter');
    });

    test('gets one request from a client that resumes a snapshot, with its headers', async (t) => {
      const { client, url, requests } = await start(t, { auth: 'secret-token' });
      await client.listTools();
      const saved = JSON.stringify(await client.snapshot());
      assert.doesNotMatch(saved, /secret-token/);
      requests.length = 0;
      const resumed = await connectFor(t, McpClient, { url, resume: JSON.parse(saved) });
      assert.match(textOf(await resumed.callTool('ship_parcel', { region: 'north' })), /to the north/);
      assert.equal(requests.length, 1);
    });

    test('can restart under calls and a subscription', async (t) => {
      let server = await serveDemo();
      const changes = [];
      const client = await connectFor(t, McpClient, { url: server.url });
      t.after(() => server.close());
      await client.subscribe({ uris: [WELCOME] }, (change) => changes.push(change));
      await server.close();
      await assert.rejects(client.callTool('roll_dice'), { code: 'connection' });
      server = await serveDemo(Number(new URL(server.url).port));
      assert.equal(textOf(await client.callTool('add', { a: 1, b: 2 })), '3');
      // The first change says that something may have been missed meanwhile.
      await until(() => changes.length === 1);
      await client.callTool('edit_document', { name: 'welcome', text: 'Back' });
      await until(() => changes.length === 2);
      assert.deepEqual(changes[1], { type: 'resource', uri: WELCOME });
    });
  });
}
