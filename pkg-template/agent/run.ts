import * as glue from '#glue';
import { expectType, handler, listener, plain, reading, type HandlerContext, type Warn } from '../boundary.js';
import type { Connection } from '../connection.js';
import { McpError } from '../errors.js';
import { Queue } from '../transport.js';
import type { JsonObject, Tool } from '../types.js';

import { Provider, finite } from './models.js';
import type { LocalTool, RunEvent, RunInput, RunOptions, RunResult, ToolCall } from './types.js';

function localTool(tool: LocalTool) {
  const { name, description, inputSchema, annotations } = tool;
  expectType('name', name, 'string');
  expectType('execute', tool.execute, 'function');
  return {
    definition: plain({ name, description, inputSchema, annotations }),
    execute: handler('execute', (args: JsonObject, context: HandlerContext) => tool.execute(args, context)),
  };
}

const chooser = (keep: (tool: Tool) => unknown) => async (tools: Tool[]) => {
  const kept = await Promise.all(plain(tools).map((tool) => keep(tool)));
  return tools.filter((_, index) => kept[index]).map(({ name }) => name);
};

/** Parts the data from the functions. */
function prepareRun(input: RunInput, options: RunOptions, warn: Warn): object {
  const { model, system, tools, localTools, maxSteps, maxResultChars, parallel, approve, onEvent } = options;
  const ask = handler('approve', approve);
  return {
    input: plain(input),
    settings: plain({ system, parallel, tools, maxSteps: finite(maxSteps), maxResultChars: finite(maxResultChars) }),
    model: Provider.forWasm(model),
    tools: typeof tools === 'function' ? chooser(tools) : undefined,
    localTools: localTools?.map(localTool),
    // A copy, since changes to the call have no effect on what runs.
    approve: ask && ((call: ToolCall, signal: AbortSignal) => ask(plain(call), signal)),
    onEvent: listener('onEvent', onEvent, warn),
  };
}

async function start(connection: Connection, input: RunInput, options: RunOptions, tap?: Tap): Promise<RunResult> {
  const { instance, target, warn } = connection.link();
  expectType('options', options, 'object');
  const request = reading(() => prepareRun(input, options, warn)) as { onEvent?: (event: RunEvent) => void };
  const signals = reading(() => [options.signal, tap?.signal].filter((signal) => signal != null));
  if (signals.some((signal) => typeof signal.throwIfAborted !== 'function'))
    throw new McpError('config', '`signal` must be an AbortSignal.');
  const { onEvent } = request;
  if (tap) request.onEvent = (event) => (onEvent?.(event), tap.onEvent(event));

  const abort = instance.enter(() => new glue.Abort());
  const fire = () => instance.failure ?? instance.enter(() => abort.fire());
  for (const signal of signals) {
    if (signal.aborted) fire();
    signal.addEventListener('abort', fire);
  }
  try {
    return await instance.run(() => glue.run(target, request, abort));
  } finally {
    for (const signal of signals) signal.removeEventListener('abort', fire);
    if (!instance.failure) abort.free();
  }
}

/** A stream's own listener and signal, beside the caller's. */
interface Tap {
  signal: AbortSignal;
  onEvent(event: RunEvent): void;
}

/** @internal */
export const run = (connection: Connection, input: RunInput, options: RunOptions): Promise<RunResult> =>
  start(connection, input, options);

/** @internal */
export async function* stream(
  connection: Connection,
  input: RunInput,
  options: RunOptions,
): AsyncGenerator<RunEvent, void> {
  const [inbox, stop] = [new Queue<RunEvent | undefined>(), new AbortController()];
  const running = start(connection, input, options, { signal: stop.signal, onEvent: (event) => inbox.push(event) });
  const ended = running.catch(() => {}).then(() => inbox.push(undefined));
  try {
    for (;;) {
      for (const event of await inbox.take()) {
        if (!event) return void (await running);
        yield event;
      }
    }
  } finally {
    stop.abort();
    await ended;
  }
}
