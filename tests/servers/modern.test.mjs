// What 2026-07-28 has and the demo lacks, on servers built from the official SDK.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { McpServer, createMcpHandler, inputRequired } from '@modelcontextprotocol/server';
import { InMemoryTaskStore, TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { serveMcp } from '../../examples/demo/server.ts';
import { builds } from '../support/builds.mjs';
import { connectFor, modelReply, namesOf, tap, textOf, until } from './support.mjs';

const say = (value) => ({ content: [{ type: 'text', text: JSON.stringify(value) }] });
const said = (result) => JSON.parse(textOf(result));
const tool = (handler) => (server) => server.registerTool('tool', {}, handler);
const form = inputRequired.elicit({
  message: 'Which colour?',
  requestedSchema: { type: 'object', properties: { colour: { type: 'string', default: 'green' } } },
});
const accept = () => ({ action: 'accept', content: {} });
const acceptedForm = { action: 'accept', content: { colour: 'green' } };

/** Answers requests by method, with the SDK's lower level. */
const handlers = (byMethod) => (mcp) => {
  mcp.server.registerCapabilities({ tools: {}, resources: {}, prompts: {} });
  for (const [method, handler] of Object.entries(byMethod)) mcp.server.setRequestHandler(method, handler);
};

for (const { name, McpClient } of builds) {
  async function start(t, equip, { serverOptions, handlerOptions, ...options } = {}) {
    const handler = createMcpHandler(() => {
      const server = new McpServer({ name: 'modern', version: '1' }, serverOptions);
      equip(server);
      return server;
    }, handlerOptions);
    const server = await serveMcp(handler);
    const wire = await tap(t, server.url);
    const client = await connectFor(t, McpClient, { url: wire.url, ...options });
    t.after(server.close);
    return { client, notify: handler.notify, ...wire };
  }

  describe(`${name}: a 2026-07-28 server`, () => {
    for (const responseMode of ['json', 'sse']) {
      test(`sends every type of content as ${responseMode}`, async (t) => {
        const content = [
          { type: 'text', text: 'é🎲'.repeat(100_000), annotations: { audience: ['user'] }, _meta: { own: 1 } },
          { type: 'image', data: 'AAAA', mimeType: 'image/png' },
          { type: 'audio', data: 'BBBB', mimeType: 'audio/wav' },
          { type: 'resource_link', uri: 'file:///a', name: 'a' },
          { type: 'resource', resource: { uri: 'file:///b', blob: 'CCCC' } },
        ];
        const equip = tool(() => ({ content }));
        const { client } = await start(t, equip, { handlerOptions: { responseMode } });
        assert.deepEqual((await client.callTool('tool')).content, content);
      });
    }

    test('that rejects the older era says so to a client pinned to it', async (t) => {
      const { url } = await start(t, tool(say), { handlerOptions: { legacy: 'reject' } });
      await assert.rejects(McpClient.connect({ url, protocolVersion: '2025-06-18' }), { code: 'protocol' });
    });

    test('has the pages of each list joined', async (t) => {
      const paged = (member, entry) => (request) => {
        const page = Number(request.params?.cursor ?? 0);
        const entries = ['a', 'b'].map((letter) => ({ name: letter + page, ...entry(letter + page) }));
        return { [member]: entries, ...(page < 2 && { nextCursor: String(page + 1) }) };
      };
      const equip = handlers({
        'tools/list': paged('tools', () => ({ inputSchema: { type: 'object' } })),
        'prompts/list': paged('prompts', () => ({})),
        'resources/list': paged('resources', (id) => ({ uri: `x://${id}` })),
        'resources/templates/list': paged('resourceTemplates', (id) => ({ uriTemplate: `x://${id}/{y}` })),
      });
      const { client } = await start(t, equip);
      for (const list of ['listTools', 'listPrompts', 'listResources', 'listResourceTemplates']) {
        assert.deepEqual(namesOf(await client[list]()), ['a0', 'b0', 'a1', 'b1', 'a2', 'b2']);
      }
    });

    test('has its output checked against its schema', async (t) => {
      const outputSchema = { type: 'object', properties: { count: { type: 'integer' } } };
      const equip = handlers({
        'tools/list': () => ({ tools: [{ name: 'tool', inputSchema: { type: 'object' }, outputSchema }] }),
        'tools/call': ({ params }) => ({ content: [], structuredContent: params.arguments }),
      });
      const { client } = await start(t, equip);
      await client.listTools();
      assert.deepEqual((await client.callTool('tool', { count: 1 })).structuredContent, { count: 1 });
      const error = await client.callTool('tool', { count: 'one' }).catch((thrown) => thrown);
      assert.deepEqual([error.code, error.result.structuredContent], ['invalid_output', { count: 'one' }]);
    });

    test('is not asked again within ttlMs, unless it tells of a change', async (t) => {
      let reads = 0;
      const equip = (server) => {
        server.registerTool('tool', {}, say);
        server.registerResource('n', 'x://n', {}, () => ({ contents: [{ uri: 'x://n', text: `${++reads}` }] }));
      };
      const cacheHints = { 'tools/list': { ttlMs: 600_000 }, 'resources/read': { ttlMs: 600_000 } };
      const serverOptions = { cacheHints, capabilities: { resources: { subscribe: true } } };
      const { client, notify, sent } = await start(t, equip, { serverOptions });
      const changes = [];
      await client.subscribe({ tools: true, uris: ['x://n'] }, (change) => changes.push(change));
      const look = async () => {
        await client.listTools();
        return [sent('tools/list').length, (await client.readResource('x://n')).contents[0].text];
      };
      assert.deepEqual(await look(), [1, '1']);
      assert.deepEqual(await look(), [1, '1']);
      notify.toolsChanged();
      notify.resourceUpdated('x://n');
      await until(() => changes.length === 2);
      assert.deepEqual(await look(), [2, '2']);
    });

    test('is asked again once ttlMs is over, and each time when it gives none', async (t) => {
      const equip = handlers({ 'tools/list': () => ({ tools: [] }), 'prompts/list': () => ({ prompts: [] }) });
      const { client, sent } = await start(t, equip, {
        serverOptions: { cacheHints: { 'tools/list': { ttlMs: 50 } } },
      });
      await until(async () => (await client.listTools(), sent('tools/list').length === 2));
      await client.listPrompts();
      await client.listPrompts();
      assert.equal(sent('prompts/list').length, 2);
    });

    test('gets a sample, the roots and a visit to a URL in one input round, with its state', async (t) => {
      const messages = [{ role: 'user', content: { type: 'text', text: 'Hi' } }];
      const inputRequests = {
        sample: inputRequired.createMessage({ messages, maxTokens: 5 }),
        roots: inputRequired.listRoots(),
        visit: inputRequired.elicitUrl({ message: 'Pay', url: 'https://example.com/pay' }),
      };
      const equip = tool(({ mcpReq }) =>
        mcpReq.inputResponses
          ? say({ ...mcpReq.inputResponses, state: mcpReq.requestState() })
          : inputRequired({ inputRequests, requestState: 'opaque' }),
      );
      const roots = [{ uri: 'file:///project', name: 'project' }];
      const { client } = await start(t, equip, {
        roots,
        onSample: (request) => modelReply(`${request.messages[0].content.text} there`),
        onElicit: ({ mode, url }) => ({ action: mode === 'url' && url.endsWith('/pay') ? 'accept' : 'cancel' }),
      });
      assert.deepEqual(said(await client.callTool('tool')), {
        sample: modelReply('Hi there'),
        roots: { roots },
        visit: { action: 'accept' },
        state: 'opaque',
      });
    });

    test('may ask for input for a prompt or a resource, and the answer may outlast the timeout', async (t) => {
      const asking =
        (finish) =>
        (_, { mcpReq }) =>
          mcpReq.inputResponses
            ? finish(mcpReq.inputResponses.form.content.colour)
            : inputRequired({ inputRequests: { form } });
      const equip = handlers({
        'prompts/get': asking((description) => ({ description, messages: [] })),
        'resources/read': asking((text) => ({ contents: [{ uri: 'x://n', text }] })),
      });
      const { client } = await start(t, equip, { onElicit: () => sleep(1200).then(accept) });
      const options = { timeoutMs: 1000 };
      const [prompt, read] = await Promise.all([
        client.getPrompt('p', {}, options),
        client.readResource('x://n', options),
      ]);
      assert.deepEqual([prompt.description, read.contents[0].text], ['green', 'green']);
    });

    test('logs from the level that was asked for', async (t) => {
      const equip = tool(async ({ mcpReq }) => {
        for (const level of ['debug', 'info', 'warning', 'error']) await mcpReq.log(level, { at: level });
        return say('logged');
      });
      const log = [];
      const serverOptions = { capabilities: { logging: {} } };
      const { client } = await start(t, equip, {
        serverOptions,
        logLevel: 'warning',
        onLog: (it) => log.push(it.data),
      });
      await client.callTool('tool');
      assert.deepEqual(log, [{ at: 'warning' }, { at: 'error' }]);
    });

    for (const ending of ['abort', 'close']) {
      test(`sees a call cancelled on ${ending}`, async (t) => {
        let signal;
        const equip = tool(({ mcpReq }) => once((signal = mcpReq.signal), 'abort').then(() => say('late')));
        const [{ client }, stop] = [await start(t, equip), new AbortController()];
        const call = client.callTool('tool', {}, { signal: stop.signal });
        const settled = assert.rejects(call, ending === 'abort' ? { name: 'AbortError' } : { code: 'closed' });
        await until(() => signal);
        await (ending === 'abort' ? stop.abort() : client.close());
        await settled;
        await until(() => signal.aborted);
      });
    }
  });

  describe(`${name}: a task of the official Tasks extension`, () => {
    function startTask(t, work, options) {
      const store = new InMemoryTaskStore();
      const tasks = new TasksExtension(store, { defaultPollIntervalMs: 20 });
      t.after(() => store.close());
      const equip = tool(async (context) => {
        const created = await tasks.create(context);
        void work(store.handle(created.taskId));
        return created;
      });
      return start(t, equip, { serverOptions: { extensions: [tasks] }, ...options });
    }

    test('is followed through its status and its question to its result', async (t) => {
      const statuses = [];
      const work = async (task) => {
        await task.status('Mixing');
        await until(() => statuses.length);
        await task.complete(say(await task.requireInput({ form })));
      };
      const { client, sent } = await startTask(t, work, { onElicit: accept });
      const result = await client.callTool('tool', {}, { onProgress: ({ message }) => statuses.push(message) });
      assert.deepEqual([said(result), statuses], [{ form: acceptedForm }, ['Mixing']]);
      assert.deepEqual([sent('tools/call').length, sent('tasks/update').length], [1, 1]);
    });

    test('that fails rejects with its error', async (t) => {
      const { client } = await startTask(t, (task) =>
        task.fail({ code: -32050, message: 'No paint', data: { cans: 0 } }),
      );
      await assert.rejects(client.callTool('tool'), { code: 'server', rpcCode: -32050, data: { cans: 0 } });
    });

    test('is cancelled when its call is aborted', async (t) => {
      let signal;
      const { client } = await startTask(t, (task) => ((signal = task.signal), task.status('Started')));
      const stop = new AbortController();
      const call = client.callTool('tool', {}, { signal: stop.signal, onProgress: () => stop.abort() });
      await assert.rejects(call, { name: 'AbortError' });
      await until(() => signal.aborted);
    });
  });
}
