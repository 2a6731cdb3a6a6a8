import {
  consoleWarn,
  expectType,
  handler,
  listener,
  plainSettings,
  type Awaitable,
  type HandlerContext,
  type Warn,
} from './boundary.js';
import type { WasmSource } from './runtime.js';
import { opener, type Transport } from './transport.js';
import type * as mcp from './types.js';

export type HeaderValues = Record<string, string | undefined> | Headers;

/** Gives a bearer token. After a 401 it is asked once more, with `rejected` set. */
export type TokenSource = (context: { rejected: boolean }) => Awaitable<string | undefined>;

/** Says what is wrong with a value, if anything. If it throws, the schema counts as unusable, which is only a warning. */
export type Validator = (schema: mcp.JsonSchema, value: unknown) => Awaitable<string | undefined>;

/** JSON from `snapshot()`. Its fields are not for reading. */
export interface Snapshot {
  version: number;
  [field: string]: unknown;
}

export interface CoreOptions {
  url?: string | URL;
  /** `'auto'` by default. */
  transport?: 'auto' | 'http' | 'sse' | Transport;
  /** Pins one revision. By default, the newest that the server speaks. */
  protocolVersion?: mcp.ProtocolVersion;
  /** A function is called for each request. */
  headers?: HeaderValues | (() => Awaitable<HeaderValues>);
  /** Used for every request. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** A bearer token, or a function that gives one. */
  auth?: string | TokenSource;
  /** The longest silence on a request, 60 s. Progress restarts it, and it stands still while a handler is asked. */
  timeoutMs?: number;
  /** The longest call, one hour. */
  maxTotalMs?: number;
  /** 32 MiB by default. */
  maxMessageBytes?: number;
  /** How long results of read-only tools are reused for equal arguments. 0, which is never, by default. */
  cacheTtlMs?: number;
  /** Further tools whose results may be reused. */
  cacheTools?: string[];
  /** Skips the handshake. A stale snapshot heals by itself, and one for another URL is ignored. */
  resume?: Snapshot | null;
  /** Answers the server's questions to the user. Fields left out of an accepted form get their defaults. */
  onElicit?: (request: mcp.ElicitRequest, context: HandlerContext) => Awaitable<mcp.ElicitResult>;
  /** Answers the server's requests for a model's reply. */
  onSample?: (request: mcp.SampleRequest, context: HandlerContext) => Awaitable<mcp.SampleResult>;
  roots?: mcp.Root[] | (() => Awaitable<mcp.Root[]>);
  onLog?: (message: mcp.LogMessage) => void;
  /** The least level that `onLog` gets, `'info'` by default. */
  logLevel?: mcp.LogLevel;
  /** Hears of what was tolerated or dropped. `console.warn` by default. */
  onWarning?: (message: string) => void;
  clientInfo?: mcp.Implementation;
  /** Checks structured output. `false` turns that off. */
  validator?: Validator | false;
  /** The `.wasm` file, if you serve it yourself. */
  wasm?: WasmSource;
  /** Cancels `connect`. It has no effect afterwards. */
  signal?: AbortSignal;
}

export interface CallOptions {
  /** Cancels the call, on the server too. It then rejects with the signal's reason. */
  signal?: AbortSignal;
  onProgress?: (progress: mcp.Progress) => void;
  timeoutMs?: number;
  maxTotalMs?: number;
}

/** Options as wasm takes them. */
export interface Prepared {
  settings: object;
  callbacks: Record<string, unknown>;
  warn: Warn;
  wasm: WasmSource | undefined;
}

/** The options, from either form of `connect`'s argument. */
export function optionsOf<T extends object>(target: string | URL | T): T {
  if (typeof target === 'string' || target instanceof URL) return { url: target } as T;
  expectType('url or options', target, 'object');
  return target;
}

const headerObject = (headers: HeaderValues | undefined) =>
  headers && Symbol.iterator in Object(headers) && typeof headers !== 'string'
    ? Object.fromEntries(headers as Headers)
    : headers;

/** Parts the data from the functions. */
export function prepare(options: CoreOptions): Prepared {
  const { transport, headers, auth, fetch, roots, validator, onElicit, onSample, onLog, onWarning, wasm, ...data } =
    options;
  const warn = listener('onWarning', onWarning, consoleWarn) ?? consoleWarn;
  const isOwnTransport = typeof transport === 'object' && transport !== null;
  if (fetch != null) expectType('fetch', fetch, 'function');
  if (validator) expectType('validator', validator, 'function');
  const settings = plainSettings({
    ...data,
    transport: isOwnTransport ? undefined : transport,
    headers: typeof headers === 'function' ? undefined : headerObject(headers),
    auth,
  });
  const callbacks = {
    fetch,
    transport: isOwnTransport ? opener(transport, warn) : undefined,
    headers: typeof headers === 'function' ? handler('headers', async () => headerObject(await headers())) : undefined,
    auth: typeof auth === 'function' ? handler('auth', auth) : undefined,
    roots: handler('roots', Array.isArray(roots) ? () => roots : roots),
    validator: validator
      ? async ({ schema, value }: { schema: mcp.JsonSchema; value: unknown }) => validator(schema, value)
      : undefined,
    onElicit: handler('onElicit', onElicit),
    onSample: handler('onSample', onSample),
    onLog: listener('onLog', onLog, warn),
    onWarning: warn,
  };
  return { settings, callbacks, warn, wasm };
}

/** A call's signal, and the rest of its options as wasm takes them. */
export function prepareCall(options: CallOptions | undefined, warn: Warn): [AbortSignal?, object?] {
  if (options == null) return [];
  const { signal, onProgress, timeoutMs, maxTotalMs } = options;
  return [signal, { timeoutMs, maxTotalMs, onProgress: listener('onProgress', onProgress, warn) }];
}
