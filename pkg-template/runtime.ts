// Loads the module and drives its futures. Every entry into wasm passes through here.
import * as glue from '#glue';
import loadBuiltIn from '#wasm';
import { McpError, type McpErrorCode } from './errors.js';

/** The `.wasm` file, for callers who serve it themselves. */
export type WasmSource = string | URL | Response | Promise<Response> | BufferSource | WebAssembly.Module;

/** The build gives each module a custom section of this name. */
declare const MODULE_MARK: string;

interface Waiting {
  isWoken: boolean;
  resume?: () => void;
}

function wake(waiting: Waiting | undefined): void {
  if (!waiting) return;
  waiting.isWoken = true;
  waiting.resume?.();
}

/** One instance of the module. After a trap it only throws, and the next client gets another. @internal */
export class Instance {
  failure?: McpError;
  readonly #tasks = new Map<glue.Task, Waiting>();
  readonly #releaseAll = glue.attach({
    settle: (slot, outcome) => {
      try {
        this.enter(() => glue.settle(slot, outcome));
      } catch {
        // It is a trap, and every pending call rejects with it.
      }
    },
    wake: (task) => wake(this.#tasks.get(task)),
    // Rust is still on the stack, so the first poll waits a turn. Only a trap can reject, and callers hear of that.
    spawn: (task) =>
      void Promise.resolve()
        .then(() => this.run(() => task))
        .catch(() => {}),
  });

  enter<T>(call: () => T): T {
    if (this.failure) throw this.failure;
    try {
      return call();
    } catch (cause) {
      this.failure ??= new McpError(
        'internal',
        'The WebAssembly module crashed. Connect again, and please report it.',
        { cause },
      );
      this.#releaseAll();
      this.#tasks.forEach(wake);
      throw this.failure;
    }
  }

  /** Drives the task that `start` makes until it is over or `signal` aborts. */
  async run<T>(start: () => glue.Task, signal?: AbortSignal): Promise<T> {
    if (signal != null && typeof signal.throwIfAborted !== 'function')
      throw new McpError('config', '`signal` must be an AbortSignal.');
    signal?.throwIfAborted();
    const task = this.enter(start);
    const waiting: Waiting = { isWoken: false };
    const onAbort = () => wake(waiting);
    const poll = () => glue.poll(task);
    this.#tasks.set(task, waiting);
    signal?.addEventListener('abort', onAbort);
    try {
      while (!signal?.aborted) {
        waiting.isWoken = false;
        const outcome = this.enter(poll);
        if (outcome?.error)
          throw new McpError(outcome.error.code as McpErrorCode, outcome.error.message as string, outcome.error);
        if (outcome) return outcome.value as T;
        await (waiting.isWoken || new Promise<void>((resolve) => (waiting.resume = resolve)));
      }
      this.enter(() => glue.cancel(task));
      throw signal.reason;
    } finally {
      // Dropping the task runs the caller's abort listeners, and a call made there may have its id by now.
      if (this.#tasks.get(task) === waiting) this.#tasks.delete(task);
      signal?.removeEventListener('abort', onAbort);
    }
  }
}

let current: Instance | undefined;

/** The working instance. Overlapping first calls each load for themselves, as requests of a Worker can't share a promise. @internal */
export async function load(source?: WasmSource): Promise<Instance> {
  if (current?.failure) {
    // Lets the frames of the crashed instance leave the stack.
    await undefined;
    if (current.failure) {
      glue.__wbg_reset_state();
      current = new Instance();
    }
  }
  if (current) return current;
  try {
    const module = await compile(source ?? loadBuiltIn());
    // Another build's module can link with this glue, and then misbehave.
    if (source && !WebAssembly.Module.customSections(module, MODULE_MARK).length)
      throw new Error('the file belongs to another entry or version');
    if (!current) glue.initSync({ module });
  } catch (cause) {
    const hint =
      "A content security policy must allow 'wasm-unsafe-eval', and a `wasm` option must give the .wasm file.";
    throw new McpError('config', `The WebAssembly module did not load: ${cause}. ${hint}`, { cause });
  }
  return (current ??= new Instance());
}

async function compile(source: unknown): Promise<WebAssembly.Module> {
  const given = await (typeof source === 'string' || source instanceof URL ? fetch(source) : source);
  if (given instanceof WebAssembly.Module) return given;
  if (!(given instanceof Response)) return WebAssembly.compile(given as BufferSource);
  const bytes = await given.arrayBuffer();
  // Dev servers answer an unknown path with a page. A module starts with "\0asm".
  if (new Uint8Array(bytes)[0] !== 0) throw new Error(`${given.url} gave HTTP ${given.status}, and not a .wasm file`);
  return WebAssembly.compile(bytes);
}
