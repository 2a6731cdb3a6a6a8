// The calls behind form.rs.
import { hold, peek } from '../json/web.js';

/** @import { Handle } from '../json/web.js' */

/** @param {Handle} strings */
export const encodeForm = (strings) => hold(String(new URLSearchParams(Object.entries(peek(strings)))));

/** @param {Handle} form */
export const decodeForm = (form) => hold(Object.fromEntries(new URLSearchParams(peek(form))));
