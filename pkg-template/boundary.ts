// Makes the caller's values safe to hand to wasm: data that is plain, and callbacks that never throw into it.
import { McpError } from './errors.js';

/** The second argument of a handler. */
export interface HandlerContext {
  /** Aborts when the answer is no longer wanted. */
  signal: AbortSignal;
}

export type Awaitable<T> = T | Promise<T>;
export type Warn = (message: string) => void;

export const consoleWarn: Warn = (message) => console.warn('mcp-wasm-client:', message);

/** Reads the caller's arguments in `read`, and turns what a getter throws into a `config` error. */
export function reading<T>(read: () => T): T {
  try {
    return read();
  } catch (cause) {
    if (cause instanceof McpError) throw cause;
    throw new McpError(
      'config',
      `An argument is unusable: ${cause instanceof Error ? cause.message : 'reading it threw'}`,
      { cause },
    );
  }
}

/** A deep copy with no getters, prototypes or cycles. */
export const plain = <T>(value: T): T =>
  reading(() => (value === undefined ? value : JSON.parse(JSON.stringify(value))));

/** As `plain`, but numbers that JSON lacks don't become null, which would mean "the default". */
export const plainSettings = (settings: object): object =>
  reading(() =>
    JSON.parse(
      JSON.stringify(settings, (_, value) =>
        value === Infinity ? Number.MAX_VALUE : Number.isNaN(value) ? 'NaN' : value,
      ),
    ),
  );

export function expectType(name: string, value: unknown, type: 'string' | 'function' | 'object'): void {
  if (typeof value !== type || value === null)
    throw new McpError('config', `\`${name}\` must be ${type === 'object' ? 'an' : 'a'} ${type}.`);
}

/** A callback that is only told something. If it fails, that is a warning, and the call goes on. */
export function listener<T>(name: string, callback: ((value: T) => unknown) | undefined, warn: Warn) {
  if (callback == null) return undefined;
  expectType(name, callback, 'function');
  const report = (thrown: unknown) =>
    warn(`\`${name}\` threw: ${thrown instanceof Error ? thrown.message : 'a value'}`);
  return (value: T): void => {
    try {
      const result = callback(value);
      if (result instanceof Promise) result.catch(report);
    } catch (thrown) {
      report(thrown);
    }
  };
}

/** A callback that is asked something. */
export function handler<T>(name: string, callback: ((value: T, context: HandlerContext) => unknown) | undefined) {
  if (callback == null) return undefined;
  expectType(name, callback, 'function');
  return async (value: T, signal: AbortSignal) => plain(await callback(value, { signal }));
}
