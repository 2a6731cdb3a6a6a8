// The platform's promises, timers and fetch, in shapes that Rust can poll and cancel cheaply.

/**
 * The outcome of a promise. `state` is 0 while pending, 1 when fulfilled and 2 when rejected.
 * @typedef {{ state: number, value: unknown, slot: number, cancel: (() => void) | undefined }} Cell
 */

/**
 * @typedef {object} Exchange
 * @property {AbortController} controller
 * @property {ReadableStream<Uint8Array> | null} [body]
 * @property {ReadableStreamDefaultReader<Uint8Array>} [reader]
 * @property {TextDecoder} [decoder]
 * @property {boolean} [isOver]
 */

/** How long a stream may stay open after its answer before its connection is given up. */
const LINGER_MS = 50;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** @type {Set<Cell>} */
const pending = new Set();
/** @type {(slot: number) => void} */
let wake;

/** @param {(slot: number) => void} callback */
export function onSettled(callback) {
  wake = callback;
}

/** @param {() => void} [cancel] @returns {Cell} */
function open(cancel) {
  const cell = { state: 0, value: undefined, slot: -1, cancel };
  pending.add(cell);
  return cell;
}

/** @param {Cell} cell @param {number} state @param {unknown} [value] */
function settle(cell, state, value) {
  if (!pending.delete(cell)) return;
  cell.state = state;
  cell.value = value;
  if (cell.slot >= 0) wake(cell.slot);
}

/** @param {Promise<unknown>} promise @param {() => void} [cancel] */
export function watch(promise, cancel) {
  const cell = open(cancel);
  promise.then(
    (value) => settle(cell, 1, value),
    (reason) => settle(cell, 2, reason),
  );
  return cell;
}

/** @param {Cell} cell @param {number} slot */
export function poll(cell, slot) {
  cell.slot = slot;
  return cell.state;
}

/** @param {Cell} cell */
export const outcome = (cell) => cell.value;

/** @param {Cell} cell */
export function release(cell) {
  if (pending.delete(cell)) cell.cancel?.();
}

/** Gives the function that cancels everything, for use after a trap, when Rust can no longer do so. */
export const releaser = () => () => pending.forEach(release);

/** @param {number} ms */
export function sleep(ms) {
  const cell = open(() => clearTimeout(timer));
  const timer = setTimeout(settle, Math.min(ms, LONGEST_TIMER_MS), cell, 1);
  return cell;
}

/** @param {(value: unknown, signal: AbortSignal) => Promise<unknown>} callback @param {unknown} value */
export function ask(callback, value) {
  const controller = new AbortController();
  return watch(callback(value, controller.signal), () => controller.abort());
}

/** @param {(value: unknown) => void} callback @param {unknown} value */
export const tell = (callback, value) => callback(value);

/** @returns {Exchange} */
export const newExchange = () => ({ controller: new AbortController() });

/** @param {Exchange} exchange @param {typeof fetch | undefined} custom @param {string} url @param {RequestInit} init */
export function send(exchange, custom, url, init) {
  const request = async () => {
    init.signal = exchange.controller.signal;
    const response = await (custom ?? fetch)(url, init);
    if (!response?.headers?.get) throw new TypeError('fetch did not give a Response');
    exchange.body = response.body;
    if (exchange.isOver) stopReading(exchange);
    return response;
  };
  return watch(request(), () => end(exchange, false));
}

/** Gives `{ text, bytes }`, or nothing at the end. @param {Exchange} exchange */
export function read(exchange) {
  const next = async () => {
    const chunk = (await (exchange.reader ??= exchange.body?.getReader())?.read())?.value;
    exchange.isOver ||= !chunk;
    return (
      chunk && { text: (exchange.decoder ??= new TextDecoder()).decode(chunk, { stream: true }), bytes: chunk.length }
    );
  };
  return watch(next(), () => end(exchange, false));
}

/** @param {Exchange} exchange */
function stopReading(exchange) {
  const stop = async () => {
    // A caller's own `fetch` may ignore the signal, so the body is cancelled as well.
    const cancelled = (exchange.reader ?? exchange.body)?.cancel();
    exchange.controller.abort();
    await cancelled;
  };
  // It fails if the stream is broken already, or belongs to another request of a Worker.
  stop().catch(() => {});
}

/** @param {Exchange} exchange @param {boolean} isAboutToEnd */
export function end(exchange, isAboutToEnd) {
  if (exchange.isOver) return;
  exchange.isOver = true;
  if (!isAboutToEnd) return stopReading(exchange);
  // Reading to the end keeps the connection for the next request; stopping early would close it.
  const drain = async () => {
    const reader = (exchange.reader ??= exchange.body?.getReader());
    for (let chunks = 0; chunks < 8; chunks++) if (!(await reader?.read())?.value) return;
    stopReading(exchange);
  };
  const timer = setTimeout(stopReading, LINGER_MS, exchange);
  const finish = () => clearTimeout(timer);
  drain().then(finish, finish);
}

/** @param {string} address @param {string | undefined} base */
export function parseUrl(address, base) {
  try {
    const { href, origin, hostname, pathname, username, password } = new URL(
      address,
      base ?? (pageOrigin() && location.href),
    );
    return { href, origin, hostname, pathname, hasLogin: Boolean(username || password) };
  } catch {
    return undefined;
  }
}

/** The origin of the page or the web worker; nothing in any other runtime. */
export const pageOrigin = () =>
  'document' in globalThis || 'importScripts' in globalThis ? globalThis.location?.origin : undefined;

/** @param {string} text */
export const base64 = (text) =>
  btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(''));

/** What was thrown, as text. Node's `fetch` keeps the real reason in `cause`. @param {unknown} thrown */
export function describe(thrown) {
  try {
    const { message, cause } = Object(thrown);
    const reason = cause?.code ?? cause?.message;
    return `${message ?? thrown}${reason ? ` (${reason})` : ''}`;
  } catch {
    return 'an unreadable error';
  }
}
