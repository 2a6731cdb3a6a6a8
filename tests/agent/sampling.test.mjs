import assert from 'node:assert/strict';
import { test } from 'node:test';
import { McpClient } from 'mcp-wasm-client';
import { said } from '../support/scripted.mjs';
import { serveEverything } from '../support/servers.mjs';
import { APIS, connect, playing } from './support.mjs';

/** What `model` answers a server that asks for a sample with `params`. */
async function sample(t, model, params, options) {
  const asking = { resultType: 'input_required', inputRequests: { ask: { method: 'sampling/createMessage', params } } };
  const { client, server } = await connect(
    t,
    { 'tools/call': (turn) => turn.reply(turn.number === 1 ? asking : said('done')) },
    { onSample: model, ...options },
  );
  await client.callTool('write');
  return server.seen('tools/call')[1].params.inputResponses.ask;
}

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
    const { model, requests } = playing(api, [{ calls: [['weather', '{"city":"Lima"}']] }]);
    const { content, stopReason } = await sample(t, model, params);
    assert.deepEqual(
      [stopReason, content],
      ['toolUse', [{ type: 'tool_use', id: content[0].id, name: 'weather', input: { city: 'Lima' } }]],
    );
    assert.match(requests[0].text, /:64[,}].*"(any|required|ANY)".*Oslo.*Oslo.*Snow/);
  });
}

const COUNTING = {
  messages: [{ role: 'user', content: { type: 'text', text: 'Count.' } }],
  maxTokens: 64,
  temperature: 0.25,
  stopSequences: ['four', '', 'three'],
};

for (const api of APIS) {
  test(`${api}: sampling keeps to the server's temperature and stop sequences`, async (t) => {
    const { model, requests } = playing(api, [{ text: 'one two three four' }], { maxTokens: 100 });
    const { content, stopReason } = await sample(t, model, COUNTING);
    const fields = requests[0].body.generationConfig ?? requests[0].body;
    const stops = fields[{ anthropic: 'stop_sequences', gemini: 'stopSequences' }[api] ?? 'stop'];
    assert.deepEqual([fields.temperature, stops], [0.25, api === 'responses' ? undefined : ['four', 'three']]);
    assert.match(requests[0].text, /tokens":64[,}]/i);
    assert.deepEqual([content.text, stopReason], ['one two ', 'stopSequence']);
  });
}

test('of stop sequences that overlap, the one that starts first cuts the reply', async (t) => {
  const { model } = playing('responses', [{ text: 'één two three' }]);
  const { content } = await sample(t, model, { ...COUNTING, stopSequences: ['o three', 'two'] });
  assert.equal(content.text, 'één ');
});

test('a model that refuses a temperature is asked again without it, once', async (t) => {
  const refusal = () => Response.json({ error: { message: "Unsupported parameter: 'temperature'." } }, { status: 400 });
  const [{ model, requests }, warnings] = [playing('chat', [refusal, { text: 'one two three' }]), []];
  const { content } = await sample(t, model, COUNTING, { onWarning: (warning) => warnings.push(warning) });
  assert.deepEqual(
    [content.text, requests[1].body.temperature, requests[1].body.stop],
    ['one two ', undefined, undefined],
  );
  assert.match(warnings.join(), /Unsupported parameter.*without the server's temperature/);

  const stubborn = playing('chat', [refusal, refusal, refusal]);
  await assert.rejects(sample(t, stubborn.model, COUNTING, { onWarning() {} }), /Unsupported parameter/);
  assert.equal(stubborn.requests.length, 2);
});
