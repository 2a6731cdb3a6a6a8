// A transport in the official SDK's shape, which pushes messages, as a connection that Rust pulls them from.
import { expectType, plain } from './boundary.js';

/** The shape of the official SDK's transports. `start` is called again if the connection is lost. */
export interface Transport {
  start(): Promise<void>;
  send(message: never): Promise<void>;
  close(): Promise<void>;
  onmessage?: (message: never) => void;
  onclose?: () => void;
  onerror?: (error: Error) => void;
  setProtocolVersion?(version: string): void;
}

/** Values in order, for one reader that waits for them. */
export class Queue<T> {
  #items: T[] = [];
  #resume?: () => void;

  push(item: T): void {
    this.#items.push(item);
    this.#resume?.();
  }

  /** All that has come since the last time; never nothing. */
  async take(): Promise<T[]> {
    if (!this.#items.length) await new Promise<void>((resolve) => (this.#resume = resolve));
    return this.#items.splice(0);
  }
}

export function opener(transport: Transport, warn: (message: string) => void) {
  expectType('transport.send', transport.send, 'function');
  return async () => {
    const inbox = new Queue<unknown>();
    let isClosed = false;
    transport.onmessage = (message) => inbox.push(message);
    transport.onerror = (error) => warn(`The transport reported: ${error?.message}`);
    transport.onclose = () => {
      isClosed = true;
      inbox.push([]);
    };
    await transport.start();
    let hasEnded = false;
    return {
      async send({ body, version }: { body: string; version?: string }) {
        if (version) transport.setProtocolVersion?.(version);
        await transport.send(JSON.parse(body) as never);
      },
      async next() {
        if (hasEnded) return undefined;
        const batch = (await inbox.take()).flat();
        hasEnded = isClosed;
        return plain(batch);
      },
      close: async () => transport.close(),
    };
  };
}
