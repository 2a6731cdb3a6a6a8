// Sending a person from a page to the authorization server, and receiving them when they come back.
import { heldLocks, pageStore } from './page-store.js';

/** The key of a callback that waits for `connect`, and of the address that a redirect left from. */
const CALLBACK = 'mcp-oauth.callback';
const RETURN_TO = 'mcp-oauth.return';
/** How long a page waits to be closed or replaced before it carries on. */
const LEAVING_MS = 3000;

export const isPage = () => 'document' in globalThis;

const stateOf = (url: string) => new URL(url).searchParams.get('state') ?? '';

/**
 * An opener policy can cut every tie to the popup, and make it look closed while it is open. So the callback comes over
 * a channel that is named after the login's state, and a Web Lock of that name says that somebody is listening.
 */
async function popup(address: string, signal: AbortSignal): Promise<string | undefined> {
  const state = stateOf(address);
  return navigator.locks.request(state, { mode: 'shared' }, () => {
    const opened = !signal.aborted && open(address, '_blank', 'popup,width=520,height=720');
    if (!opened) return undefined;
    // The login page has no business with this one.
    opened.opener = null;
    const channel = new BroadcastChannel(state);
    return new Promise<string | undefined>((resolve) => {
      channel.onmessage = ({ data }) => resolve(data);
      signal.addEventListener('abort', () => resolve(undefined));
    }).finally(() => channel.close());
  });
}

async function redirect(address: string): Promise<never> {
  // Leaving now would lose the tokens that another server's login or refresh is about to bring.
  for (const name of await heldLocks()) if (name.endsWith('.records')) await navigator.locks.request(name, () => {});
  sessionStorage.setItem(RETURN_TO, location.href);
  location.assign(address);
  return new Promise(() => {});
}

/** @internal */
export const PAGE_LOGINS = { popup, redirect };

async function receive(): Promise<boolean> {
  const [callback, here] = [location.href, new URL(location.href)];
  const state = stateOf(callback);
  if (!/^mcp-\d+-/.test(state)) return false;
  for (const name of ['code', 'state', 'iss', 'scope', 'session_state', 'error', 'error_description', 'error_uri'])
    here.searchParams.delete(name);
  const origin = new URL(sessionStorage.getItem(RETURN_TO) ?? here);
  const isElsewhere = origin.pathname !== here.pathname;
  sessionStorage.removeItem(RETURN_TO);
  history.replaceState(history.state, '', isElsewhere ? here : origin);

  if ((await heldLocks()).includes(state)) {
    new BroadcastChannel(state).postMessage(callback);
    close();
  } else {
    await pageStore.set(CALLBACK, callback);
    if (!isElsewhere) return true;
    location.replace(origin);
  }
  await new Promise((resolve) => setTimeout(resolve, LEAVING_MS));
  return true;
}

let receiving: Promise<boolean> | undefined;

/**
 * Deals with a login's callback in this page's address, and says whether there was one. A popup hands it over and
 * closes; after a redirect it is kept for the next `connect`. `connect` calls this itself, so only a page that doesn't
 * connect as it loads has to.
 */
export const handleOAuthCallback = (): Promise<boolean> =>
  (receiving ??= isPage() ? receive() : Promise.resolve(false));

/** The callback that is waiting, once, if its state starts with `prefix`. @internal */
export async function takeCallback(prefix: string): Promise<string | undefined> {
  const callback = await pageStore.get(CALLBACK);
  if (!callback || !stateOf(callback).startsWith(prefix)) return undefined;
  await pageStore.delete(CALLBACK);
  return callback;
}
