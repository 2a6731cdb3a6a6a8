// Descriptions of models. They are plain holders until a run hands them to wasm.
import { expectType, plain, reading, type Awaitable, type HandlerContext } from '../boundary.js';
import { McpError } from '../errors.js';
import type { CoreOptions, HeaderValues } from '../options.js';
import { Queue } from '../transport.js';
import type { JsonObject, JsonSchema } from '../types.js';
import type { AssistantMessage, ToolMessage, Usage, UserMessage } from './types.js';

export interface ProviderOptions {
  model: string;
  /** It is never read from the environment. */
  apiKey?: string;
  baseUrl?: string | URL;
  /** The global one by default. A client's own is not used, as it may lead to its server alone. */
  fetch?: CoreOptions['fetch'];
  headers?: HeaderValues;
  /** The most output in one turn. */
  maxTokens?: number;
  /** With `false`, a line of text stands in for each image. */
  images?: boolean;
  /** The longest silence, five minutes. */
  timeoutMs?: number;
  /** 3 by default. */
  maxRetries?: number;
  /** Anything else goes into each request, under the API's own name. `null` removes a field of ours. */
  [field: string]: unknown;
}

export interface OpenAiOptions extends ProviderOptions {
  /** By default Responses at OpenAI itself, and Chat Completions at any other `baseUrl`. */
  api?: 'responses' | 'chat';
}

/** The conversation so far. Tools go by safe names throughout, with schemas that every provider accepts. */
export interface ModelRequest {
  system?: string;
  messages: (UserMessage | AssistantMessage | ToolMessage)[];
  tools: { name: string; description?: string; inputSchema: JsonSchema }[];
}

export interface ModelContext extends HandlerContext {
  /** Passes on a piece of the answer as it is written. */
  onText(text: string): void;
  onReasoning(text: string): void;
}

export interface ModelReply {
  content?: string;
  toolCalls?: { id?: string; name: string; arguments?: string | JsonObject }[];
  /** After `length` or `refusal` no call runs. */
  stopReason?: 'done' | 'length' | 'refusal';
  usage?: Partial<Usage>;
  /** Anything to see again, as the message's `native`. */
  native?: JsonObject;
}

export type ModelFunction = (request: ModelRequest, context: ModelContext) => Awaitable<string | ModelReply>;
export type Model = Provider | ModelFunction;

/** A limit as JSON can hold it. NaN becomes text, so that it is refused and not taken for the default. @internal */
export const finite = (limit: number | undefined) =>
  limit === Infinity ? Number.MAX_SAFE_INTEGER : Number.isNaN(limit) ? 'NaN' : limit;

/** A model behind an HTTP API. Logging it or serializing it shows no key. */
export class Provider {
  readonly model: string;
  readonly #forWasm: () => object;

  /** @internal */
  constructor(api: string, options: ProviderOptions) {
    expectType('options', options, 'object');
    const { model, apiKey, baseUrl, fetch, headers, maxTokens, images, timeoutMs, maxRetries, ...fields } = options;
    expectType('model', model, 'string');
    if (fetch != null) expectType('fetch', fetch, 'function');
    const named = headers instanceof Headers ? Object.fromEntries(headers) : headers;
    const settings = plain({
      api,
      model,
      apiKey,
      baseUrl,
      headers: named,
      maxTokens,
      images,
      timeoutMs: finite(timeoutMs),
      maxRetries: finite(maxRetries),
      fields,
    });
    this.model = model;
    // A closure, since some consoles show private fields.
    this.#forWasm = () => ({ settings, fetch });
  }

  /** @internal */
  static forWasm(model: Model): object {
    if (model instanceof Provider) return model.#forWasm();
    if (typeof model === 'function') return { start: starter(model) };
    throw new McpError('config', '`model` must come from anthropic(), openai() or gemini(), or be a function.');
  }
}

/** A model behind Anthropic's Messages API. */
export const anthropic = (options: ProviderOptions): Provider => reading(() => new Provider('anthropic', options));

/** A model behind Google's Gemini API. */
export const gemini = (options: ProviderOptions): Provider => reading(() => new Provider('gemini', options));

/** A model at OpenAI, or at any server that is compatible with it. */
export const openai = (options: OpenAiOptions): Provider =>
  reading(() => new Provider(options?.api ?? 'openai', options && { ...options, api: undefined }));

type Piece = { text: string } | { reasoning: string } | undefined;

/** A function that pushes pieces, as steps that Rust pulls. Dropping any step aborts the function. */
function starter(model: ModelFunction) {
  return async (request: ModelRequest, firstSignal: AbortSignal) => {
    const [inbox, stop] = [new Queue<Piece>(), new AbortController()];
    const context: ModelContext = {
      signal: stop.signal,
      onText: (text) => inbox.push({ text }),
      onReasoning: (reasoning) => inbox.push({ reasoning }),
    };
    // The array of tools serves every turn, so the function gets a copy to change.
    const reply = (async () => plain(await model({ ...request, tools: [...request.tools] }, context)))();
    const end = () => inbox.push(undefined);
    reply.then(end, end);
    const next = async (_: unknown, signal: AbortSignal): Promise<object> => {
      signal.addEventListener('abort', () => stop.abort());
      const pieces = await inbox.take();
      return pieces.includes(undefined) ? { pieces, reply: await reply } : { pieces, next };
    };
    return next(undefined, firstSignal);
  };
}
