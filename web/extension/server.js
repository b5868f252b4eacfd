// The server that the extension is connected to.

import { ask, posting, Refused } from "./http.js";
import * as oauth from "./oauth.js";
import { read, write } from "./store.js";

/** @import { Server } from "./store.js" */

/** @param {string} url */
function isLocal(url) {
  return ["127.0.0.1", "localhost"].includes(new URL(url).hostname);
}

/**
 * What a person typed: a team server's address, or the line that `wellworn pair` prints, which ends in a key.
 * @param {string} typed
 */
export function parseAddress(typed) {
  const text = typed.trim();
  const address = URL.parse(text.includes("://") ? text : `https://${text}`);
  if (!address || !(address.protocol === "https:" || (address.protocol === "http:" && isLocal(address.href)))) {
    throw new Error("Give an https:// address, or the line that `wellworn pair` prints.");
  }
  return { url: address.origin, key: address.hash.slice(1) };
}

/** Signs in or pairs, and proves that it works. Nothing is saved yet. @param {{url: string, key: string}} address */
export async function reach({ url, key }) {
  /** @type {Server} */
  const server = key ? { url, token: key } : await oauth.signIn(url);
  const me = await ask(`${url}/v1/me`, { headers: bearer(server) });
  return { ...server, who: `${me.name} in ${me.org}`, member: String(me.member_id) };
}

export async function disconnect() {
  const server = await read("server");
  await write({ server: null, problem: "" });
  // Signing out must work offline too.
  if (server?.oauth) await oauth.revoke(server.oauth).catch(() => {});
}

export async function connected() {
  const server = await read("server");
  if (!server) throw new Error("Connect to a server in Wellworn's options first.");
  return server;
}

/** @param {string} path @param {object} body @param {string} [key] The same key makes a repeated write harmless. */
export async function post(path, body, key = crypto.randomUUID()) {
  const send = (/** @type {Server} */ to) =>
    ask(to.url + path, posting(body, { ...bearer(to), "Idempotency-Key": key }));
  const server = await connected();
  try {
    return await send(server);
  } catch (error) {
    if (!(error instanceof Refused && error.status === 401)) throw error;
    return send(await renewed(server));
  }
}

/** A refresh token works once, so the worker and the pages take turns. @param {Server} rejected */
function renewed(rejected) {
  const ended = new Error("This sign-in has ended. Connect again in Wellworn's options.");
  return navigator.locks.request("renewal", async () => {
    const server = await connected();
    if (server.url !== rejected.url || !server.oauth) throw ended;
    if (server.token !== rejected.token) return server;
    const tokens = await oauth.renew(server.oauth).catch((error) => {
      throw error instanceof Refused && error.status < 429 ? ended : error;
    });
    if ((await read("server"))?.token !== server.token) throw ended;
    await write({ server: { ...server, ...tokens } });
    return { ...server, ...tokens };
  });
}

/** @param {Server} server */
function bearer(server) {
  return { Authorization: `Bearer ${server.token}` };
}
