import type { Awaitable, HandlerContext } from '../boundary.js';

/** Strings by key, such as a `Map`. The values are secrets. */
export interface OAuthStore {
  get(key: string): Awaitable<string | null | undefined>;
  set(key: string, value: string): unknown;
  delete(key: string): unknown;
  /** Runs `work` while nobody else who shares the store does so for `key`. Without it, locks hold within one process. */
  lock?(key: string, work: () => Promise<void>): Promise<unknown>;
}

/** A JWT, or a function that gives a fresh one. */
type Jwt = string | ((audience: { issuer: string; resource?: string }, context: HandlerContext) => Awaitable<string>);

/** In a page, `{}` is enough. */
export interface OAuthOptions {
  /**
   * How a person is asked: `'popup'` by default in a page. A function shows them the address, and gives the URL that
   * they were sent back to. If it gives nothing, or there is no way to ask, the error has an `authorizationUrl`.
   */
  login?: 'popup' | 'redirect' | ((address: string, context: HandlerContext) => Awaitable<string | URL | void>);
  /** Where the person is sent back to. In a page, its own address without the query. */
  redirectUri?: string | URL;
  /** The URL that a person came back to, which finishes a login that was started with the same `store` and `user`. */
  callback?: string | URL;
  /** By default, encrypted storage that ends with the last tab in a page, and this client's memory elsewhere. */
  store?: OAuthStore;
  /** Whose credentials these are. A `store` needs it. */
  user?: string;

  /** The id of a client that is registered already. Without it, the client registers itself. */
  clientId?: string;
  clientSecret?: string;
  /** A PKCS #8 key in PEM form, in place of a secret. */
  privateKey?: string;
  /** The key's algorithm, `'ES256'` by default. */
  algorithm?: 'ES256' | 'ES384' | 'RS256' | 'PS256' | 'EdDSA';
  keyId?: string;
  /** The address of the client's metadata document, which is its id wherever that is supported. */
  clientMetadataUrl?: string | URL;
  /** Further fields to register, such as `logo_uri`. */
  clientMetadata?: Record<string, unknown>;

  /** The only authorization server to use. */
  issuer?: string;
  /** Fields that replace those of the authorization server's metadata. */
  serverMetadata?: Record<string, unknown>;
  /** Replaces the scopes that the server suggests. */
  scope?: string | string[];
  /** Replaces the resource indicator. `false` sends none. */
  resource?: string | false;
  /** Further parameters of the address that the person visits. `prompt: null` removes that one. */
  params?: Record<string, string | null>;
  /** Further parameters of token requests. */
  tokenParams?: Record<string, string>;
  /** Whether tokens are bound to a key. By default they are if the server requires it. */
  dpop?: boolean;

  /** Logs in as the client itself, with its secret or its key. */
  grant?: 'client_credentials';
  /** Logs in with a JWT, such as a workload's identity. */
  assertion?: Jwt;
  /** Logs in with an ID token, which the company's identity provider exchanges for a grant. */
  enterprise?: { tokenEndpoint: string | URL; idToken: Jwt; clientId?: string; clientSecret?: string };
}
