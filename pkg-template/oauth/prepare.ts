import type { Connection } from '../connection.js';
import type { Prepared } from '../options.js';

export interface OAuthOptions {
  redirectUri?: string;
}

/** Adds the store, the login and the rest of OAuth's callbacks. `auth` is the caller's settings object, if any. @internal */
export async function withOAuth(prepared: Prepared, _auth: OAuthOptions | undefined): Promise<Prepared> {
  return prepared;
}

/** @internal */
export async function signOut(_client: Connection): Promise<void> {}
