import assert from 'node:assert/strict';
import { test } from 'node:test';
import { McpClient } from 'mcp-wasm-client';
import { connector, eventually, textOf, times } from '../support/scripted.mjs';

const instances = [];
WebAssembly.Instance = class extends WebAssembly.Instance {
  constructor(...args) {
    super(...args);
    if (this.exports.attach) instances.push(this);
  }
};

test('B6 a trap rejects what is pending and releases its streams, and the next connect works', async (t) => {
  const { client, server } = await connector(McpClient)(t, { 'tools/call': times(2, (turn) => turn.stream()) });
  const pending = [1, 2].map(() => assert.rejects(client.callTool('write'), { code: 'internal' }));
  await eventually(() => server.seen('tools/call').length === 2);

  // Garbage in its memory makes the module trap on its next use.
  new Uint8Array(instances[0].exports.memory.buffer).fill(0xfe);
  await assert.rejects(client.listTools(), { code: 'internal', message: /Connect again/ });
  await Promise.all(pending);
  await eventually(() => server.turns.every((turn) => !turn.isOpen));

  const [next, other] = await Promise.all([McpClient.connect(server.url), McpClient.connect(server.url)]);
  assert.equal(textOf(await next.callTool('write')), 'done');
  await assert.rejects(client.callTool('write'), { code: 'internal' });
  await Promise.all([next.close(), other.close()]);
  assert.equal(instances.length, 2);
});

test('a trap on the arrival of an answer rejects the call that waits for it', async (t) => {
  let answer;
  const { client } = await connector(McpClient)(t, { 'tools/call': (turn) => (answer = () => turn.stream()) });
  const pending = assert.rejects(client.callTool('write'), { code: 'internal' });
  await eventually(() => answer);
  new Uint8Array(instances.at(-1).exports.memory.buffer).fill(0xfe);
  answer();
  await pending;
});
