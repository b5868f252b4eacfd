// Saving a tab's highlighted text, from the menu, the shortcut or the popup.

import { saveHighlight } from "./captures.js";
import { flush, waiting } from "./queue.js";

/**
 * @param {chrome.tabs.Tab | undefined} tab
 * @param {string} [fromMenu] The menu's copy loses line ends, but is there for PDFs and frames from other sites.
 */
export async function saveSelection(tab, fromMenu = "") {
  if (!tab?.id || !tab.url) throw new Error("This page cannot be read.");
  const frames = await chrome.scripting
    .executeScript({ target: { tabId: tab.id }, func: () => getSelection()?.toString() })
    .catch(() => []);
  const inPage = frames[0]?.result ?? "";
  const same = inPage.replace(/\s/g, "").startsWith(fromMenu.replace(/\s/g, ""));
  await saveHighlight({ url: tab.url, title: tab.title ?? "" }, same ? inPage : fromMenu);
  await flush();
  return (await waiting()) ? "Kept here until the server can take it." : "Saved to your own memory.";
}
