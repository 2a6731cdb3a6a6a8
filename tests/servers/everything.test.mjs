// Every feature of the official `server-everything`, which speaks the older era, over each of its transports.
import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { builds } from '../support/builds.mjs';
import { everythingScript, serveEverything } from '../support/servers.mjs';
import { OLDER_REVISIONS, connectFor, modelReply, namesOf, textOf, until } from './support.mjs';

const SLOW = 'trigger-long-running-operation';
const rawResult = (result) => JSON.parse(textOf(result).split('Raw result:')[1]);

function readsAndCalls(shared) {
  test('lists tools and calls one', async () => {
    const tool = (await shared().listTools()).find(({ name }) => name === 'get-sum');
    assert.deepEqual(tool.inputSchema.required, ['a', 'b']);
    assert.match(textOf(await shared().callTool('get-sum', { a: 25, b: 75 })), /is 100/);
    const message = 'naïve 日本語 🎲\r\n\ndata: "x"\u2028';
    assert.equal(textOf(await shared().callTool('echo', { message })), `Echo: ${message}`);
  });

  test('declares no capability that it has no handler for', async () => {
    const asking = namesOf(await shared().listTools()).filter((name) => /elicitation|sampling|roots/.test(name));
    assert.deepEqual(asking, []);
  });

  test('gives a failed tool as a result, and a failed request as an error', async () => {
    assert.equal((await shared().callTool('get-sum', { a: 'one' })).isError, true);
    await assert.rejects(shared().getPrompt('absent'), { code: 'server', rpcCode: -32602 });
    await assert.rejects(shared().request('absent/method'), { code: 'server', rpcCode: -32601 });
    assert.deepEqual(await shared().request('ping'), {});
  });

  test('carries images, annotations, links, embedded resources and structured output', async () => {
    const block = async (type, ...call) => (await shared().callTool(...call)).content.find((it) => it.type === type);
    assert.equal(Buffer.from((await block('image', 'get-tiny-image')).data, 'base64').toString('latin1', 1, 4), 'PNG');
    assert.equal((await block('text', 'get-annotated-message', { messageType: 'error' })).annotations.priority, 1);
    assert.match((await block('resource_link', 'get-resource-links', { count: 2 })).uri, /^demo:/);
    const { resource } = await block('resource', 'get-resource-reference', { resourceType: 'Text', resourceId: 7 });
    assert.match(resource.text, /^Resource 7/);
    await shared().listTools();
    const { structuredContent } = await shared().callTool('get-structured-content', { location: 'New York' });
    assert.deepEqual(structuredContent, { temperature: 33, conditions: 'Cloudy', humidity: 82 });
  });

  test('lists and reads resources and templates', async () => {
    const [{ uri }] = await shared().listResources();
    assert.match((await shared().readResource(uri)).contents[0].text, /^# /);
    const { uriTemplate } = (await shared().listResourceTemplates()).find((it) => it.uriTemplate.includes('blob'));
    const { contents } = await shared().readResource(uriTemplate.replace(/{.*}/, '3'));
    assert.match(atob(contents[0].blob), /^Resource 3/);
  });

  test('lists, gets and completes prompts', async () => {
    assert.ok(namesOf(await shared().listPrompts()).includes('args-prompt'));
    assert.match((await shared().getPrompt('args-prompt', { city: 'Lyon' })).messages[0].content.text, /Lyon/);
    const { completion } = await shared().complete({
      ref: { type: 'ref/prompt', name: 'completable-prompt' },
      argument: { name: 'name', value: 'A' },
      context: { arguments: { department: 'Engineering' } },
    });
    assert.deepEqual(completion.values, ['Alice']);
  });

  test('gives each of many calls its own progress and its own answer', async () => {
    const count = async (steps) => {
      const seen = [];
      const onProgress = ({ progress, total }) => seen.push(`${progress}/${total}`);
      const result = await shared().callTool(SLOW, { duration: 0.1, steps }, { onProgress });
      assert.deepEqual(
        seen,
        Array.from({ length: steps }, (_, index) => `${index + 1}/${steps}`),
      );
      assert.match(textOf(result), new RegExp(`Steps: ${steps}\\.`));
    };
    await Promise.all([1, 2, 3, 4, 5, 6, 7, 8].map(count));
  });

  test('goes on after an abort and after timeouts', async () => {
    const stop = new AbortController();
    const reason = new Error('enough');
    const options = { signal: stop.signal, onProgress: () => stop.abort(reason) };
    await assert.rejects(shared().callTool(SLOW, { duration: 2, steps: 40 }, options), (error) => error === reason);
    await assert.rejects(shared().callTool(SLOW, { duration: 2, steps: 1 }, { timeoutMs: 50 }), { code: 'timeout' });
    await assert.rejects(shared().callTool(SLOW, { duration: 2, steps: 40 }, { maxTotalMs: 200 }), { code: 'timeout' });
    assert.equal(textOf(await shared().callTool('echo', { message: 'on' })), 'Echo: on');
  });

  test('lets progress restart the timeout', async () => {
    const result = await shared().callTool(SLOW, { duration: 3, steps: 60 }, { timeoutMs: 2500 });
    assert.match(textOf(result), /completed/);
  });
}

function answersQuestions(connect) {
  test('answers a form, with defaults for what was left out, and can decline one', async (t) => {
    const answers = [{ action: 'accept', content: { name: 'Table 4', integer: 7 } }, { action: 'decline' }];
    const client = await connect(t, { onElicit: () => answers.shift() });
    const { content } = rawResult(await client.callTool('trigger-elicitation-request'));
    assert.deepEqual([content.name, content.integer, content.number], ['Table 4', 7, 3.14]);
    assert.deepEqual(content.untitledMultipleSelectEnum, ['Guitar']);
    assert.deepEqual(rawResult(await client.callTool('trigger-elicitation-request')), { action: 'decline' });
  });

  test('hands over a URL, whether it comes as a request or as an error', async (t) => {
    const asked = [];
    const client = await connect(t, { onElicit: (request) => (asked.push(request), { action: 'accept' }) });
    const url = 'https://example.com/consent';
    const result = await client.callTool('trigger-url-elicitation', { url, errorPath: true });
    assert.deepEqual(rawResult(result), { action: 'accept' });
    assert.deepEqual([asked.length, asked[0].mode, asked[1].mode, asked[1].url], [2, 'url', 'url', url]);
  });

  test('answers a request for a sample', async (t) => {
    const onSample = ({ messages, maxTokens }) => modelReply(`${messages[0].content.text} in ${maxTokens}`);
    const client = await connect(t, { onSample });
    const result = await client.callTool('trigger-sampling-request', { prompt: 'a rhyme', maxTokens: 9 });
    assert.match(textOf(result), /a rhyme in 9/);
  });

  test('gives its roots, and the new ones after a change', async (t) => {
    let uri = 'file:///first';
    const client = await connect(t, { roots: () => [{ uri }] });
    assert.match(textOf(await client.callTool('get-roots-list')), /file:\/\/\/first/);
    uri = 'file:///second';
    await client.notify('notifications/roots/list_changed');
    await until(async () => textOf(await client.callTool('get-roots-list')).includes(uri));
  });

  test('follows a tool that insists on a task, through a question, to its result', async (t) => {
    const stages = [];
    const client = await connect(t, { onElicit: () => ({ action: 'accept', content: { interpretation: 'snake' } }) });
    await client.listTools();
    const onProgress = ({ message }) => stages.push(message);
    const result = await client.callTool(
      'simulate-research-query',
      { topic: 'python', ambiguous: true },
      { onProgress },
    );
    assert.match(textOf(result), /Research Report: python \(snake\)/);
    assert.ok(stages.length > 0);
  });

  test('follows such a tool without having listed it', async (t) => {
    const client = await connect(t);
    assert.match(textOf(await client.callTool('simulate-research-query', { topic: 'tides' })), /Report: tides/);
  });
}

function listens(connect) {
  test('hears of a changed resource, and of the subscription in the log', async (t) => {
    const [changes, log, uri] = [[], [], 'demo://resource/dynamic/text/1'];
    const client = await connect(t, { onLog: ({ level, data }) => log.push(`${level} ${data}`) });
    const stop = await client.subscribe({ uris: [uri] }, (change) => changes.push(change));
    await client.callTool('toggle-subscriber-updates');
    await until(() => changes.length);
    await client.callTool('toggle-subscriber-updates');
    assert.deepEqual(changes[0], { type: 'resource', uri });
    stop();
    await until(() => log.some((line) => line.startsWith('info Received Unsubscribe')));
    assert.ok(log.some((line) => line.startsWith('info Received Subscribe')));
  });

  test('hears of a changed list, and then lists what is new', async (t) => {
    const changes = [];
    const client = await connect(t);
    await client.listResources();
    await client.subscribe({ resources: true }, (change) => changes.push(change));
    await client.callTool('gzip-file-as-resource', { name: 'new.gz', data: 'data:text/plain,squeezed' });
    await until(() => changes.length);
    assert.deepEqual(changes[0], { type: 'resources' });
    const { uri } = (await client.listResources()).find(({ name }) => name === 'new.gz');
    const { contents } = await client.readResource(uri);
    assert.equal(String(gunzipSync(Buffer.from(contents[0].blob, 'base64'))), 'squeezed');
  });

  test('settles a pending call when it is closed', async (t) => {
    const client = await connect(t);
    const pending = client.callTool(SLOW, { duration: 2, steps: 40 }, { onProgress: () => client.close() });
    await assert.rejects(pending, { code: 'closed' });
    await assert.rejects(client.listTools(), { code: 'closed' });
  });
}

const stdio = () =>
  new StdioClientTransport({ command: process.execPath, args: [everythingScript, 'stdio'], stderr: 'ignore' });

for (const { name, McpClient } of builds) {
  const modes = { streamableHttp: 'http', sse: 'sse', ...(name !== 'native' && { stdio: 'custom' }) };
  for (const [mode, transport] of Object.entries(modes)) {
    // Tests mostly wait for the server's timers, so they overlap; but over stdio, each starts a process.
    describe(`${name}: server-everything over ${mode}`, { concurrency: mode === 'stdio' ? 3 : true }, () => {
      let server, client;
      const target = () => (server ? { url: server.url } : { transport: stdio() });
      const connect = (t, options) => connectFor(t, McpClient, { ...target(), ...options });
      before(async () => {
        if (mode !== 'stdio') server = await serveEverything(mode);
        client = await McpClient.connect(target());
      });
      after(async () => {
        await client?.close();
        await server?.close();
      });

      test('finds the transport and the revision by itself', () => {
        assert.deepEqual([client.transport, client.protocolVersion], [transport, '2025-11-25']);
        assert.equal(client.serverInfo.name, 'mcp-servers/everything');
        assert.equal(client.capabilities.resources.subscribe, true);
        assert.match(client.instructions, /Everything/);
      });

      for (const protocolVersion of OLDER_REVISIONS) {
        test(`speaks ${protocolVersion} when pinned to it`, async (t) => {
          const pinned = await connect(t, { protocolVersion });
          assert.equal(pinned.protocolVersion, protocolVersion);
          assert.equal(textOf(await pinned.callTool('echo', { message: 'pinned' })), 'Echo: pinned');
        });
      }

      test('says that no revision is shared when pinned to 2026-07-28', async (t) => {
        await assert.rejects(connect(t, { protocolVersion: '2026-07-28' }), { code: 'protocol' });
      });

      readsAndCalls(() => client);
      answersQuestions(connect);
      listens(connect);
    });
  }
}
