// The WebCrypto calls behind crypto.rs.
import { attempt, peek } from '../json/web.js';
import { watch } from './host.js';

/** @import { Handle } from '../json/web.js' */

/** @type {Record<string, { name: string, hash?: string, namedCurve?: string, saltLength?: number }>} */
const ALGORITHMS = {
  ES256: { name: 'ECDSA', hash: 'SHA-256', namedCurve: 'P-256' },
  ES384: { name: 'ECDSA', hash: 'SHA-384', namedCurve: 'P-384' },
  RS256: { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' },
  PS256: { name: 'RSA-PSS', hash: 'SHA-256', saltLength: 32 },
  EdDSA: { name: 'Ed25519' },
};

/** @param {ArrayBuffer} bytes */
const base64 = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes)));

/** @param {ArrayBuffer} bytes */
const base64url = (bytes) => base64(bytes).replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');

/** @param {string} text */
const digestOf = async (text) => base64url(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(text)));

async function newKey() {
  const pair = await crypto.subtle.generateKey({ name: 'ECDSA', namedCurve: 'P-256' }, true, ['sign']);
  const { kty, crv, x, y } = await crypto.subtle.exportKey('jwk', pair.publicKey);
  const der = await crypto.subtle.exportKey('pkcs8', pair.privateKey);
  return { pem: `-----BEGIN PRIVATE KEY-----\n${base64(der)}\n-----END PRIVATE KEY-----\n`, jwk: { kty, crv, x, y } };
}

/** @param {string} name @param {string} pem @param {string} content */
async function signatureOf(name, pem, content) {
  const algorithm = ALGORITHMS[name] ?? name;
  const der = Uint8Array.from(atob(pem.replace(/-----[^-]+-----/g, '')), (character) => character.charCodeAt(0));
  const key = await crypto.subtle.importKey('pkcs8', der, algorithm, false, ['sign']);
  return base64url(await crypto.subtle.sign(algorithm, key, new TextEncoder().encode(content)));
}

export const random = () => attempt(() => base64url(crypto.getRandomValues(new Uint8Array(32)).buffer));

/** @param {number} slot @param {Handle} text */
export const sha256 = (slot, text) => watch(slot, () => digestOf(peek(text)));

/** @param {number} slot */
export const generateKey = (slot) => watch(slot, () => newKey());

/** @param {number} slot @param {Handle} name @param {Handle} pem @param {Handle} content */
export const sign = (slot, name, pem, content) => watch(slot, () => signatureOf(peek(name), peek(pem), peek(content)));
