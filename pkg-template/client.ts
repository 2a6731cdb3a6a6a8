import * as glue from '#glue';
import { expectType, listener, plain, reading } from './boundary.js';
import { Connection, type Action, type Link } from './connection.js';
import { optionsOf, prepare, type CallOptions, type CoreOptions, type Prepared } from './options.js';
import { load } from './runtime.js';
import type * as mcp from './types.js';

/** The changes to hear about. */
export interface Watch {
  tools?: boolean;
  prompts?: boolean;
  resources?: boolean;
  /** The resources whose contents to follow. */
  uris?: string[];
}

/** Something that changed on the server, or may have while its stream was down. */
export type Change = { type: 'tools' | 'prompts' | 'resources' } | { type: 'resource'; uri: string };

interface Description {
  serverInfo?: mcp.Implementation;
  capabilities: mcp.ServerCapabilities;
  instructions?: string;
  protocolVersion: mcp.ProtocolVersion;
  transport: 'http' | 'sse' | 'custom';
}

/** @internal */
export async function openClient(prepared: Prepared, signal?: AbortSignal): Promise<Link> {
  const instance = await load(prepared.wasm);
  return { instance, warn: prepared.warn, target: await instance.run(() => glue.connect(prepared), signal) };
}

function message(kind: 'request' | 'notify', method: string, params: object | undefined): Action {
  expectType('method', method, 'string');
  return { kind, name: method, params: plain(params) };
}

/** A connection to one MCP server. */
export class McpClient extends Connection {
  /** Connects, and finds the server's revision and transport from its URL alone. */
  static async connect(target: string | URL | CoreOptions, more?: CoreOptions): Promise<McpClient> {
    const { signal, ...options } = reading(() => ({ ...more, ...optionsOf(target) }));
    return new McpClient(
      await openClient(
        reading(() => prepare(options)),
        signal,
      ),
    );
  }

  get serverInfo(): mcp.Implementation | undefined {
    return this.read<Description>().serverInfo;
  }

  get capabilities(): mcp.ServerCapabilities {
    return this.read<Description>().capabilities;
  }

  get instructions(): string | undefined {
    return this.read<Description>().instructions;
  }

  get protocolVersion(): mcp.ProtocolVersion {
    return this.read<Description>().protocolVersion;
  }

  get transport(): 'http' | 'sse' | 'custom' {
    return this.read<Description>().transport;
  }

  listResources(options?: CallOptions): Promise<mcp.Resource[]> {
    return this.call(options, () => ({ kind: 'list', name: 'resources' }));
  }

  listResourceTemplates(options?: CallOptions): Promise<mcp.ResourceTemplate[]> {
    return this.call(options, () => ({ kind: 'list', name: 'resourceTemplates' }));
  }

  listPrompts(options?: CallOptions): Promise<mcp.Prompt[]> {
    return this.call(options, () => ({ kind: 'list', name: 'prompts' }));
  }

  async readResource(uri: string, options?: CallOptions): Promise<mcp.ReadResourceResult> {
    expectType('uri', uri, 'string');
    return this.request('resources/read', { uri }, options);
  }

  async getPrompt(name: string, args?: Record<string, string>, options?: CallOptions): Promise<mcp.GetPromptResult> {
    expectType('name', name, 'string');
    return this.request('prompts/get', { name, arguments: args ?? {} }, options);
  }

  /** Suggestions for an argument of a prompt or a resource template. */
  complete(params: mcp.CompleteParams, options?: CallOptions): Promise<mcp.CompleteResult> {
    return this.request('completion/complete', params, options);
  }

  /** Sends any request. */
  request<T = mcp.JsonObject>(method: string, params?: object, options?: CallOptions): Promise<T> {
    return this.call(options, () => message('request', method, params));
  }

  /** Sends any notification, such as `notifications/roots/list_changed`. */
  notify(method: string, params?: object, options?: Pick<CallOptions, 'signal'>): Promise<void> {
    return this.call(options, () => message('notify', method, params));
  }

  /** Calls `onChange` for each change that `watch` names. Once it is listening, gives the function that stops it. */
  subscribe(
    watch: Watch,
    onChange: (change: Change) => void,
    options?: Pick<CallOptions, 'signal'>,
  ): Promise<() => void> {
    return new Promise((resolve, reject) => {
      expectType('watch', watch, 'object');
      expectType('onChange', onChange, 'function');
      const stop = new AbortController();
      const signal = reading(() => (options?.signal ? AbortSignal.any([stop.signal, options.signal]) : stop.signal));
      const action = {
        kind: 'subscribe',
        params: plain(watch),
        onChange: listener('onChange', onChange, this.link().warn),
        onReady: () => resolve(() => stop.abort()),
      } as const;
      this.call({ signal }, () => action).catch(reject);
    });
  }
}
