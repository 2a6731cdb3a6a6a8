import * as glue from '#glue';
import type { Provider } from '../agent/models.js';
import { run, stream } from '../agent/run.js';
import type { RunEvent, RunInput, RunOptions, RunResult } from '../agent/types.js';
import { expectType, listener, reading, type Awaitable, type HandlerContext } from '../boundary.js';
import { Connection, type CloseOptions, type Link } from '../connection.js';
import { McpError, type McpErrorCode } from '../errors.js';
import { McpClient, prepareFull, type ClientOptions } from '../full-client.js';
import type { CallOptions } from '../options.js';
import { load } from '../runtime.js';
import type * as mcp from '../types.js';
import { layered, readConfig, type ConfigEntry, type ConfigOptions, type HubConfig } from './config.js';

/** What a handler is given carries the name of the server that it comes from. */
type From<T> = T & { server: string };

/** A client's options reach every server. Headers and credentials belong to one server, so they are not among them. */
export interface HubOptions
  extends
    ConfigOptions,
    Omit<ClientOptions, 'url' | 'transport' | 'headers' | 'auth' | 'onElicit' | 'onSample' | 'onLog' | 'roots'> {
  /** How long `connect` and `listTools` wait for a server before they go on without it, 2 s. */
  connectTimeoutMs?: number;
  /** Further options for one server. Its entry in the config goes on top. */
  perServer?: (name: string) => ClientOptions | undefined;
  /** Hears when a server becomes ready or fails. */
  onStatus?: (server: ServerStatus) => void;
  onElicit?: (request: From<mcp.ElicitRequest>, context: HandlerContext) => Awaitable<mcp.ElicitResult>;
  onSample?: Provider | ((request: From<mcp.SampleRequest>, context: HandlerContext) => Awaitable<mcp.SampleResult>);
  onLog?: (message: From<mcp.LogMessage>) => void;
  roots?: mcp.Root[] | ((request: { server: string }) => Awaitable<mcp.Root[]>);
}

export interface ServerStatus {
  name: string;
  status: 'connecting' | 'ready' | 'failed' | 'disabled';
  /** Why it failed. */
  error?: McpError;
  protocolVersion?: mcp.ProtocolVersion;
  transport?: McpClient['transport'];
  serverInfo?: mcp.Implementation;
  /** How many of its tools are on offer. */
  toolCount: number;
}

/** A tool under its qualified name, `server__tool`. */
export interface HubTool extends mcp.Tool {
  server: string;
  /** The server's own name for it. */
  originalName: string;
}

const errorFrom = (fields: object) => {
  const { code, message } = fields as { code: McpErrorCode; message: string };
  return new McpError(code, message, { ...fields });
};

const withError = (server: ServerStatus): ServerStatus =>
  server.error ? { ...server, error: errorFrom(server.error) } : { ...server };

/** An entry with its options as wasm takes them. Whatever is wrong with those fails this entry alone. */
async function memberOf(
  { name, disabled, options, client, error }: ConfigEntry,
  optionsFor: (name: string) => ClientOptions,
) {
  if (client) return { name, client };
  if (!options) return { name, disabled, error: error?.message ?? 'It is disabled in the config.' };
  try {
    const { settings, callbacks } = await prepareFull(reading(() => layered(optionsFor(name), options)));
    return { name, settings, callbacks };
  } catch (thrown) {
    return { name, error: (thrown as McpError).message };
  }
}

function isOpen(connection: Connection): boolean {
  try {
    return !connection.link().instance.failure;
  } catch {
    return false;
  }
}

function withLentTarget(member: { name: string; client?: McpClient }): object {
  const { name, client } = member;
  if (!client) return member;
  return isOpen(client) ? { name, client: client.link().target } : { name, error: 'Its client is closed.' };
}

/** Many servers as one. */
export class McpHub extends Connection {
  readonly #clients = new Map<string, McpClient>();
  readonly #borrowed = new Map<string, McpClient>();
  /** Kept on close, when the target is released. */
  #lastStatuses?: ServerStatus[];

  /** Connects to every server, side by side. One that fails or is slow shows in `servers`, and joins when it is back. */
  static async connect(config: HubConfig, options?: HubOptions): Promise<McpHub> {
    const { signal, variables, perServer, onStatus, resume, connectTimeoutMs, ...rest } = reading(() => ({
      ...options,
    }));
    const shared = rest as ClientOptions;
    if (perServer != null) expectType('perServer', perServer, 'function');
    if (onStatus != null) expectType('onStatus', onStatus, 'function');
    for (const key of ['url', 'transport'] as const)
      if (shared[key] != null)
        throw new McpError('config', `\`${key}\` belongs in a server's entry, not in the hub's options.`);
    const { settings, callbacks, warn, wasm } = await prepareFull({ ...shared, resume });
    const entries = await readConfig(config, { variables, wasm });
    const members = await Promise.all(
      entries.map((entry) => memberOf(entry, (name) => layered(shared, perServer?.(name)))),
    );
    const tell = onStatus && listener('onStatus', (server: ServerStatus) => onStatus(withError(server)), warn);
    const instance = await load(wasm);
    const start = () =>
      glue.connectHub(members.map(withLentTarget), {
        settings: { ...settings, connectTimeoutMs },
        callbacks: { ...callbacks, onStatus: tell },
      });
    const hub = new McpHub({ instance, warn, target: await instance.run<glue.Target>(start, signal) });
    for (const { name, client } of entries) if (client) hub.#borrowed.set(name, client);
    return hub;
  }

  /** The servers of a config, without connecting to any. */
  static async readConfig(config: HubConfig, options?: ConfigOptions): Promise<ConfigEntry[]> {
    return readConfig(
      config,
      reading(() => ({ ...options })),
    );
  }

  /** How each server is doing, in the config's order. */
  get servers(): ServerStatus[] {
    return (this.#lastStatuses ?? this.#statuses()).map(withError);
  }

  #statuses(): ServerStatus[] {
    const { instance, target } = this.link();
    return instance.enter(() => glue.hubStatuses(target)) as ServerStatus[];
  }

  /** As `listTools`, from the lists that the servers gave last. It sends nothing. */
  get tools(): HubTool[] {
    const { instance, target } = this.link();
    return instance.enter(() => glue.hubTools(target)) as HubTool[];
  }

  /** Asks every server again, and gives the tools of those that are up. */
  override listTools(options?: Pick<CallOptions, 'signal'>): Promise<HubTool[]> {
    return super.listTools(options) as Promise<HubTool[]>;
  }

  /** Lets a model use the tools of every server that is up, until it answers. */
  run(input: RunInput, options: RunOptions): Promise<RunResult> {
    return run(this, input, options);
  }

  /** As `run`, as events that end with `done`. Leaving the loop early aborts the run. */
  stream(input: RunInput, options: RunOptions): AsyncGenerator<RunEvent, void> {
    return stream(this, input, options);
  }

  /** One server's client, for its resources and prompts. If it is not connected, this throws the reason. */
  server(name: string): McpClient {
    expectType('name', name, 'string');
    const { instance, target, warn } = this.link();
    const known = this.#borrowed.get(name) ?? this.#clients.get(name);
    if (known && isOpen(known)) return known;
    const found = instance.enter(() => glue.hubClient(target, name));
    if (found.error) throw errorFrom(found.error);
    const client = MemberClient.over({ instance, warn, target: found.value });
    this.#clients.set(name, client);
    return client;
  }

  /** One server's client, however long it takes to become ready. A failed server is tried again now. */
  async ready(name: string, options?: Pick<CallOptions, 'signal'>): Promise<McpClient> {
    expectType('name', name, 'string');
    await this.call(options, () => ({ kind: 'ready', name }));
    return this.server(name);
  }

  /** Closes every server's client, but for those that the config lent it. */
  override async close(options?: CloseOptions): Promise<void> {
    if (isOpen(this)) this.#lastStatuses = this.#statuses();
    await Promise.all([super.close(options), ...[...this.#clients.values()].map((client) => client.close(options))]);
  }
}

/** Reaches the client's protected constructor. */
class MemberClient extends McpClient {
  static over(link: Link): McpClient {
    return new McpClient(link);
  }
}
