import { byId, element, keepDrawn, telling } from "./page.js";
import { discardThen, dismissSetAside, flush, setAside, waiting } from "./queue.js";
import { disconnect, parseAddress, reach } from "./server.js";
import { allow, allowed, grant, stop } from "./sites.js";
import { read, write } from "./store.js";

byId("connect").onsubmit = telling(async () => {
  const address = parseAddress(byId("address").value);
  await grant(address.url);
  const [before, server] = [await read("server"), await reach(address)];
  // Waiting captures belong to one member of one store, whose address may have changed.
  if (before?.member === server.member) await write({ server });
  else if (await mayDiscard()) await discardThen(() => write({ server }));
  else return "Nothing was changed.";
  byId("address").value = "";
  await flush();
});

byId("disconnect").onclick = telling(async () => {
  if (await mayDiscard()) await discardThen(disconnect);
});

byId("allow").onsubmit = telling(async () => {
  const typed = byId("site").value.trim();
  const site = URL.parse(typed.includes("://") ? typed : `https://${typed}`);
  if (!site?.protocol.startsWith("http") || /[*%]/.test(site.host))
    throw new Error("Name one site, like docs.python.org.");
  await allow(site.origin);
  byId("site").value = "";
});

byId("seconds").onchange = telling(async () => {
  if (byId("seconds").reportValidity()) await write({ readingSeconds: byId("seconds").valueAsNumber });
});
byId("dismiss").onclick = telling(dismissSetAside);

keepDrawn(draw);
chrome.permissions.onAdded.addListener(draw);

async function draw() {
  const server = await read("server");
  byId("server").textContent = server ? `Connected to ${server.url} as ${server.who}.` : "Not connected.";
  byId("disconnect").hidden = !server;
  byId("seconds").valueAsNumber = await read("readingSeconds");
  byId("sites").replaceChildren(...(await allowed()).map(siteRow));
  const refused = await setAside();
  byId("refused").hidden = !refused.length;
  byId("set-aside").replaceChildren(
    ...refused.map(({ episode, message }) =>
      element("li", {}, element("b", {}, message), element("p", {}, episode.text)),
    ),
  );
}

/** @param {string} site */
function siteRow(site) {
  const button = element("button", { onclick: telling(() => stop(site)), ariaLabel: `Stop on ${site}` }, "Stop");
  return element("li", { className: "row" }, element("span", {}, site), button);
}

async function mayDiscard() {
  const count = await waiting();
  return !count || confirm(`Captures not yet sent to the present server: ${count}. Discard them?`);
}
