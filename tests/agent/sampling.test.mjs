import assert from 'node:assert/strict';
import { test } from 'node:test';
import { McpClient } from 'mcp-wasm-client';
import { said } from '../support/scripted.mjs';
import { serveEverything } from '../support/servers.mjs';
import { APIS, connect, playing } from './support.mjs';

test("a provider answers the official server's sampling, within the server's limit", async (t) => {
  const server = await serveEverything('streamableHttp');
  const { model, requests } = playing('anthropic', [{ text: 'A sampled line' }], { max_tokens: 4000 });
  const client = await McpClient.connect({ url: server.url, onSample: model });
  t.after(() => client.close().then(server.close));
  const result = await client.callTool('trigger-sampling-request', { prompt: 'Say a line', maxTokens: 50 });
  assert.match(result.content[0].text, /A sampled line/);
  assert.match(result.content[0].text, /test-model/);
  assert.match(requests[0].body.messages[0].content[0].text, /Say a line/);
  assert.deepEqual([requests[0].body.max_tokens, typeof requests[0].body.system], [50, 'string']);
});

for (const api of APIS) {
  test(`${api}: sampling with tools carries calls and results both ways`, async (t) => {
    const params = {
      maxTokens: 64,
      toolChoice: { mode: 'required' },
      tools: [{ name: 'weather', inputSchema: { type: 'object' } }],
      messages: [
        { role: 'user', content: { type: 'text', text: 'Oslo and Lima?' } },
        { role: 'assistant', content: [{ type: 'tool_use', id: 'first', name: 'weather', input: { city: 'Oslo' } }] },
        { role: 'user', content: [{ type: 'tool_result', toolUseId: 'first', ...said('Snow') }] },
      ],
    };
    const asking = {
      resultType: 'input_required',
      inputRequests: { ask: { method: 'sampling/createMessage', params } },
    };
    const { model, requests } = playing(api, [{ calls: [['weather', '{"city":"Lima"}']] }]);
    const { client, server } = await connect(
      t,
      { 'tools/call': (turn) => turn.reply(turn.number === 1 ? asking : said('done')) },
      { onSample: model },
    );
    await client.callTool('write');
    const { content, stopReason } = server.seen('tools/call')[1].params.inputResponses.ask;
    assert.deepEqual(
      [stopReason, content],
      ['toolUse', [{ type: 'tool_use', id: content[0].id, name: 'weather', input: { city: 'Lima' } }]],
    );
    assert.match(requests[0].text, /:64[,}].*"(any|required|ANY)".*Oslo.*Oslo.*Snow/);
  });
}
