/// <reference lib="esnext.disposable" preserve="true" />
// What a client and a hub have in common: a target in wasm, tools, and an end.
import * as glue from '#glue';
import { expectType, reading, type Warn } from './boundary.js';
import { McpError } from './errors.js';
import { prepareCall, type CallOptions, type Snapshot } from './options.js';
import type { Instance } from './runtime.js';
import type { CallToolResult, Tool } from './types.js';

/** What a target can be asked to do. @internal */
export type Action = { options?: object } & (
  | { kind: 'callTool' | 'request' | 'notify'; name: string; params: unknown }
  | { kind: 'list'; name: 'tools' | 'resources' | 'resourceTemplates' | 'prompts' }
  | { kind: 'subscribe'; params: object; onChange: unknown; onReady(): void }
  | { kind: 'ready'; name: string }
  | { kind: 'signOut' }
  | { kind: 'close'; keepSession: boolean }
);

/** @internal */
export interface Link {
  instance: Instance;
  target: glue.Target;
  warn: Warn;
}

function release({ instance, target }: Link): void {
  if (!instance.failure) instance.enter(() => glue.release(target));
}

/** A connection that is dropped unclosed stops its streams and timers. Workers dated before May 2025 can't tell. */
const forgotten = globalThis.FinalizationRegistry && new FinalizationRegistry(release);

export interface CloseOptions {
  /** Leaves the server's session open, for a later `resume`. */
  keepSession?: boolean;
}

export abstract class Connection implements AsyncDisposable {
  readonly #link: Link;
  #closing?: Promise<void>;
  /** The last snapshot, since the target is released on close. */
  #last?: unknown;

  /** @internal */
  protected constructor(link: Link) {
    this.#link = link;
    forgotten?.register(this, link, this);
  }

  /** The way into wasm, until the connection is closed. @internal */
  link(): Link {
    if (this.#last) throw new McpError('closed', 'The client is closed.');
    return this.#link;
  }

  /** Runs one call. `describe` reads the caller's other arguments, and may throw. @internal */
  call<T>(options: CallOptions | undefined, describe: () => Action): Promise<T> {
    try {
      const action = reading(describe);
      const [signal, settings] = reading(() => prepareCall(options, this.#link.warn));
      const { instance, target } = this.link();
      action.options = settings;
      return instance.run(() => glue.start(target, action), signal);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** The snapshot, uncopied. @internal */
  read<T>(): T {
    const { instance, target } = this.#link;
    return (this.#last ?? instance.enter(() => glue.snapshot(target))) as T;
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
    const { instance, target } = this.#link;
    if (instance.failure) return;
    this.#last = this.read();
    await instance.run(() => glue.start(target, { kind: 'close', keepSession }));
    forgotten?.unregister(this);
    release(this.#link);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
