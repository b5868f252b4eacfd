// The service worker: the menu, the shortcut, reports from pages, and retries.

import { attend } from "./captures.js";
import { saveSelection } from "./highlight.js";
import { flush, waiting } from "./queue.js";
import { allowed, placeReader } from "./sites.js";
import { read } from "./store.js";

// Scripts in web pages must not be able to read the token.
chrome.storage.local.setAccessLevel({ accessLevel: "TRUSTED_CONTEXTS" });

chrome.runtime.onInstalled.addListener(({ reason }) => {
  chrome.contextMenus.create({ id: "save", title: "Save to Wellworn", contexts: ["selection"] });
  if (reason === "install") chrome.runtime.openOptionsPage();
  start();
});
chrome.runtime.onStartup.addListener(start);
chrome.alarms.onAlarm.addListener(flush);
chrome.permissions.onAdded.addListener(placeReader);
chrome.permissions.onRemoved.addListener(placeReader);
chrome.contextMenus.onClicked.addListener((click, tab) => save(tab, click.selectionText));
chrome.commands.onCommand.addListener((_, tab) => save(tab));

chrome.storage.local.onChanged.addListener((changes) => {
  if (changes.sites) placeReader();
  if (!changes.interests) watchQueue();
});

chrome.runtime.onMessage.addListener((seen, sender, answer) => {
  report(seen, sender.origin).then(answer, () => answer(undefined));
  return true;
});

function start() {
  placeReader();
  watchQueue();
  flush();
}

/** The origin is the browser's word, so a page cannot report for another. @param {any} seen @param {string} [origin] */
async function report(seen, origin) {
  const server = await read("server");
  if (!server || origin === server.url || new URL(seen.url).origin !== origin) return;
  if (!(await allowed()).includes(origin)) return;
  const answer = await attend(seen);
  if (answer === "captured") flush();
  return answer;
}

/** @param {chrome.tabs.Tab | undefined} tab @param {string} [fromMenu] */
async function save(tab, fromMenu) {
  const [text, title] = await saveSelection(tab, fromMenu).then(
    (said) => ["✓", said],
    (error) => ["!", error.message],
  );
  await chrome.action.setBadgeText({ tabId: tab?.id, text });
  await chrome.action.setTitle({ tabId: tab?.id, title });
}

async function watchQueue() {
  const count = await waiting();
  await chrome.action.setBadgeText({ text: count ? String(count) : "" });
  if (!count) await chrome.alarms.clear("retry");
  else if (!(await chrome.alarms.get("retry"))) await chrome.alarms.create("retry", { periodInMinutes: 1 });
}
