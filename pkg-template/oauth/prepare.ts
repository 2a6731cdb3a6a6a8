import { expectType, handler, plain, reading } from '../boundary.js';
import { McpError } from '../errors.js';
import type { Prepared } from '../options.js';
import type { OAuthOptions, OAuthStore } from './options.js';
import { handleOAuthCallback, isPage, PAGE_LOGINS, takeCallback } from './page-login.js';
import { pageStore } from './page-store.js';

export type { OAuthOptions };

type Entry = { key: string; value: string };

/** The store as wasm takes it. */
function adapt(store: OAuthStore) {
  for (const method of ['get', 'set', 'delete'] as const) expectType(`store.${method}`, store[method], 'function');
  return {
    get: async ({ key }: Entry) => store.get(key),
    set: async ({ key, value }: Entry) => store.set(key, value),
    delete: async ({ key }: Entry) => store.delete(key),
    lock: async ({ key }: Entry, signal: AbortSignal) =>
      store.lock &&
      new Promise((acquired, failed) => {
        const hold = () =>
          new Promise<void>((release) => {
            signal.addEventListener('abort', () => release());
            if (signal.aborted) release();
            acquired(release);
          });
        store.lock?.(key, hold).catch(failed);
      }),
  };
}

function loginOf(login: OAuthOptions['login']) {
  if (typeof login !== 'string') return handler('login', login);
  if (isPage() && Object.hasOwn(PAGE_LOGINS, login)) return PAGE_LOGINS[login];
  throw new McpError('config', "`login` must be a function or, in a page, 'popup' or 'redirect'.");
}

const ifFunction = <T>(name: string, value: string | Parameters<typeof handler<T>>[1]) =>
  typeof value === 'function' ? handler(name, value) : undefined;

/** Adds the store, the login and the rest of OAuth's callbacks. `auth` is the caller's settings object, if any. @internal */
export async function withOAuth(prepared: Prepared, auth: OAuthOptions | undefined): Promise<Prepared> {
  if (!auth) return prepared;
  const inPage = isPage();
  if (inPage && !isSecureContext) throw new McpError('config', 'OAuth needs a page on HTTPS or on localhost.');
  const [settings, oauth] = reading(() => {
    const { store, login = inPage ? 'popup' : undefined, ...data } = auth;
    if (inPage) {
      data.redirectUri ??= location.origin + location.pathname;
      if (!store) data.user ??= 'page';
    }
    const chosen = store ?? (inPage ? pageStore : undefined);
    const callbacks = {
      store: chosen && adapt(chosen),
      login: loginOf(login),
      callback: inPage && !data.callback ? takeCallback : undefined,
      assertion: ifFunction('assertion', data.assertion),
      idToken: ifFunction('enterprise.idToken', data.enterprise?.idToken),
    };
    return [plain(data), callbacks] as const;
  });
  if (oauth.callback) await handleOAuthCallback();
  return {
    ...prepared,
    settings: { ...prepared.settings, auth: settings },
    callbacks: { ...prepared.callbacks, oauth },
  };
}
