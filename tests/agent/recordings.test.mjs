// Streams that were recorded from the hosted providers.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { describe, test } from 'node:test';
import { shared, withoutShared } from '../support/servers.mjs';
import { connect, playing, sse, streamed } from './support.mjs';

const FOLDERS = { anthropic: 'anthropic', 'openai-responses': 'responses', 'openai-chat': 'chat', gemini: 'gemini' };
const labels = [
  ['lookup_harbor_label', {}],
  ['lookup_orchard_label', {}],
];
const weather = [['weather', { location: 'San Francisco' }]];
const sums = [
  [12, 7, 'add'],
  [19, 3, 'multiply'],
  [57, 10, 'multiply'],
].map(([a, b, op]) => ['calculator', { a, b, op }]);
const EXPECTED = {
  'anthropic/parallel.sse': { calls: labels, text: /^I'll call both .* now!$/, usage: [700, 70] },
  'anthropic/redacted-thinking.sse': { text: /^I notice that/, stop: 'done', usage: [92, 189] },
  'anthropic/refusal.jsonl': { stop: 'refusal', usage: [18, 5] },
  'anthropic/thinking-tool.sse': {
    calls: [['get_weather', { city: 'Tokyo, Japan' }]],
    text: /^Sure! .* away!$/,
    usage: [671, 113],
  },
  'anthropic/tool-call.sse': {
    calls: [['get_weather', { location: 'Paris' }]],
    text: /^I'll check .* you.$/,
    usage: [377, 65],
  },
  'anthropic/tool-no-args.jsonl': { calls: [['updateIssueList', {}]], text: /^I'll update/, usage: [565, 48] },
  'anthropic/truncated-mid-call.sse': { text: /^I'll create/, stop: 'length', usage: [450, 124] },
  'gemini/error-429.json': { error: /429: You exceeded/, retryAfterMs: 34_400 },
  'gemini/max-tokens.sse': { text: /^Thomas, .* smell of$/, stop: 'length', usage: [15, 24] },
  'gemini/parallel.sse': { calls: labels, usage: [170, 26] },
  'gemini/thinking-tool.sse': { calls: labels.slice(0, 1), usage: [120, 356] },
  'gemini/tool-call-signature-turn2.sse': { text: /^The capital .* City.$/, stop: 'done', usage: [257, 8] },
  'gemini/tool-call-signature.sse': { calls: [['get_country', {}]], usage: [29, 212] },
  'openai-chat/alibaba-empty-id.jsonl': { calls: weather, usage: [295, 22] },
  'openai-chat/index-starts-at-1.sse': {
    calls: [['read_file', { path: 'a.txt' }]],
    text: /^Reading it.$/,
    usage: [0, 0],
  },
  'openai-chat/mistral-no-index.jsonl': { calls: weather, usage: [124, 22] },
  'openai-chat/ollama-tool-call.sse': {
    calls: [['weather', { latitude: '52.5200', longitude: '13.4050' }]],
    usage: [169, 55],
  },
  'openai-chat/openrouter-midstream-error.sse': { error: /Token limit reached/ },
  'openai-chat/openrouter-reasoning-tool.sse': {
    calls: [['reasoning_weather', { city: 'Berlin' }]],
    usage: [626, 106],
  },
  'openai-chat/parallel.sse': {
    calls: [
      ['GetWeatherArgs', { city: 'Edinburgh', country: 'GB', units: 'c' }],
      ['get_stock_price', { ticker: 'AAPL', exchange: 'NASDAQ' }],
    ],
    usage: [149, 60],
  },
  'openai-chat/refusal.sse': { text: /^I'm sorry/, stop: 'refusal', usage: [79, 11] },
  'openai-chat/truncated-mid-call.sse': { stop: 'length', usage: [101, 16] },
  'openai-responses/encrypted-reasoning-4-turns.jsonl': {
    calls: sums,
    text: /\*\*570\*\*.$/,
    stop: 'done',
    usage: [914, 92],
  },
  'openai-responses/midstream-error.jsonl': { error: /exceeded your current quota/ },
  'openai-responses/parallel.sse': { calls: labels, usage: [160, 49] },
  'openai-responses/truncated-mid-call.sse': { stop: 'length', usage: [83, 16] },
};

/** The bodies of the responses in a recording. */
function bodies(file) {
  const text = readFileSync(shared(`provider-streams/${file}`), 'utf8');
  if (!file.endsWith('.jsonl')) return [text];
  const responses = text.split(/^(?=\{"type":"response\.created")/m);
  return responses.map((lines) =>
    sse(...lines.split('\n').filter(Boolean), ...(file.includes('chat/') ? ['[DONE]'] : [])),
  );
}

async function replay(client, file, size) {
  const respond = (body) =>
    file.endsWith('.json') ? new Response(streamed(body, size).body, { status: 429 }) : streamed(body, size);
  const turns = bodies(file).map((body) => () => respond(body));
  const { model, requests } = playing(FOLDERS[file.split('/')[0]], turns, { maxRetries: 0 });
  const out = await client.run('Go.', { model, maxSteps: turns.length }).catch((error) => error);
  const calls = out.messages.flatMap(({ toolCalls = [] }) =>
    toolCalls.map((call) => [call.name, JSON.parse(call.arguments || '{}')]),
  );
  return { out, calls, requests };
}

describe('recorded streams', { skip: withoutShared }, () => {
  test('every recording has an expectation', () => {
    const files = Object.keys(FOLDERS).flatMap((folder) =>
      readdirSync(shared(`provider-streams/${folder}`)).map((name) => `${folder}/${name}`),
    );
    assert.deepEqual(files.sort(), Object.keys(EXPECTED).sort());
  });

  for (const [file, { calls = [], text = /^$/, stop = 'max_steps', error, retryAfterMs, usage }] of Object.entries(
    EXPECTED,
  )) {
    test(`${file} replays alike whole, in pieces and byte by byte`, async (t) => {
      const { client } = await connect(t);
      const whole = await replay(client, file);
      assert.deepEqual(whole.calls, calls);
      if (error) {
        assert.deepEqual([whole.out.code, whole.out.retryAfterMs], ['model', retryAfterMs]);
        assert.match(whole.out.message, error);
      } else {
        assert.match(whole.out.text, text);
        assert.equal(whole.out.stopReason, stop);
        assert.deepEqual([whole.out.usage.inputTokens, whole.out.usage.outputTokens], usage);
      }
      for (const size of [1, 7, 509]) assert.deepEqual((await replay(client, file, size)).out, whole.out);
    });
  }

  const SIGNED = {
    'anthropic/thinking-tool.sse': /"signature":"([^"]+)"/g,
    'anthropic/redacted-thinking.sse': /"data":"([^"]+)"/g,
    'openai-chat/openrouter-reasoning-tool.sse': /"signature":"([^"]+)"/g,
    'openai-responses/encrypted-reasoning-4-turns.jsonl': /output_item\.done.*?"encrypted_content":"([^"]+)"/g,
    'gemini/tool-call-signature.sse': /"thoughtSignature": ?"([^"]+)"/g,
    'gemini/thinking-tool.sse': /"thoughtSignature": ?"([^"]+)"/g,
  };
  for (const [file, pattern] of Object.entries(SIGNED)) {
    test(`L9: what is signed in ${file} goes back unchanged`, async (t) => {
      const { client } = await connect(t);
      const { out } = await replay(client, file);
      const { model, requests } = playing(FOLDERS[file.split('/')[0]], []);
      await client.run(JSON.parse(JSON.stringify(out.messages)), { model });
      const secrets = [...bodies(file).join('').matchAll(pattern)];
      assert.ok(secrets.length);
      for (const [, secret] of secrets) assert.ok(requests[0].text.includes(`"${secret}"`));
    });
  }
});
