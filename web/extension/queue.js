// Every capture is stored before it is sent, and leaves storage only when the server has it.

import { Refused } from "./http.js";
import { connected, post } from "./server.js";
import { write } from "./store.js";

/** @import { NewEpisode } from "./captures.js" */

const WAITING = "waiting:";
const SET_ASIDE = "set-aside:";
// Storage holds 10 MB. The rest is kept free, so that a renewed sign-in can always be saved.
const MOST_BYTES = 8_000_000;

/** @param {NewEpisode} episode */
export async function enqueue(episode) {
  await connected();
  if ((await chrome.storage.local.getBytesInUse()) > MOST_BYTES) {
    throw new Error("Not saved: 8 MB of captures are already waiting for the server.");
  }
  await chrome.storage.local.set({ [`${WAITING}${Date.now()}-${crypto.randomUUID()}`]: episode });
}

/** Sends what waits, oldest first, and stops at the first sign that the server is away. */
export function flush() {
  return navigator.locks.request("queue", async () => {
    for (const key of await keys(WAITING)) {
      const episode = /** @type {NewEpisode} */ ((await chrome.storage.local.get(key))[key]);
      try {
        await post("/v1/episodes", episode, key);
      } catch (error) {
        const { message } = /** @type {Error} */ (error);
        if (!(error instanceof Refused && [400, 409, 410, 413, 422].includes(error.status))) {
          return write({ problem: message });
        }
        await chrome.storage.local.set({ [SET_ASIDE + key]: { episode, message } });
      }
      await chrome.storage.local.remove(key);
    }
    return write({ problem: "" });
  });
}

export async function waiting() {
  return (await keys(WAITING)).length;
}

/** Captures that the server refused for good. @returns {Promise<{episode: NewEpisode, message: string}[]>} */
export async function setAside() {
  return /** @type {any[]} */ (Object.values(await chrome.storage.local.get(await keys(SET_ASIDE))));
}

export async function dismissSetAside() {
  await chrome.storage.local.remove(await keys(SET_ASIDE));
}

/** Runs `change` to the connection once nothing captured for the old one can reach the new. @param {() => Promise<void>} change */
export function discardThen(change) {
  return navigator.locks.request("queue", async () => {
    await chrome.storage.local.remove([...(await keys(WAITING)), ...(await keys(SET_ASIDE)), "interests"]);
    await change();
  });
}

/** @param {string} prefix */
async function keys(prefix) {
  return (await chrome.storage.local.getKeys()).filter((key) => key.startsWith(prefix)).sort();
}
