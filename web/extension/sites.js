// The sites on which the person allows reading and searches to be captured.

import { read, write } from "./store.js";

/** Call it straight from a click, or the browser will not ask the person. @param {string} origin */
export async function grant(origin) {
  if (!(await chrome.permissions.request({ origins: [pattern(origin)] }))) {
    throw new Error(`The browser did not give access to ${origin}.`);
  }
}

/** @param {string} origin */
export async function allow(origin) {
  // The browser's question closes the popup, so the choice is saved alongside and the worker finishes the job.
  const granted = grant(origin);
  await write({ sites: [...new Set([...(await read("sites")), origin])] });
  await granted.catch(async (error) => {
    await stop(origin);
    throw error;
  });
}

/** @param {string} origin */
export async function stop(origin) {
  await write({ sites: (await read("sites")).filter((site) => site !== origin) });
}

/** Those that both the person and the browser allow. */
export async function allowed() {
  const sites = await read("sites");
  const granted = await Promise.all(sites.map((site) => chrome.permissions.contains({ origins: [pattern(site)] })));
  return sites.filter((_, index) => granted[index]);
}

/** Run the reader on the allowed sites, in their open tabs too, and nowhere else. */
export function placeReader() {
  return navigator.locks.request("reader", async () => {
    const matches = (await allowed()).map(pattern);
    await chrome.scripting.unregisterContentScripts();
    if (!matches.length) return;
    await chrome.scripting.registerContentScripts([{ id: "reader", js: ["reader.js"], matches }]);
    const tabs = await chrome.tabs.query({ url: matches });
    // Not awaited: a frozen tab answers only when it wakes.
    for (const { id } of tabs) {
      if (id) chrome.scripting.executeScript({ target: { tabId: id }, files: ["reader.js"] }).catch(() => {});
    }
  });
}

/** @param {string} origin */
function pattern(origin) {
  return `${origin}/*`;
}
