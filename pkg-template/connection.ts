/// <reference lib="esnext.disposable" preserve="true" />
// What a client and a hub have in common: a handle into wasm, tools, and an end.
import type { Task } from '#glue';
import { expectType, reading, type Warn } from './boundary.js';
import { McpError } from './errors.js';
import { prepareCall, type CallOptions, type Snapshot } from './options.js';
import type { Instance } from './runtime.js';
import type { CallToolResult, Tool } from './types.js';

/** @internal */
export interface Handle {
  description(): unknown;
  snapshot(): unknown;
  list(which: number, options: unknown): Task;
  callTool(name: string, args: unknown, options: unknown): Task;
  close(keepSession: boolean): Task;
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
  /** What was last known, since the handle is freed on close. */
  #last?: Record<'description' | 'snapshot', unknown>;

  /** @internal */
  protected constructor(link: Link) {
    this.#link = link;
  }

  /** The way into wasm, until the connection is closed. @internal */
  link<H extends Handle>(): Link<H> {
    if (this.#last) throw new McpError('closed', 'The client is closed.');
    return this.#link as Link<H>;
  }

  /** Runs one call. `check` reads the caller's other arguments. @internal */
  call<T, H extends Handle>(
    options: CallOptions | undefined,
    start: (handle: H, options: unknown) => Task,
    check?: () => void,
  ): Promise<T> {
    try {
      const [signal, settings] = reading(() => {
        check?.();
        return prepareCall(options, this.#link.warn);
      });
      const { instance, handle } = this.link<H>();
      return instance.run(() => start(handle, settings), signal);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** @internal */
  read<T>(what: 'description' | 'snapshot'): T {
    const { instance, handle } = this.#link;
    return (this.#last?.[what] ?? instance.enter(() => handle[what]())) as T;
  }

  /** Every tool, all pages joined. */
  listTools(options?: CallOptions): Promise<Tool[]> {
    return this.call(options, (handle, settings) => handle.list(0, settings));
  }

  /** Calls a tool. A result with `isError` is a result, not a rejection. */
  callTool(name: string, args?: object, options?: CallOptions): Promise<CallToolResult> {
    return this.call(
      options,
      (handle, settings) => handle.callTool(name, args, settings),
      () => {
        expectType('name', name, 'string');
        if (args != null) expectType('args', args, 'object');
      },
    );
  }

  /** JSON that lets a later `connect` skip the handshake, as its `resume`. It holds no token. */
  snapshot(): Snapshot {
    return structuredClone(this.read('snapshot'));
  }

  /** Settles pending calls, ends the server's session, and releases every stream and timer. */
  close(options?: CloseOptions): Promise<void> {
    return (this.#closing ??= this.#close(options?.keepSession === true));
  }

  async #close(keepSession: boolean): Promise<void> {
    const { instance, handle } = this.#link;
    if (instance.failure) return;
    this.#last = { description: this.read('description'), snapshot: this.read('snapshot') };
    await instance.run(() => handle.close(keepSession));
    instance.enter(() => handle.free());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
