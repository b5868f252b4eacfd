// The extension's storage, shared by its worker and its pages.

/**
 * @typedef {{url: string, token: string, who?: string, member?: string, oauth?: Grant}} Server
 * @typedef {{clientId: string, tokenEndpoint: string, revocationEndpoint: string, refreshToken: string}} Grant
 * @typedef {{seconds: number, visits: number, lastVisit: string, saved: number, at: number}} Interest
 * @typedef {object} Stored
 * @property {Server | null} server
 * @property {string[]} sites Origins on which reading and searches are captured.
 * @property {number} readingSeconds How long a page is read before it is captured.
 * @property {Record<string, Interest>} interests By a digest of the page or the search.
 * @property {string} problem Why the queue is waiting.
 */

/** @type {Stored} */
const DEFAULTS = { server: null, sites: [], readingSeconds: 30, interests: {}, problem: "" };

/** @template {keyof Stored} K @param {K} key @returns {Promise<Stored[K]>} */
export async function read(key) {
  return /** @type {Stored} */ (await chrome.storage.local.get({ [key]: DEFAULTS[key] }))[key];
}

/** @param {Partial<Stored>} values */
export function write(values) {
  return chrome.storage.local.set(values);
}

/** @param {string} text */
export async function digest(text) {
  return base64url(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text)));
}

/** @param {ArrayBuffer} bytes */
export function base64url(bytes) {
  const base64 = btoa(String.fromCharCode(...new Uint8Array(bytes)));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
