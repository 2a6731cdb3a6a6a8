// The JavaScript values behind web.rs, and the operations on them. Each is one crossing, and none throws.
//
// Rust holds a value by a handle: its slot in `values` times eight, plus its kind. So a handle is never zero, which
// makes `Option<Json>` one word, and asking for a kind takes no crossing. A `JsValue` has neither property.

/** @typedef {number} Handle */

const [MISSING, NULL, FALSE, TRUE] = [8, 17, 26, 34];
const [NUMBER, STRING, ARRAY, OBJECT] = [3, 4, 5, 6];

/** The first slots are fixed. @type {any[]} */
const values = [undefined, undefined, null, false, true];
/** @type {number[]} */
const vacant = [];

/** @param {unknown} value @param {number} kind @returns {Handle} */
function store(value, kind) {
  const slot = vacant.pop() ?? values.length;
  values[slot] = value;
  return slot * 8 + kind;
}

/** @param {unknown} value @returns {Handle} */
export function hold(value) {
  if (value === undefined) return MISSING;
  if (typeof value === 'string') return store(value, STRING);
  if (typeof value === 'number') return store(value, NUMBER);
  if (typeof value === 'boolean') return value ? TRUE : FALSE;
  if (value === null) return NULL;
  try {
    return store(value, Array.isArray(value) ? ARRAY : OBJECT);
  } catch {
    return store(value, OBJECT); // A revoked proxy, which `stringify` goes on to refuse.
  }
}

/** @param {Handle} handle */
export const peek = (handle) => values[handle >> 3];

/** @param {Handle} handle */
export function release(handle) {
  values[handle >> 3] = undefined;
  vacant.push(handle >> 3);
}

/** For a new instance of the module, after a trap. */
export function releaseAll() {
  values.length = (TRUE >> 3) + 1;
  vacant.length = 0;
}

/** A handle on what `make` gives, or the negative of one on what it throws. @param {() => unknown} make */
export function attempt(make) {
  try {
    return hold(make());
  } catch (thrown) {
    return -hold(thrown);
  }
}

/** @param {unknown} value @returns {value is Record<string, unknown>} */
const isRecord = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

/** @param {Handle} text */
export const parse = (text) => attempt(() => JSON.parse(peek(text)));

/** It fails on a cycle or a `BigInt`. @param {Handle} value */
export const stringify = (value) => attempt(() => JSON.stringify(peek(value)) ?? 'null');

/** @param {Handle} value */
export const canonical = (value) =>
  attempt(() =>
    JSON.stringify(peek(value) ?? null, (_, item) =>
      isRecord(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
    ),
  );

/** @param {Handle} left @param {Handle} right */
export const same = (left, right) => peek(left) === peek(right);

/** Own members only, so that a tool named `constructor` is just a name. @param {Handle} object @param {Handle} key */
export const member = (object, key) =>
  Object.hasOwn(peek(object), peek(key)) ? hold(peek(object)[peek(key)]) : MISSING;

/** @param {Record<string, unknown>} object @param {string} key @param {unknown} value */
function set(object, key, value) {
  if (value === undefined) {
    if (key in object) delete object[key];
  } else if (key === '__proto__') {
    Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
  } else {
    object[key] = value;
  }
}

/** @param {Handle} object @param {Handle} key @param {Handle} value */
export const setMember = (object, key, value) => set(peek(object), peek(key), peek(value));

/** @param {Handle} object @param {Handle} source */
export function merge(object, source) {
  for (const key of Object.keys(peek(source))) set(peek(object), key, peek(source)[key]);
}

/** @param {Handle} array @param {Handle} item */
export const includes = (array, item) => peek(array).includes(peek(item));

/** @param {Handle} source */
export const copy = (source) => store((source & 7) === OBJECT ? { ...peek(source) } : {}, OBJECT);

/** @param {Handle} object */
export const keys = (object) => store((object & 7) === OBJECT ? Object.keys(peek(object)) : [], ARRAY);

/** @param {Handle} array @param {number} index */
export const at = (array, index) => hold(peek(array)[index]);

/** @param {Handle} array @param {Handle} item */
export const push = (array, item) => peek(array).push(peek(item));

/** A copy without the null members; nothing if there is none. @param {Handle} object */
export function withoutNulls(object) {
  const value = peek(object);
  for (const key in value) {
    if (value[key] === null) return hold(Object.fromEntries(Object.entries(value).filter(([, item]) => item !== null)));
  }
  return MISSING;
}

/** @param {Handle} root @param {Handle} name */
export function mentionsKey(root, name) {
  // A list rather than recursion, since a server chooses the depth.
  const [pending, key] = [[peek(root)], peek(name)];
  for (let value; (value = pending.pop());) {
    if (Array.isArray(value)) {
      for (const item of value) if (item && typeof item === 'object') pending.push(item);
      continue;
    }
    for (const name in value) {
      if (name === key) return true;
      const item = value[name];
      if (item && typeof item === 'object') pending.push(item);
    }
  }
  return false;
}

/** Of a string or an array. @param {Handle} value */
export const length = (value) => peek(value).length;

/** @param {Handle} text @param {Handle} needle @param {number} from */
export const find = (text, needle, from) => peek(text).indexOf(peek(needle), from);

/** @param {Handle} text @param {Handle} prefix */
export const startsWith = (text, prefix) => peek(text).startsWith(peek(prefix));

/** @param {Handle} text @param {number} start @param {number} end */
export const slice = (text, start, end) => store(peek(text).slice(start, end), STRING);

/** @param {Handle} text @param {Handle} tail */
export const concat = (text, tail) => store(peek(text) + peek(tail), STRING);

/** @param {Handle} text @param {Handle} separator */
export const split = (text, separator) => store(peek(text).split(peek(separator)), ARRAY);

/** @param {Handle} text */
export const trim = (text) => store(peek(text).trim(), STRING);

/** @param {Handle} text */
export const lowercase = (text) => store(peek(text).toLowerCase(), STRING);

/** @param {Handle} text */
export const wellFormed = (text) => store(peek(text).toWellFormed(), STRING);

export { hold as holdNumber, hold as holdString, peek as number, peek as string };
