import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openai } from 'mcp-wasm-client';
import { serveDemo } from '../../examples/demo/server.ts';
import { scripted, textOf } from '../support/scripted.mjs';
import { serveEverything, serveModel, withoutShared } from '../support/servers.mjs';
import { hung, openHub } from './support.mjs';

async function serving(t, starting) {
  const server = await starting;
  t.after(server.close);
  return server;
}

test('L1, L10: one prompt runs over three eras and a shared tool name, while a fourth server hangs', async (t) => {
  const starting = [serveDemo(), serveEverything('streamableHttp'), serveEverything('sse')];
  const [modern, session, legacy] = await Promise.all(starting.map((server) => serving(t, server)));
  const patiently = { connectTimeoutMs: 60_000 };
  const stuck = await scripted(t, hung);
  const hub = await openHub(
    t,
    {
      // It has the default deadline to connect, and a timeout that no test could wait out.
      stuck: { url: stuck.url, timeoutMs: 86_400_000 },
      modern: { url: modern.url, ...patiently },
      session: { url: session.url, ...patiently },
      legacy: { url: legacy.url, protocolVersion: '2024-11-05', ...patiently },
    },
    { connectTimeoutMs: undefined },
  );
  const toolCalls = [
    { name: 'modern__add', arguments: { a: 25, b: 75 } },
    { name: 'session__echo', arguments: { message: 'one' } },
    { name: 'legacy__echo', arguments: { message: 'two' } },
    { name: 'session__get-env', arguments: {} },
    { name: 'legacy__get-env', arguments: {} },
  ];
  const model = ({ messages }) => (messages.length === 1 ? { toolCalls } : messages.slice(2, 5).map(textOf).join(', '));
  const { text, stopReason, toolResults } = await hub.run('Use them all.', { model });

  assert.deepEqual([stopReason, text], ['done', '100, Echo: one, Echo: two']);
  const portOf = (name) => JSON.parse(textOf(toolResults.find(({ call }) => call.name === name).result)).PORT;
  assert.deepEqual([portOf('session__get-env'), portOf('legacy__get-env')], [`${session.port}`, `${legacy.port}`]);
  assert.deepEqual(
    hub.servers.map(({ status, protocolVersion, transport }) => [status, protocolVersion, transport]),
    [
      ['connecting', undefined, undefined],
      ['ready', '2026-07-28', 'http'],
      ['ready', '2025-11-25', 'http'],
      ['ready', '2024-11-05', 'sse'],
    ],
  );
  assert.ok(stuck.turns.at(-1).isOpen);
});

test('a run streams, pauses for approval, and resumes on another hub', async (t) => {
  const { url } = await serving(t, serveDemo());
  const toolCalls = [{ name: 'docs__delete_document', arguments: { name: 'haiku' } }];
  const model = ({ messages }) => (messages.length === 1 ? { toolCalls } : textOf(messages.at(-1)));
  const events = await Array.fromAsync((await openHub(t, { docs: url })).stream('Delete it.', { model }));
  const { stopReason, messages } = events.at(-1).result;
  assert.equal(stopReason, 'needs_approval');
  const resumed = await (await openHub(t, { docs: url })).run(messages, { model, approve: () => true });
  assert.equal(resumed.text, 'Deleted haiku.');
});

test('the real model calls a qualified tool', { skip: withoutShared }, async (t) => {
  const [{ url }, { baseUrl }] = [await serving(t, serveDemo()), await serving(t, serveModel())];
  const hub = await openHub(t, { maths: url });
  const model = openai({ model: 'local', baseUrl, maxTokens: 80 });
  const { toolResults } = await hub.run('What is 25 + 75? Use the tool.', {
    model,
    tools: ['maths__add'],
    maxSteps: 1,
  });
  assert.equal(textOf(toolResults[0].result), '100');
});
