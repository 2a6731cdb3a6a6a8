// The loop's conversions, for people who keep a loop of their own.
import * as glue from '#glue';
import { consoleWarn, expectType, plain, type Warn } from '../boundary.js';
import { McpError, type McpErrorCode } from '../errors.js';
import { load, type Instance } from '../runtime.js';
import { finite } from './models.js';
import type { CallToolResult, JsonObject, Tool } from '../types.js';

/** Anthropic Messages, OpenAI Responses, Chat Completions or Gemini. */
export type Api = 'anthropic' | 'responses' | 'chat' | 'gemini';

export interface OfferedTools<T = JsonObject> {
  /** The `tools` of a request. */
  tools: T[];
  /** What to pass to `callTool` for a model's call. If it throws, its message is meant for the model. */
  resolve(name: string, args?: unknown): { name: string; arguments: JsonObject };
}

export interface CallWithResult {
  /** The id that the model gave the call. Gemini may give none. */
  id?: string;
  name: string;
  result: CallToolResult;
}

/** @internal */
export function convert<T>(instance: Instance, request: object): T {
  const copy = plain(request);
  const { value, error } = instance.enter(() => glue.convert(copy));
  if (error) throw new McpError(error.code as McpErrorCode, error.message as string);
  return value as T;
}

function expectArray(name: string, value: unknown): void {
  if (!Array.isArray(value)) throw new McpError('config', `\`${name}\` must be an array.`);
}

/** Without an `api`, each tool is `{ name, description, inputSchema }` and fits all of them. @internal */
export function offer<T>(
  instance: Instance,
  api: Api | undefined,
  tools: readonly Tool[],
  warn: Warn,
): OfferedTools<T> {
  const offered = convert<{ tools: T[]; names: Record<string, string>; warnings: string[] }>(instance, { api, tools });
  const realNames = new Map(Object.entries(offered.names));
  offered.warnings.forEach((warning) => warn(warning));
  return {
    tools: offered.tools,
    resolve(name, args) {
      expectType('name', name, 'string');
      const tool = tools.find((tool) => tool?.name === (realNames.get(name) ?? name));
      const text = typeof args === 'string' ? args : JSON.stringify(plain(args));
      return convert(instance, { tools: tool ? [tool] : [], name, arguments: text });
    },
  };
}

/** Tools in an API's shape, under safe names and with schemas that it accepts. One that can't be adapted is left out. */
export async function toolsFor<T = JsonObject>(
  api: Api,
  tools: readonly Tool[],
  options?: { onWarning?: (message: string) => void },
): Promise<OfferedTools<T>> {
  expectType('api', api, 'string');
  expectArray('tools', tools);
  return offer(await load(), api, tools, options?.onWarning ?? consoleWarn);
}

/** What to append to a conversation after the calls of one turn. Pass them all, in the model's order. */
export async function toolResultMessages<T = JsonObject>(
  api: Api,
  results: readonly CallWithResult[],
  options?: { maxResultChars?: number },
): Promise<T[]> {
  expectArray('results', results);
  for (const entry of results) expectType('result', entry?.result, 'object');
  return results.length ? convert(await load(), { api, results, maxResultChars: finite(options?.maxResultChars) }) : [];
}
