import { Provider } from './agent/models.js';
import { run, stream } from './agent/run.js';
import type { RunEvent, RunInput, RunOptions, RunResult } from './agent/types.js';
import { reading } from './boundary.js';
import { McpClient as CoreClient, openClient } from './client.js';
import { withOAuth, type OAuthOptions } from './oauth/prepare.js';
import { optionsOf, prepare, type CoreOptions, type Prepared } from './options.js';
import { validate } from './validator.js';

export interface ClientOptions extends Omit<CoreOptions, 'auth' | 'onSample'> {
  /** A bearer token, a function that gives one, or OAuth settings. */
  auth?: CoreOptions['auth'] | OAuthOptions;
  /** Answers the server's requests for a model's reply. A provider does so at your cost, with nobody asked. */
  onSample?: CoreOptions['onSample'] | Provider;
}

/** @internal */
export function prepareFull({ auth, onSample, ...options }: ClientOptions): Promise<Prepared> {
  const oauth = typeof auth === 'object' && auth !== null ? auth : undefined;
  const core = {
    ...options,
    auth: oauth ? undefined : (auth as CoreOptions['auth']),
    onSample: onSample instanceof Provider ? undefined : onSample,
    validator: options.validator ?? validate,
  };
  const prepared = reading(() => prepare(core));
  if (onSample instanceof Provider) prepared.callbacks.sampler = Provider.forWasm(onSample);
  return withOAuth(prepared, oauth);
}

/** A connection to one MCP server. */
export class McpClient extends CoreClient {
  /** Connects, and finds the server's revision and transport from its URL alone. */
  static override async connect(target: string | URL | ClientOptions, more?: ClientOptions): Promise<McpClient> {
    const { signal, ...options } = reading(() => ({ ...more, ...optionsOf(target) }));
    return new McpClient(await openClient(await prepareFull(options), signal));
  }

  /** Lets a model use this server's tools until it answers. */
  run(input: RunInput, options: RunOptions): Promise<RunResult> {
    return run(this, input, options);
  }

  /** As `run`, as events that end with `done`. Leaving the loop early aborts the run. */
  stream(input: RunInput, options: RunOptions): AsyncGenerator<RunEvent, void> {
    return stream(this, input, options);
  }

  /** Revokes the OAuth tokens, and forgets them. */
  signOut(): Promise<void> {
    return this.call(undefined, () => ({ kind: 'signOut' }));
  }
}
