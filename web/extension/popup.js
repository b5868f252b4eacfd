import { saveSelection } from "./highlight.js";
import { byId, element, keepDrawn, telling } from "./page.js";
import { flush } from "./queue.js";
import { redact } from "./redaction.js";
import { post } from "./server.js";
import { allow, allowed, stop } from "./sites.js";
import { read } from "./store.js";

/** @typedef {import("../src/schema.js").components["schemas"]["Result"]} Result */

const [tab] = await chrome.tabs.query({ active: true, currentWindow: true });
const site = tab?.url?.startsWith("http") ? new URL(tab.url) : null;

byId("search").onsubmit = telling(async () => {
  const { results } = await post("/v1/search", { query: redact(byId("query").value), k: 8 });
  byId("results").replaceChildren(...results.map(listed));
  return results.length ? "" : "Nothing found.";
});
byId("save").onclick = telling(() => saveSelection(tab));
byId("capture").onchange = telling(async () => {
  if (site) await (byId("capture").checked ? allow : stop)(site.origin);
});

keepDrawn(async () => {
  const server = await read("server");
  byId("unconnected").hidden = Boolean(server);
  byId("connected").hidden = !server;
  byId("page").hidden = !site;
  byId("site").textContent = site?.host ?? "";
  byId("capture").checked = (await allowed()).includes(site?.origin ?? "");
  byId("query").focus();
});
flush();

/** @param {Result} result */
function listed({ text, occurred_at, scope, project, source, outdated }) {
  const link = URL.parse(source ?? "");
  const isPage = link?.protocol === "https:" || link?.protocol === "http:";
  const about = [new Date(occurred_at).toLocaleDateString(), scope, project].filter(Boolean).join(" · ");
  const from = isPage ? [" · ", element("a", { href: link.href, target: "_blank", rel: "noreferrer" }, link.host)] : [];
  const warning = element("p", { className: "problem" }, outdated ? `Out of date: ${outdated}` : "");
  return element("li", {}, element("p", {}, text), warning, element("small", { className: "quiet" }, about, ...from));
}
