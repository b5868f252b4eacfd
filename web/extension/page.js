// What the popup and the options page share.

import { waiting } from "./queue.js";
import { read } from "./store.js";

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/** Children that are strings stay text, whatever they hold. @param {string} tag @param {object} properties @param {(Node | string)[]} children */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** An event handler that shows what `action` says, or why it failed. @param {() => Promise<string | void>} action */
export function telling(action) {
  return async (/** @type {Event} */ event) => {
    event.preventDefault();
    const notice = byId("notice");
    Object.assign(notice, { textContent: "", className: "" });
    try {
      notice.textContent = (await action()) ?? "";
    } catch (error) {
      Object.assign(notice, { textContent: /** @type {Error} */ (error).message, className: "problem" });
    }
  };
}

/** Draw now, and again whenever what is stored changes. @param {() => Promise<void>} draw */
export function keepDrawn(draw) {
  const all = async () => {
    const count = await waiting();
    const captures = count === 1 ? "1 capture is" : `${count} captures are`;
    byId("waiting").textContent = count ? `${captures} waiting. ${await read("problem")}` : "";
    await draw();
  };
  chrome.storage.local.onChanged.addListener((changes) => changes.interests || all());
  all();
}
