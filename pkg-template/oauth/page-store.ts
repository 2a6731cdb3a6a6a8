// A page's default store: ciphertext in IndexedDB, under a key that only open tabs have.
//
// Each tab keeps the key in its sessionStorage, which survives a redirect and a reload, and holds a shared Web Lock that
// is named after it, which is how a new tab learns it.
import type { OAuthStore } from './options.js';

const NAME = 'mcp-oauth';
const KEY_LOCK = `${NAME}.key.`;
/** How long ciphertext is kept for a tab that holds no lock because it is away at another site. */
const KEEP_MS = 7 * 24 * 3_600_000;

interface Sealed {
  iv: Uint8Array<ArrayBuffer>;
  data: ArrayBuffer;
  savedAt: number;
}

/** The names of the Web Locks that this origin's tabs hold. */
export const heldLocks = async () => ((await navigator.locks.query()).held ?? []).map(({ name }) => name ?? '');

const digest = (text: string) => crypto.subtle.digest('SHA-256', new TextEncoder().encode(text));

/** Names a secret's entries without giving it away. */
const prefixOf = async (secret: string) => `${new Uint32Array(await digest(`name ${secret}`), 0, 2)}.`;

/** Runs one transaction. A connection that stayed open would block the page from clearing its storage. */
function transact<T>(mode: IDBTransactionMode, act: (entries: IDBObjectStore) => IDBRequest<T>): Promise<T> {
  return new Promise<IDBDatabase>((resolve, reject) => {
    const opening = indexedDB.open(NAME);
    opening.onupgradeneeded = () => opening.result.createObjectStore(NAME);
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = () => reject(opening.error);
  }).then(
    (database) =>
      new Promise((resolve, reject) => {
        const transaction = database.transaction(NAME, mode);
        const request = act(transaction.objectStore(NAME));
        transaction.oncomplete = () => resolve(request.result);
        transaction.onabort = () => reject(transaction.error);
        database.close();
      }),
  );
}

function prune(livePrefixes: string[]) {
  return transact('readwrite', (entries) => {
    const walk = entries.openCursor();
    walk.onsuccess = () => {
      const entry = walk.result;
      const isLive = livePrefixes.some((prefix) => String(entry?.key).startsWith(prefix));
      if (entry && !isLive && entry.value.savedAt < Date.now() - KEEP_MS) entry.delete();
      entry?.continue();
    };
    return walk;
  });
}

/** Finds or makes the key. Tabs take turns, so that two that open together agree. */
const unlock = () =>
  navigator.locks.request(NAME, async () => {
    const live = (await heldLocks())
      .filter((name) => name.startsWith(KEY_LOCK))
      .map((name) => name.slice(KEY_LOCK.length));
    const secret = sessionStorage.getItem(NAME) ?? live[0] ?? crypto.getRandomValues(new Uint32Array(8)).join('-');
    sessionStorage.setItem(NAME, secret);
    await new Promise((held, failed) =>
      navigator.locks.request(KEY_LOCK + secret, { mode: 'shared' }, () => new Promise(() => held(true))).catch(failed),
    );
    await prune(await Promise.all([secret, ...live].map(prefixOf)));
    const key = await crypto.subtle.importKey('raw', await digest(secret), 'AES-GCM', false, ['encrypt', 'decrypt']);
    return { key, prefix: await prefixOf(secret) };
  });

let unlocking: ReturnType<typeof unlock> | undefined;

/** Unlocks once. A failure is not remembered, since storage may be out of reach for only a moment. */
const vault = () =>
  (unlocking ??= unlock().catch((error: unknown) => {
    unlocking = undefined;
    throw error;
  }));

export const pageStore = {
  async get(name: string) {
    const { key, prefix } = await vault();
    const sealed = await transact<Sealed | undefined>('readonly', (entries) => entries.get(prefix + name));
    return (
      sealed &&
      new TextDecoder().decode(await crypto.subtle.decrypt({ name: 'AES-GCM', iv: sealed.iv }, key, sealed.data))
    );
  },
  async set(name: string, value: string) {
    const { key, prefix } = await vault();
    const iv = crypto.getRandomValues(new Uint8Array(12));
    const data = await crypto.subtle.encrypt({ name: 'AES-GCM', iv }, key, new TextEncoder().encode(value));
    await transact('readwrite', (entries) =>
      entries.put({ iv, data, savedAt: Date.now() } satisfies Sealed, prefix + name),
    );
  },
  async delete(name: string) {
    const { prefix } = await vault();
    await transact('readwrite', (entries) => entries.delete(prefix + name));
  },
  lock: (name: string, work: () => Promise<void>) => navigator.locks.request(name, work),
} satisfies OAuthStore;
