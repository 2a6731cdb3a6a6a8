import { reading } from './boundary.js';
import { McpClient as CoreClient, openClient } from './client.js';
import { signOut, withOAuth, type OAuthOptions } from './oauth/prepare.js';
import { optionsOf, prepare, type CoreOptions, type Prepared } from './options.js';
import { validate } from './validator.js';

export interface ClientOptions extends Omit<CoreOptions, 'auth'> {
  /** A bearer token, a function that gives one, or OAuth settings. */
  auth?: CoreOptions['auth'] | OAuthOptions;
}

/** @internal */
export function prepareFull({ auth, ...options }: ClientOptions): Promise<Prepared> {
  const oauth = typeof auth === 'object' && auth !== null ? auth : undefined;
  const core = {
    ...options,
    auth: oauth ? undefined : (auth as CoreOptions['auth']),
    validator: options.validator ?? validate,
  };
  return withOAuth(
    reading(() => prepare(core)),
    oauth,
  );
}

/** A connection to one MCP server. */
export class McpClient extends CoreClient {
  /** Connects, and finds the server's revision and transport from its URL alone. */
  static override async connect(target: string | URL | ClientOptions, more?: ClientOptions): Promise<McpClient> {
    const { signal, ...options } = reading(() => ({ ...more, ...optionsOf(target) }));
    return new McpClient(await openClient(await prepareFull(options), signal));
  }

  /** Revokes the OAuth tokens, and forgets them. */
  signOut(): Promise<void> {
    return signOut(this);
  }
}
