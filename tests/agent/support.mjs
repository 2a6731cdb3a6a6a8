// Models that play a script, in each API's own stream format.
import { McpClient, anthropic, gemini, openai } from 'mcp-wasm-client';
import { connector } from '../support/scripted.mjs';

export const connect = connector(McpClient);
export const KEY = 'sk-test-0123456789';
export const PIXELS = Buffer.from(Array.from({ length: 300 }, (_, index) => (index * 37) % 251)).toString('base64');
export const image = { type: 'image', data: PIXELS, mimeType: 'image/png' };

export const providers = {
  anthropic,
  responses: openai,
  chat: (options) => openai({ ...options, api: 'chat' }),
  gemini,
};
export const APIS = Object.keys(providers);

export const sse = (...events) =>
  events.map((event) => `data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`).join('');
export const delta = (fields, finish_reason) => ({ choices: [{ index: 0, delta: fields, finish_reason }] });
const halves = (text) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];

/** Each writes a turn of `{ thought, text, calls: [[name, argumentText]], end }`, which costs 10 + 5 tokens, 4 cached. */
export const streams = {
  anthropic({ thought, text, calls = [], end }) {
    const pieces = (type, key, whole) => halves(whole).map((half) => ({ type, [key]: half }));
    const blocks = [
      thought && [
        { type: 'thinking', thinking: '' },
        ...pieces('thinking_delta', 'thinking', thought),
        { type: 'signature_delta', signature: 'SIGNED' },
      ],
      text && [{ type: 'text', text: '' }, ...pieces('text_delta', 'text', text)],
      ...calls.map(([name, args], index) => [
        { type: 'tool_use', id: `id${index}`, name, input: {} },
        ...pieces('input_json_delta', 'partial_json', args),
      ]),
    ].filter(Boolean);
    const stop_reason = { length: 'max_tokens' }[end] ?? end ?? (calls.length ? 'tool_use' : 'end_turn');
    return sse(
      { type: 'message_start', message: { usage: { input_tokens: 6, cache_read_input_tokens: 4, output_tokens: 1 } } },
      ...blocks.flatMap(([content_block, ...deltas], index) => [
        { type: 'content_block_start', index, content_block },
        ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ]),
      { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: 5 } },
      { type: 'message_stop' },
    );
  },
  responses({ thought, text, calls = [], end }) {
    const part =
      end === 'refusal' ? { type: 'refusal', refusal: text } : { type: 'output_text', text, annotations: [] };
    const items = [
      thought && { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'SIGNED' },
      text && { type: 'message', id: 'msg_1', role: 'assistant', status: 'completed', content: [part] },
      ...calls.map(([name, args], index) => ({
        type: 'function_call',
        id: `fc_${index}`,
        call_id: `id${index}`,
        name,
        arguments: args,
      })),
    ].filter(Boolean);
    const usage = { input_tokens: 10, output_tokens: 5, input_tokens_details: { cached_tokens: 4 } };
    return sse(
      { type: 'response.created', response: { error: null } },
      { type: 'response.reasoning_summary_text.delta', delta: thought },
      ...halves(text ?? '').map((delta) => ({ type: 'response.output_text.delta', delta })),
      ...items.map((item) => ({ type: 'response.output_item.done', item })),
      { type: end === 'length' ? 'response.incomplete' : 'response.completed', response: { usage } },
    );
  },
  chat({ thought, text, calls = [], end }) {
    return sse(
      delta(
        thought
          ? { reasoning: thought, reasoning_details: [{ type: 'reasoning.text', text: thought, signature: 'SIGNED' }] }
          : {},
      ),
      ...halves(text ?? '').map((half) => delta({ [end === 'refusal' ? 'refusal' : 'content']: half })),
      ...calls.flatMap(([name, args], index) => [
        delta({ tool_calls: [{ index, id: `id${index}`, type: 'function', function: { name, arguments: '' } }] }),
        ...halves(args).map((half) => delta({ tool_calls: [{ index, function: { arguments: half } }] })),
      ]),
      delta({}, end === 'length' ? end : calls.length ? 'tool_calls' : 'stop'),
      { choices: [], usage: { prompt_tokens: 10, completion_tokens: 5, prompt_tokens_details: { cached_tokens: 4 } } },
      '[DONE]',
    );
  },
  gemini({ thought, text, calls = [], end }) {
    const chunk = (part) => `{"candidates":[{"content":{"role":"model","parts":[${part}]}}]}`;
    const signed = (index) => (thought && !index ? ',"thoughtSignature":"SIGNED"' : '');
    const usageMetadata = {
      promptTokenCount: 10,
      candidatesTokenCount: 3,
      thoughtsTokenCount: 2,
      cachedContentTokenCount: 4,
    };
    return sse(
      ...[{ text: thought ?? '', thought: true }, ...halves(text ?? '').map((text) => ({ text }))].map((part) =>
        chunk(JSON.stringify(part)),
      ),
      ...calls.map(([name, args], index) =>
        chunk(`{"functionCall":{"name":"${name}"${args && `,"args":${args}`}}${signed(index)}}`),
      ),
      { candidates: [{ finishReason: { length: 'MAX_TOKENS', refusal: 'SAFETY' }[end] ?? 'STOP' }], usageMetadata },
    );
  },
};

/** An event stream whose body comes in pieces of `size` bytes. */
export function streamed(text, size = Infinity) {
  let rest = Buffer.from(text);
  const pull = (controller) => {
    if (!rest.length) return controller.close();
    controller.enqueue(rest.subarray(0, size));
    rest = rest.subarray(Math.min(size, rest.length));
  };
  return new Response(new ReadableStream({ pull }), { headers: { 'content-type': 'text/event-stream' } });
}

/** A provider whose `fetch` plays `turns`: each a turn to write, a stream's text, or a function that gives a response. */
export function playing(api, turns, options) {
  const requests = [];
  const fetch = async (url, init) => {
    const turn = turns[requests.length] ?? { text: 'Done.' };
    requests.push({ url, ...init, text: init.body, body: JSON.parse(init.body) });
    return typeof turn === 'function' ? turn(init) : streamed(typeof turn === 'string' ? turn : streams[api](turn));
  };
  return { model: providers[api]({ model: 'test-model', apiKey: KEY, fetch, ...options }), requests, fetch };
}

/** A model function that makes each turn's calls, given as `[name, arguments]`, and then says "Done.". */
export function calling(...turns) {
  const model = (request) => {
    const calls = turns[model.requests.push(request) - 1];
    return calls ? { toolCalls: calls.map(([name, args]) => ({ name, arguments: args })) } : 'Done.';
  };
  return Object.assign(model, { requests: [] });
}

export const toolMessages = (out) => out.messages.filter(({ role }) => role === 'tool');
export const toolTexts = (out) => toolMessages(out).map(({ content }) => content.map(({ text }) => text).join('|'));
export const called = (server) => server.seen('tools/call').map(({ params }) => params.name);
