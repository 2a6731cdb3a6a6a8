// The operations on JavaScript values behind web.rs. Each is one crossing, and none throws unless it says so.

/** @param {unknown} value @returns {value is Record<string, unknown>} */
const isRecord = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

/** The position of the value's kind in Rust's `Kind`. @param {unknown} value */
export function kind(value) {
  if (value === undefined) return 0;
  if (value === null) return 1;
  if (typeof value === 'boolean') return 2;
  if (typeof value === 'number') return 3;
  if (typeof value === 'string') return 4;
  try {
    return Array.isArray(value) ? 5 : 6;
  } catch {
    return 6; // A revoked proxy, which `stringify` goes on to refuse.
  }
}

/** Own members only, so that a tool named `constructor` is just a name. @param {unknown} value @param {string} key */
export const member = (value, key) => (isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined);

/** @param {Record<string, unknown>} object @param {string} key @param {unknown} value */
export function setMember(object, key, value) {
  if (value === undefined) {
    if (key in object) delete object[key];
  } else if (key === '__proto__') {
    Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
  } else {
    object[key] = value;
  }
}

/** @param {unknown} value */
export const copy = (value) => (isRecord(value) ? { ...value } : {});

/** @param {unknown} value */
export const keys = (value) => (isRecord(value) ? Object.keys(value) : []);

/** @param {unknown} value */
export const count = (value) => (Array.isArray(value) ? value.length : 0);

/** @param {unknown} value @param {number} index */
export const at = (value, index) => (Array.isArray(value) ? value[index] : undefined);

/** @param {unknown} value */
export function withoutNulls(value) {
  if (!isRecord(value)) return value;
  for (const key in value) {
    if (value[key] === null) return Object.fromEntries(Object.entries(value).filter(([, item]) => item !== null));
  }
  return value;
}

/** @param {unknown} root @param {string} key */
export function mentionsKey(root, key) {
  // A list rather than recursion, since a server chooses the depth.
  const pending = [root];
  for (let value; (value = /** @type {Record<string, unknown>} */ (pending.pop()));) {
    for (const name in value) {
      if (name === key) return true;
      const item = value[name];
      if (item && typeof item === 'object') pending.push(item);
    }
  }
  return false;
}

/** Throws on a cycle or a `BigInt`. @param {unknown} value */
export const stringify = (value) => JSON.stringify(value) ?? 'null';

/** Throws as `stringify` does. @param {unknown} value */
export const canonical = (value) =>
  JSON.stringify(value ?? null, (_, item) =>
    isRecord(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );

/** @param {string} text */
export const length = (text) => text.length;

/** @param {string} text @param {string} needle @param {number} from */
export const find = (text, needle, from) => text.indexOf(needle, from);

/** @param {string} text @param {string} prefix */
export const startsWith = (text, prefix) => text.startsWith(prefix);

/** @param {string} text @param {number} start @param {number} end */
export const slice = (text, start, end) => text.slice(start, end);

/** @param {string} text */
export const wellFormed = (text) => text.toWellFormed();

/** @param {string} left @param {string} right */
export const concat = (left, right) => left + right;
