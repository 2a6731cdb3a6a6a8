// One `fetch` and the reading of its body, behind fetch.rs.
import { hold, peek } from '../json/web.js';
import { watch } from './host.js';

/** @import { Handle } from '../json/web.js' */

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

export const newExchange = () => hold({ controller: new AbortController() });

/** @param {number} slot @param {Handle} handle @param {Handle} custom @param {Handle} url @param {Handle} options */
export function send(slot, handle, custom, url, options) {
  /** @type {Exchange} */
  const exchange = peek(handle);
  const init = peek(options);
  init.signal = exchange.controller.signal;
  const take = (/** @type {Response} */ response) => {
    if (!response?.headers?.get) throw new TypeError('fetch did not give a Response');
    exchange.body = response.body;
    if (exchange.isOver) stopReading(exchange);
    return response;
  };
  watch(
    slot,
    () => (peek(custom) ?? fetch)(peek(url), init),
    () => stopReading(exchange),
    take,
  );
}

/** @param {Exchange} exchange */
const nextBytes = (exchange) => (exchange.reader ??= exchange.body?.getReader())?.read();

/** Gives `{ text, bytes }`, or nothing at the end. @param {number} slot @param {Handle} handle */
export function read(slot, handle) {
  /** @type {Exchange} */
  const exchange = peek(handle);
  const decode = (/** @type {{ value?: Uint8Array } | undefined} */ outcome) => {
    const chunk = outcome?.value;
    exchange.isOver ||= !chunk;
    return (
      chunk && { text: (exchange.decoder ??= new TextDecoder()).decode(chunk, { stream: true }), bytes: chunk.length }
    );
  };
  watch(
    slot,
    () => nextBytes(exchange),
    () => stopReading(exchange),
    decode,
  );
}

/** @param {Exchange} exchange */
function stopReading(exchange) {
  exchange.isOver = true;
  const stop = async () => {
    // A caller's own `fetch` may ignore the signal, so the body is cancelled as well.
    const cancelled = (exchange.reader ?? exchange.body)?.cancel();
    exchange.controller.abort();
    await cancelled;
  };
  // It fails if the stream is broken already, or belongs to another request of a Worker.
  stop().catch(() => {});
}

/** @param {Handle} handle @param {number} isAboutToEnd */
export function end(handle, isAboutToEnd) {
  /** @type {Exchange} */
  const exchange = peek(handle);
  if (exchange.isOver) return;
  if (!isAboutToEnd) return stopReading(exchange);
  // Reading to the end keeps the connection for the next request; stopping early would close it.
  const drain = async () => {
    for (let chunks = 0; chunks < 8; chunks++) if (!(await nextBytes(exchange))?.value) return;
    stopReading(exchange);
  };
  const timer = setTimeout(stopReading, LINGER_MS, exchange);
  const finish = () => clearTimeout(timer);
  drain().then(finish, finish);
}
