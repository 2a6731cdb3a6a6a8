/// <reference lib="esnext.disposable" preserve="true" />
// What a client and a hub have in common: a handle into wasm, tools, and an end.
import type { Task } from '#glue';
import { expectType, reading, type Warn } from './boundary.js';
import { McpError } from './errors.js';
import { prepareCall, type CallOptions, type Snapshot } from './options.js';
import type { Instance } from './runtime.js';
import type { CallToolResult, Tool } from './types.js';

/** What a handle can be asked to do. @internal */
export type Action = { options?: object } & (
  | { kind: 'callTool' | 'request' | 'notify'; name: string; params: unknown }
  | { kind: 'list'; name: 'tools' | 'resources' | 'resourceTemplates' | 'prompts' }
  | { kind: 'subscribe'; params: object; onChange: unknown; onReady(): void }
  | { kind: 'ready'; name: string }
  | { kind: 'signOut' }
  | { kind: 'close'; keepSession: boolean }
);

/** @internal */
export interface Handle {
  snapshot(): unknown;
  start(action: Action): Task;
  free(): void;
}

/** @internal */
export interface Link<H extends Handle = Handle> {
  instance: Instance;
  handle: H;
  warn: Warn;
}

export interface CloseOptions {
  /** Leaves the server's session open, for a later `resume`. */
  keepSession?: boolean;
}

export abstract class Connection implements AsyncDisposable {
  readonly #link: Link;
  #closing?: Promise<void>;
  /** The last snapshot, since the handle is freed on close. */
  #last?: unknown;

  /** @internal */
  protected constructor(link: Link) {
    this.#link = link;
  }

  /** The way into wasm, until the connection is closed. @internal */
  link<H extends Handle>(): Link<H> {
    if (this.#last) throw new McpError('closed', 'The client is closed.');
    return this.#link as Link<H>;
  }

  /** Runs one call. `describe` reads the caller's other arguments, and may throw. @internal */
  call<T>(options: CallOptions | undefined, describe: () => Action): Promise<T> {
    try {
      const action = reading(describe);
      const [signal, settings] = reading(() => prepareCall(options, this.#link.warn));
      const { instance, handle } = this.link();
      action.options = settings;
      return instance.run(() => handle.start(action), signal);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** The snapshot, uncopied. @internal */
  read<T>(): T {
    const { instance, handle } = this.#link;
    return (this.#last ?? instance.enter(() => handle.snapshot())) as T;
  }

  /** Every tool, all pages joined. */
  listTools(options?: CallOptions): Promise<Tool[]> {
    return this.call(options, () => ({ kind: 'list', name: 'tools' }));
  }

  /** Calls a tool. A result with `isError` is a result, not a rejection. */
  callTool(name: string, args?: object, options?: CallOptions): Promise<CallToolResult> {
    return this.call(options, () => {
      expectType('name', name, 'string');
      if (args != null) expectType('args', args, 'object');
      return { kind: 'callTool', name, params: args };
    });
  }

  /** JSON that lets a later `connect` skip the handshake, as its `resume`. It holds no token. */
  snapshot(): Snapshot {
    return structuredClone(this.read());
  }

  /** Settles pending calls, ends the server's session, and releases every stream and timer. */
  close(options?: CloseOptions): Promise<void> {
    return (this.#closing ??= this.#close(options?.keepSession === true));
  }

  async #close(keepSession: boolean): Promise<void> {
    const { instance, handle } = this.#link;
    if (instance.failure) return;
    this.#last = this.read();
    await instance.run(() => handle.start({ kind: 'close', keepSession }));
    instance.enter(() => handle.free());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
