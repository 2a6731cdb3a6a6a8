// The servers here are the benchmark's canned ones, which keep nothing, so all growth is the client's.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { McpClient } from 'mcp-wasm-client';
import { inMemory } from '../../benches/work/server.ts';
import { eventually, scripted } from '../support/scripted.mjs';
import { assertFlat, memoryInUse, wasmBytes } from './memory.mjs';

const MB = 1e6;
/** The heap moves a little as code is compiled. This is 4 bytes a call, or 40 a connection: less than any leak. */
const SLACK = { heap: 400_000 };
const QUERIES = ['', 'events', 'modern', 'modern&events'];

const connect = (query, options) =>
  McpClient.connect({ url: `https://example.com/mcp?${query}`, fetch: inMemory, ...options });

async function repeat(times, work) {
  for (let index = 0; index < times; index++) await work(index);
}

async function assertNoGrowth(t, times, work) {
  await repeat(times / 5, work);
  // What the start leaves behind goes late, and would hide as much growth. So the end is held against the low point.
  let least = await memoryInUse();
  for (let part = 0; part < 5; part++) {
    const { heap } = await memoryInUse();
    least = { ...least, heap: Math.min(heap, least.heap) };
    await repeat(times / 5, work);
  }
  t.diagnostic(await assertFlat(least, SLACK));
}

test('memory does not grow over 100,000 calls', async (t) => {
  const clients = await Promise.all(QUERIES.map((query) => connect(query)));
  const { signal } = new AbortController();
  await assertNoGrowth(t, 100_000, async (a) => {
    const options = a % 3 ? undefined : { signal, onProgress() {} };
    const { content } = await clients[a % clients.length].callTool('add', { a, b: 1 }, options);
    assert.equal(content[0].text, String(a + 1));
  });
  await Promise.all(clients.map((client) => client.close()));
});

test('memory does not grow over 10,000 calls that are aborted or fail', async (t) => {
  await using client = await connect('events');
  await assertNoGrowth(t, 10_000, async (index) => {
    if (index % 2) return assert.rejects(client.request('absent'), { code: 'server' });
    const stop = new AbortController();
    const options = { signal: stop.signal, onProgress: () => stop.abort() };
    // The answer follows the progress at once, so it may win.
    await client.callTool('progress', { size: 2 }, options).catch((error) => assert.equal(error.name, 'AbortError'));
  });
});

test('memory does not grow over 10,000 connects and closes', async (t) => {
  await assertNoGrowth(t, 10_000, async (index) => {
    await using client = await connect(QUERIES[index % QUERIES.length], { onLog() {}, roots: [] });
    assert.equal((await client.listTools()).length, 1);
  });
});

for (const [framing, query] of Object.entries({ JSON: '', SSE: 'events' })) {
  test(`wasm memory stays under 8 MB after 30 MB results as ${framing}`, async (t) => {
    await using client = await connect(query);
    assert.equal((await client.callTool('image', { size: 30 * MB })).content[0].data.length, 30 * MB);
    assert.equal((await client.callTool('records', { size: 340_000 })).structuredContent.records.length, 340_000);
    t.diagnostic(`${wasmBytes()} bytes`);
    assert.ok(wasmBytes() < 8 * MB, `It is ${wasmBytes()} bytes.`);
  });
}

test('wasm memory stays under 8 MB after 30 MB of arguments', async () => {
  await using client = await connect('modern');
  assert.equal((await client.callTool('count', { records: 'x'.repeat(30 * MB) })).content[0].text, String(30 * MB));
  assert.ok(wasmBytes() < 8 * MB, `It is ${wasmBytes()} bytes.`);
});

test('a client that is dropped unclosed lets go of its stream', async (t) => {
  const server = await scripted(t, { era: 'session', GET: (turn) => turn.stream() });
  await McpClient.connect({ url: server.url, onLog() {} }).then(() => {});
  assert.ok(server.seen('GET')[0].isOpen);
  await eventually(async () => (await memoryInUse()) && !server.seen('GET')[0].isOpen);
});
