// One server as the page knows it: its connection and what it offers.
import {
  McpClient,
  McpError,
  type ClientOptions,
  type Prompt,
  type Resource,
  type ResourceTemplate,
  type Tool,
} from 'mcp-wasm-client';
import { Store } from '../ui/store.ts';
import { messageOf } from '../ui/widgets.ts';
import { loggedFetch, note } from '../wire/log.ts';
import { askForReply, askUser } from './questions.ts';

export interface ServerSettings {
  name: string;
  /** Plain data, so that it can be kept. */
  options: ClientOptions;
  /** Whether these settings are kept for the next visit. */
  isKept?: boolean;
}

export interface Catalog {
  tools: Tool[];
  resources: (Resource | ResourceTemplate)[];
  prompts: Prompt[];
}

export type Kind = keyof Catalog;

export type ServerState =
  | { status: 'connecting' }
  | { status: 'failed'; error: unknown }
  | { status: 'connected'; client: McpClient; catalog: Catalog; listErrors: Partial<Record<Kind, unknown>> };

const KINDS: Kind[] = ['tools', 'resources', 'prompts'];

async function list(client: McpClient, kind: Kind): Promise<Catalog[Kind]> {
  if (kind === 'tools') return client.listTools();
  if (!client.capabilities[kind]) return [];
  if (kind === 'prompts') return client.listPrompts();
  return (await Promise.all([client.listResources(), client.listResourceTemplates()])).flat();
}

export class Server extends Store<ServerState> {
  readonly settings: ServerSettings;
  #attempt = new AbortController();

  constructor(settings: ServerSettings) {
    super({ status: 'connecting' });
    this.settings = settings;
  }

  #options(): ClientOptions {
    const { name, options } = this.settings;
    return {
      ...options,
      fetch: loggedFetch(name),
      onElicit: (request, { signal }) => askUser(name, request, signal),
      onSample: (request, { signal }) => askForReply(name, request, signal),
      onLog: ({ level, data }) => note(name, level, typeof data === 'string' ? data : JSON.stringify(data ?? null)),
      onWarning: (message) => note(name, 'warning', message),
    };
  }

  /** Connects, or connects again. A failure becomes the server's state. */
  async connect(): Promise<void> {
    this.disconnect();
    const { signal } = (this.#attempt = new AbortController());
    this.set({ status: 'connecting' });
    try {
      const client = await McpClient.connect({ ...this.#options(), signal });
      signal.addEventListener('abort', () => void client.close());
      const catalog: Catalog = { tools: [], resources: [], prompts: [] };
      const state = { status: 'connected', client, catalog, listErrors: {} as Record<Kind, unknown> } as const;
      const refresh = async (kind: Kind) => {
        try {
          Object.assign(catalog, { [kind]: await list(client, kind) });
          state.listErrors[kind] = undefined;
        } catch (error) {
          state.listErrors[kind] = error;
        }
      };
      const publish = () => signal.aborted || this.set(state);
      await Promise.all(KINDS.map(refresh));
      publish();
      this.#followLists(client, signal, (kind) => refresh(kind).then(publish));
    } catch (error) {
      if (!signal.aborted) this.set({ status: 'failed', error });
    }
  }

  #followLists(client: McpClient, signal: AbortSignal, onChange: (kind: Kind) => void): void {
    const changing = KINDS.filter((kind) => client.capabilities[kind]?.listChanged);
    if (!changing.length) return;
    const watch = Object.fromEntries(changing.map((kind) => [kind, true]));
    client
      .subscribe(watch, ({ type }) => type !== 'resource' && onChange(type), { signal })
      .catch((error) => signal.aborted || note(this.settings.name, 'warning', messageOf(error)));
  }

  async logOut(): Promise<void> {
    if (this.value.status !== 'connected') return;
    const loggedOut = () => new McpError('unauthorized', 'You have logged out.');
    const error = await this.value.client.signOut().then(loggedOut, (failure) => failure);
    this.disconnect();
    this.set({ status: 'failed', error });
  }

  disconnect(): void {
    this.#attempt.abort();
  }
}
