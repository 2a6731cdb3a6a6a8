// The platform's promises, timers and addresses, in shapes that Rust can wait for and cancel cheaply.
import { attempt, hold, peek } from '../json/web.js';

/** @import { Handle } from '../json/web.js' */

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** How to cancel the work in each of Rust's slots, until it is over. @type {((() => void) | undefined)[]} */
const working = [];
/** @type {(slot: number, outcome: Handle) => void} */
let settle;

/** @param {typeof settle} callback */
export function onSettled(callback) {
  settle = callback;
}

/** Gives the function that ends the work. `stop` must be a new function. @param {number} slot @param {() => void} stop */
function begin(slot, stop) {
  working[slot] = stop;
  return (/** @type {unknown} */ value, sign = 1) => {
    // Cancelled work may still end, when its slot has gone to other work.
    if (working[slot] !== stop) return;
    working[slot] = undefined;
    settle(slot, sign * hold(value));
  };
}

/**
 * Tells Rust what `convert` makes of what `start` gives, or what either throws.
 * @template T @param {number} slot @param {() => T} start @param {(value: Awaited<T>) => unknown} convert
 */
export async function watch(slot, start, stop = () => {}, convert = (value) => value) {
  const finish = begin(slot, stop);
  try {
    finish(convert(await start()));
  } catch (thrown) {
    finish(thrown, -1);
  }
}

/** @param {number} slot */
export function cancel(slot) {
  const stop = working[slot];
  working[slot] = undefined;
  stop?.();
}

/** For use after a trap, when Rust can no longer do so. */
export const cancelAll = () => working.forEach((_, slot) => cancel(slot));

/** @param {number} slot @param {number} ms */
export function sleep(slot, ms) {
  const finish = begin(slot, () => clearTimeout(timer));
  const timer = setTimeout(finish, Math.min(ms, LONGEST_TIMER_MS));
}

/** Calls an async function. @param {number} slot @param {Handle} callback @param {Handle} value */
export function ask(slot, callback, value) {
  const controller = new AbortController();
  watch(
    slot,
    () => peek(callback)(peek(value), controller.signal),
    () => controller.abort(),
  );
}

/** @param {Handle} callback @param {Handle} value */
export const tell = (callback, value) => void peek(callback)(peek(value));

/** @param {Handle} address @param {Handle} base */
export const parseUrl = (address, base) =>
  attempt(() => {
    const url = new URL(peek(address), peek(base) ?? pageLocation()?.href);
    const { href, origin, hostname, pathname } = url;
    return { href, origin, hostname, pathname, hasLogin: Boolean(url.username || url.password) };
  });

/** Of the page or the web worker; nothing in any other runtime. */
const pageLocation = () =>
  'document' in globalThis || 'importScripts' in globalThis ? globalThis.location : undefined;

export const pageOrigin = () => hold(pageLocation()?.origin);

/** @param {Handle} text */
export const base64 = (text) =>
  hold(btoa(Array.from(new TextEncoder().encode(peek(text)), (byte) => String.fromCharCode(byte)).join('')));

/** @param {Handle} date */
export const parseDate = (date) => Date.parse(peek(date));

/** What was thrown, as text. Node's `fetch` keeps the real reason in `cause`. @param {Handle} thrown */
export function describe(thrown) {
  try {
    const { message, cause } = Object(peek(thrown));
    const reason = cause?.code ?? cause?.message;
    return hold(`${message ?? peek(thrown)}${reason ? ` (${reason})` : ''}`);
  } catch {
    return hold('an unreadable error');
  }
}

/** @param {Handle} text */
export const percentDecoded = (text) => attempt(() => decodeURIComponent(peek(text)));
