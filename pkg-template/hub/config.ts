// Has Rust read a config, and puts back the functions and objects that can't go there as data.
import * as glue from '#glue';
import { reading } from '../boundary.js';
import { McpError } from '../errors.js';
import { McpClient, type ClientOptions } from '../full-client.js';
import { load, type WasmSource } from '../runtime.js';

/** One server: a client's options, or an entry as another app writes it. */
export interface ServerConfig extends Omit<ClientOptions, 'transport' | 'resume' | 'wasm' | 'signal'> {
  transport?: ClientOptions['transport'] | (string & {});
  disabled?: boolean;
  /** The only tools to offer. */
  includeTools?: string[];
  excludeTools?: string[];
  connectTimeoutMs?: number;
  [field: string]: unknown;
}

type Servers = Record<string, string | URL | ServerConfig | McpClient>;

/** Servers by name, or the text or the object of a config file. */
export type HubConfig = string | Servers | (({ mcpServers: Servers } | { servers: Servers }) & Record<string, unknown>);

/** The values of a config's placeholders, such as `process.env` or a Worker's `env`. */
export type Variables = object | ((name: string) => string | undefined);

export interface ConfigOptions {
  variables?: Variables;
  /** The `.wasm` file, if you serve it yourself. */
  wasm?: WasmSource;
}

/** One server of a config. Unless it is disabled, it has one of `options`, `client` and `error`. */
export interface ConfigEntry {
  name: string;
  disabled: boolean;
  /** What `McpClient.connect` takes, with variables filled in. */
  options?: ClientOptions;
  /** The client that the config holds in place of options. */
  client?: McpClient;
  error?: McpError;
}

interface ReadEntry {
  name: string;
  /** The keys that lead to its map, a dot apart. */
  path: string;
  disabled: boolean;
  settings?: ClientOptions;
  error?: string;
}

/** Options that are never data. */
const CODE_OPTIONS = ['fetch', 'roots', 'validator', 'onElicit', 'onSample', 'onLog', 'onWarning'] as const;

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;

/** A `JSON.stringify` replacer that doesn't look into live objects, which may have cycles. */
function dataOnly(key: string, value: unknown): unknown {
  if (value instanceof Headers) return Object.fromEntries(value);
  if (value instanceof McpClient) return { transport: {} };
  if (!isObject(value)) return value;
  if (key === 'transport' && typeof value.send === 'function') return {};
  return key === 'store' && typeof value.get === 'function' ? undefined : value;
}

/** `over` on top of `under`, with headers and OAuth settings joined. @internal */
export function layered(under: ClientOptions | undefined, over: ClientOptions | undefined): ClientOptions {
  const joined: Record<string, unknown> = { ...under };
  for (const [key, value] of Object.entries(over ?? {})) {
    const below = joined[key] instanceof Headers ? Object.fromEntries(joined[key]) : joined[key];
    const isJoined = (key === 'headers' || key === 'auth') && isObject(below) && isObject(value);
    if (value !== undefined) joined[key] = isJoined ? { ...below, ...value } : value;
  }
  return joined;
}

/** The parts of an entry that Rust did not see. */
function codeOf(entry: unknown): ClientOptions {
  if (!isObject(entry)) return {};
  const { transport, headers, auth } = entry;
  return {
    ...Object.fromEntries(CODE_OPTIONS.filter((key) => key in entry).map((key) => [key, entry[key]])),
    ...(isObject(transport) && { transport }),
    ...(typeof headers === 'function' && { headers }),
    ...(typeof auth === 'function' && { auth }),
    ...(isObject(auth) && {
      auth: Object.fromEntries(
        Object.entries(auth).filter(([key, value]) => typeof value !== 'string' && key !== 'scopes'),
      ),
    }),
  } as ClientOptions;
}

/** @internal */
export async function readConfig(config: HubConfig, { variables, wasm }: ConfigOptions): Promise<ConfigEntry[]> {
  const source = reading(() => (isObject(config) ? JSON.parse(JSON.stringify(config, dataOnly)) : config));
  const thrown: unknown[] = [];
  const find = (name: string) => {
    try {
      const value = typeof variables === 'function' ? variables(name) : Reflect.get(variables ?? {}, name);
      if (value instanceof Promise) throw new Error('`variables` must answer at once, not with a promise');
      return ['string', 'number', 'boolean'].includes(typeof value) ? String(value) : undefined;
    } catch (cause) {
      thrown.push(cause);
      return undefined;
    }
  };
  const instance = await load(wasm);
  const entries = await instance.run<ReadEntry[]>(() => glue.readConfig(source, { find }));
  return reading(() => {
    if (thrown.length) throw thrown[0];
    return entries.map(({ name, path, disabled, settings, error }) => {
      if (disabled) return { name, disabled };
      if (error) return { name, disabled, error: new McpError('config', error) };
      const keys = path ? [...path.split('.'), name] : [name];
      const written = keys.reduce<unknown>((parent, key) => isObject(parent) && parent[key], config);
      if (written instanceof McpClient) return { name, disabled, client: written };
      return { name, disabled, options: layered(settings, codeOf(written)) };
    });
  });
}
