// A real, tiny model on llama.cpp, over each API that it speaks.
import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { McpClient, anthropic, openai } from 'mcp-wasm-client';
import { serveDemo } from '../../examples/demo/server.ts';
import { serveModel, withoutShared } from '../support/servers.mjs';

describe('a real model', { skip: withoutShared }, () => {
  let demo, llama, client;
  before(async () => {
    [demo, llama] = await Promise.all([serveDemo(), serveModel()]);
    client = await McpClient.connect(demo.url);
  });
  after(() => client.close().then(() => Promise.all([demo.close(), llama.close()])));

  const models = {
    'Chat Completions': openai,
    Responses: (options) => openai({ ...options, api: 'responses' }),
    'Anthropic Messages': anthropic,
  };
  for (const [api, provider] of Object.entries(models)) {
    test(`adds 25 and 75 with a tool, over ${api}`, async () => {
      const model = provider({ model: 'local', baseUrl: llama.baseUrl, maxTokens: 100 });
      const out = await client.run('What is 25 + 75? Use the tool.', { model, tools: ['add'], maxSteps: 4 });
      const [{ call, result }] = out.toolResults;
      assert.deepEqual([call.name, call.arguments, result.content[0].text], ['add', { a: 25, b: 75 }, '100']);
      assert.match(out.text, /100/);
      assert.equal(out.stopReason, 'done');
      assert.ok(out.usage.inputTokens > 0 && out.usage.outputTokens > 0);
    });
  }
});
