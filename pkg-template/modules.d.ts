// Modules that the build supplies for each entry and runtime.

declare module '#glue' {
  /** The id of a future, for `poll` and `cancel`. */
  export type Task = number;
  /** The id of a client or a hub. */
  export type Target = number;

  export function initSync(options: { module: WebAssembly.Module }): unknown;
  export function __wbg_reset_state(): void;
  export function attach(driver: {
    wake(task: Task): void;
    spawn(task: Task): void;
    settle: typeof settle;
  }): () => void;
  export function settle(slot: number, outcome: number): void;
  export function poll(task: Task): { value?: unknown; error?: Record<string, unknown> } | undefined;
  export function cancel(task: Task): void;
  export function connect(prepared: { settings: object; callbacks: object }): Task;
  export function start(target: Target, action: object): Task;
  export function snapshot(target: Target): unknown;
  export function release(target: Target): void;
}

declare module '#wasm' {
  export default function load(): unknown;
}

declare module '#module' {
  const module: WebAssembly.Module;
  export default module;
}

declare module '#base64' {
  const text: string;
  export default text;
}
