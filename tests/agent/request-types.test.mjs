// The requests that we send, checked by the compiler against the providers' own SDKs.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { root } from '../../scripts/toolchain.mjs';
import { said, toolNamed } from '../support/scripted.mjs';
import { APIS, connect, image, playing } from './support.mjs';

const PREAMBLE = `
import type { MessageCreateParamsStreaming as anthropic } from '@anthropic-ai/sdk/resources/messages';
import type { ResponseCreateParamsStreaming as responses } from 'openai/resources/responses/responses';
import type { ChatCompletionCreateParamsStreaming as chat } from 'openai/resources/chat/completions';
import type { Content, GenerationConfig, Tool, ToolConfig } from '@google/genai';
// Google's SDK has types for the parts of the body, and builds the body itself.
type gemini = { contents: Content[]; systemInstruction?: Content; tools?: Tool[]; toolConfig?: ToolConfig; generationConfig?: GenerationConfig };
`;

const ADAPTERS = `
import { tool, type StructuredToolInterface } from '@langchain/core/tools';
import type { ToolSet } from 'ai';
import { aiSdkTools, langChainTools, type McpClient, type McpError } from 'mcp-wasm-client';
declare const client: McpClient, error: McpError;
const forAi: ToolSet = await aiSdkTools(client);
const forLangChain: StructuredToolInterface[] = await langChainTools(client, tool);
await client.run(error.messages ?? (await client.getPrompt('x')).messages, { model: ({ messages }) => String(messages.length) });
`;

function typeErrors(t, source) {
  mkdirSync(path.join(root, 'target'), { recursive: true });
  const folder = mkdtempSync(path.join(root, 'target', 'types-'));
  t.after(() => rmSync(folder, { recursive: true }));
  writeFileSync(path.join(folder, 'check.ts'), source);
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    module: 'nodenext',
    target: 'esnext',
    types: ['node'],
  };
  writeFileSync(path.join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  const { stdout, stderr, status } = spawnSync(
    process.execPath,
    [path.join(root, 'node_modules/typescript/bin/tsc'), '-p', folder],
    { encoding: 'utf8' },
  );
  return status === 0 ? '' : `${status}: ${stdout}${stderr}`;
}

test("first turns, later turns and other providers' histories fit the SDKs' request types", async (t) => {
  const results = [{ content: [...said('A picture').content, image] }, { ...said('No luck'), isError: true }];
  const tools = [
    toolNamed('write', { description: 'Writes' }),
    { name: 'a.b', inputSchema: { anyOf: [{ properties: { n: { type: 'array' } } }] } },
  ];
  const { client } = await connect(t, { tools, 'tools/call': (turn) => turn.reply(results[turn.number % 2]) });
  const lines = [];
  const record = async (api, input, turns) => {
    const { model, requests } = playing(api, turns, { maxTokens: 100 });
    const { messages } = await client.run(input, { model, system: 'Be brief.' });
    lines.push(...requests.map(({ text }) => `(${text}) satisfies ${api};`));
    return messages;
  };
  for (const api of APIS) {
    // In Chat, reasoning is an extension of compatible servers, which OpenAI never sends.
    const turns = [
      {
        thought: api === 'chat' ? undefined : 'Hm.',
        text: 'So',
        calls: [
          ['write', '{"a":1}'],
          ['a.b', ''],
        ],
      },
      { calls: [['nope', '{}']] },
    ];
    const messages = await record(api, [{ role: 'user', content: [...said('Look').content, image] }], turns);
    for (const next of APIS) await record(next, [...messages, { role: 'user', content: 'More' }], []);
  }
  assert.equal(lines.length, 28);
  // The compiler fails on a mark with no error under it, which shows that the types are in force.
  const controls = APIS.map(
    (api) =>
      `// @ts-expect-error\n${lines.find((line) => line.endsWith(`${api};`)).replace('"role":"user"', '"role":"user","stray":1')}`,
  );
  assert.equal(typeErrors(t, PREAMBLE + [...lines, ...controls].join('\n')), '');
});

test("the adapters fit their frameworks' types", (t) => assert.equal(typeErrors(t, ADAPTERS), ''));
