// Our tools inside the real `ai` and `@langchain/core` packages.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { createAnthropic } from '@ai-sdk/anthropic';
import { tool } from '@langchain/core/tools';
import { convertToOpenAITool } from '@langchain/core/utils/function_calling';
import { generateText, stepCountIs } from 'ai';
import { McpClient, aiSdkTools, langChainTools } from 'mcp-wasm-client';
import { serveDemo } from '../../examples/demo/server.ts';
import { eventually, toolNamed } from '../support/scripted.mjs';
import { called, connect } from './support.mjs';

let server, client;
before(async () => (client = await McpClient.connect((server = await serveDemo()).url)));
after(() => client.close().then(server.close));

/** Runs `generateText` with the SDK's own Anthropic provider, which makes `calls` and then answers. */
async function generate(tools, calls, options) {
  const requests = [];
  const fetch = async (_, { body }) => {
    const isFirst = requests.push(JSON.parse(body)) === 1;
    const content = isFirst
      ? calls.map(([name, input], index) => ({ type: 'tool_use', id: `id${index}`, name, input }))
      : [{ type: 'text', text: 'Done.' }];
    return Response.json({
      type: 'message',
      content,
      stop_reason: isFirst ? 'tool_use' : 'end_turn',
      usage: { input_tokens: 1, output_tokens: 1 },
    });
  };
  const model = createAnthropic({ apiKey: 'none', fetch })('test-model');
  return {
    requests,
    out: await generateText({ model, tools, prompt: 'Go.', maxOutputTokens: 99, stopWhen: stepCountIs(3), ...options }),
  };
}

test('the AI SDK offers our tools, and its model gets text, errors and images as such', async () => {
  const calls = [
    ['add', { a: 25, b: 75 }],
    ['divide', { a: 1, b: 0 }],
    ['draw_rings', { size: 16 }],
    ['roll_dice', { count: null }],
  ];
  const { out, requests } = await generate(await aiSdkTools(client), calls);
  const [sum, failure, picture, dice] = requests[1].messages[2].content;
  assert.deepEqual(requests[0].tools.find(({ name }) => name === 'add').input_schema.required, ['a', 'b']);
  assert.deepEqual(
    [out.text, sum.content, failure.is_error, picture.content[0].source.media_type],
    ['Done.', '100', true, 'image/png'],
  );
  assert.deepEqual(JSON.parse(dice.content), out.steps[0].toolResults[3].output.structuredContent);
});

test("the AI SDK gets safe names, and its abort cancels the server's work", async (t) => {
  const stop = new AbortController();
  const { client, server } = await connect(t, { tools: [toolNamed('a.b')], 'tools/call': () => stop.abort() });
  const tools = await aiSdkTools(client);
  const [alias] = Object.keys(tools);
  await assert.rejects(generate(tools, [[alias, {}]], { abortSignal: stop.signal }), { name: 'AbortError' });
  assert.deepEqual([/^\w+$/.test(alias), called(server)], [true, ['a.b']]);
  await eventually(() => !server.seen('tools/call')[0].isOpen);
});

test('LangChain describes and runs our tools, with the whole result as the artifact', async () => {
  const tools = Object.fromEntries((await langChainTools(client, tool)).map((made) => [made.name, made]));
  const invoke = (name, args) => tools[name].invoke({ type: 'tool_call', id: 'id0', name, args });
  assert.deepEqual(convertToOpenAITool(tools.add).function.parameters.required, ['a', 'b']);
  assert.equal(await tools.add.invoke({ a: 25, b: 75 }), '100');
  const dice = await invoke('roll_dice', {});
  assert.deepEqual([dice.tool_call_id, JSON.parse(dice.content)], ['id0', dice.artifact.structuredContent]);
  const [picture] = (await invoke('draw_rings', { size: 16 })).contentBlocks;
  assert.deepEqual([picture.type, picture.mimeType], ['image', 'image/png']);
  await assert.rejects(invoke('divide', { a: 1, b: 0 }), /Division by zero/);
});

test("LangChain's abort cancels the server's work", async (t) => {
  const stop = new AbortController();
  const { client, server } = await connect(t, { 'tools/call': () => stop.abort() });
  const [write] = await langChainTools(client, tool, { tools: [toolNamed('write')] });
  await assert.rejects(write.invoke({}, { signal: stop.signal }));
  await eventually(() => !server.seen('tools/call')[0].isOpen);
});
