// Our tools in other frameworks' loops, with neither framework as a dependency.
import { expectType } from '../boundary.js';
import type { Connection } from '../connection.js';
import { McpError } from '../errors.js';
import type { CallToolResult, Tool } from '../types.js';
import { convert, offer } from './convert.js';
import { finite, type ModelRequest } from './models.js';
import type { ToolMessage } from './types.js';

export interface AdapterOptions {
  /** The tools to adapt. By default, all that `listTools` gives. */
  tools?: readonly Tool[];
  /** How much of one result's text the model sees, 100,000 by default. */
  maxResultChars?: number;
}

type Seen = ToolMessage['content'];

async function adapt(connection: Connection, options: AdapterOptions | undefined) {
  expectType('client', connection?.link, 'function');
  const { instance, warn } = connection.link();
  const listed = options?.tools ?? (await connection.listTools());
  const { tools, resolve } = offer<ModelRequest['tools'][number]>(instance, undefined, listed, warn);
  return {
    tools,
    call(alias: string, input: unknown, signal: AbortSignal | undefined): Promise<CallToolResult> {
      const { name, arguments: args } = resolve(alias, input);
      // Progress keeps a slow call from timing out.
      return connection.callTool(name, args, { signal, onProgress() {} });
    },
    seen: (result: CallToolResult) =>
      convert<Seen>(instance, { result, maxResultChars: finite(options?.maxResultChars) }),
  };
}

const isText = (seen: Seen) => seen.every((block) => block.type === 'text');
const textOf = (seen: Seen) => seen.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n');

type AiSdkPart =
  { type: 'text'; text: string } | { type: 'file'; mediaType: string; data: { type: 'data'; data: string } };

/** A tool as the Vercel AI SDK takes it. */
export interface AiSdkTool {
  type: 'dynamic';
  description?: string;
  /** A lazy schema. The SDK brands its own with a symbol that no outside type can name. */
  inputSchema: () => never;
  execute(input: unknown, options?: { abortSignal?: AbortSignal }): Promise<CallToolResult>;
  toModelOutput(options: {
    output: unknown;
  }): { type: 'text'; value: string } | { type: 'error-text'; value: string } | { type: 'content'; value: AiSdkPart[] };
}

/** The `tools` for the AI SDK's `generateText` and `streamText`. */
export async function aiSdkTools(client: Connection, options?: AdapterOptions): Promise<Record<string, AiSdkTool>> {
  const { tools, call, seen } = await adapt(client, options);
  const toModelOutput: AiSdkTool['toModelOutput'] = ({ output }) => {
    const result = output as CallToolResult;
    const blocks = seen(result);
    if (result.isError) return { type: 'error-text', value: textOf(blocks) };
    if (isText(blocks)) return { type: 'text', value: textOf(blocks) };
    const value = blocks.map((block): AiSdkPart =>
      block.type === 'text'
        ? block
        : { type: 'file', mediaType: block.mimeType, data: { type: 'data', data: block.data } },
    );
    return { type: 'content', value };
  };
  return Object.fromEntries(
    tools.map(({ name, description, inputSchema: jsonSchema }): [string, AiSdkTool] => [
      name,
      {
        type: 'dynamic',
        description,
        inputSchema: () => ({ [Symbol.for('vercel.ai.schema')]: true, jsonSchema, validate: undefined }) as never,
        execute: async (input, context) => call(name, input, context?.abortSignal),
        toModelOutput,
      },
    ]),
  );
}

/** The `tool` function of `@langchain/core/tools`. */
export type LangChainToolFactory<T> = (
  run: (input: unknown, config: { signal?: AbortSignal }) => Promise<[unknown, CallToolResult]>,
  fields: { name: string; description: string; schema: never; responseFormat: 'content_and_artifact' },
) => T;

/** LangChain tools. Each message's `artifact` is the whole result, and a result with `isError` is thrown. */
export async function langChainTools<T>(
  client: Connection,
  tool: LangChainToolFactory<T>,
  options?: AdapterOptions,
): Promise<T[]> {
  expectType('tool', tool, 'function');
  const { tools, call, seen } = await adapt(client, options);
  return tools.map(({ name, description = name, inputSchema }) =>
    tool(
      async (input, config) => {
        const result = await call(name, input, config?.signal);
        const blocks = seen(result);
        if (result.isError) throw new McpError('server', textOf(blocks), { result });
        // LangChain's standard text and image blocks have MCP's shape.
        return [isText(blocks) ? textOf(blocks) : blocks, result];
      },
      { name, description, schema: inputSchema as never, responseFormat: 'content_and_artifact' },
    ),
  );
}
