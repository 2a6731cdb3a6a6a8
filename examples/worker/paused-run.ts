// A run that waits for approval. Its history stays here, so the caller can neither edit it nor use it twice.
import type { Message } from 'mcp-wasm-client';

export interface Paused {
  version: 1;
  messages: Message[];
  /** The calls that the caller was shown, and so may decide on. */
  pendingIds: string[];
}

export interface PausedRuns {
  getByName(name: string): { fetch(url: string, init: RequestInit): Promise<Response> };
}

interface Storage {
  get(key: string): Promise<string | undefined>;
  put(key: string, value: string): Promise<void>;
  setAlarm(time: number): Promise<void>;
  deleteAll(): Promise<void>;
}

const LIFETIME_MS = 60 * 60 * 1000;
/** A Durable Object's `fetch` needs a URL, but goes nowhere by it. */
const ADDRESS = 'http://localhost/';

/** Stores a run, and gives the id that resumes it. */
export async function keep(runs: PausedRuns, paused: Paused): Promise<string> {
  const id = crypto.randomUUID();
  await runs.getByName(id).fetch(ADDRESS, { method: 'PUT', body: JSON.stringify(paused) });
  return id;
}

/** Gives a run to the first who asks for it. */
export async function take(runs: PausedRuns, id: string): Promise<Paused | undefined> {
  const response = await runs.getByName(id).fetch(ADDRESS, { method: 'DELETE' });
  return response.ok ? response.json() : undefined;
}

/** A Durable Object rather than KV, since of two requests at once only one may get the run. */
export class PausedRun {
  readonly #storage: Storage;

  constructor(state: { storage: Storage }) {
    this.#storage = state.storage;
  }

  async fetch(request: Request): Promise<Response> {
    if (request.method === 'PUT') {
      await this.#storage.put('run', await request.text());
      await this.#storage.setAlarm(Date.now() + LIFETIME_MS);
      return new Response();
    }
    const run = await this.#storage.get('run');
    await this.#storage.deleteAll();
    return new Response(run, { status: run ? 200 : 404 });
  }

  alarm(): Promise<void> {
    return this.#storage.deleteAll();
  }
}
