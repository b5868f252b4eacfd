// Runs only on sites that the person allows. Reports how long a page is looked at, and its text when asked.

(() => {
  // Allowing a site starts this in its open tabs, where it may already run.
  const world = /** @type {{wellwornReads?: boolean}} */ (globalThis);
  if (world.wellwornReads) return;
  world.wellwornReads = true;

  const IDLE_MS = 90_000;
  // Twice what is kept, so that a secret at the end of what is kept is still whole when it is redacted.
  const MOST_CHARS = 40_000;
  const NOT_CONTENT =
    "nav, footer, aside, script, style, noscript, textarea, select, button, dialog, [aria-hidden=true]";
  const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));

  let page = visit(arrival?.type !== "navigate");
  let lastInput = Date.now();
  for (const event of ["scroll", "keydown", "pointermove", "pointerdown", "focus"]) {
    addEventListener(event, () => (lastInput = Date.now()), { capture: true, passive: true });
  }
  const timer = setInterval(tick, 1000);
  report();

  /** @param {boolean} repeat */
  function visit(repeat) {
    return { url: here(), visit: String(Math.random()), repeat, seconds: 0, ticks: 0 };
  }

  function here() {
    return location.href.split("#")[0];
  }

  function tick() {
    if (!chrome.runtime?.id) return clearInterval(timer); // The extension was updated or removed.
    if (here() !== page.url) {
      page = visit(false); // An app that changes pages without loading them.
      report();
    }
    if (document.hidden || !document.hasFocus() || Date.now() - lastInput > IDLE_MS) return;
    page.seconds += 1;
    if (++page.ticks < 3 || page.ticks % 5 === 0) report();
  }

  async function report() {
    const { url, visit, repeat, seconds } = page;
    page.seconds = 0;
    // Sign-in and payment pages are never captured.
    const secrets = document.querySelectorAll("input[type=password], input[autocomplete^=cc-]");
    if ([...secrets].some((field) => field.checkVisibility())) return;
    const seen = { url, title: document.title, visit, repeat, seconds };
    if ((await chrome.runtime.sendMessage(seen)) === "send text" && here() === url) {
      await chrome.runtime.sendMessage({ ...seen, seconds: 0, text: mainText() });
    }
  }

  /** What the person can see: not hidden text, which may be aimed at a model, nor menus, nor what they typed. */
  function mainText() {
    const articles = document.querySelectorAll("article");
    const root = articles.length === 1 ? articles[0] : (document.querySelector("main") ?? document.body);
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    let text = "";
    let lastBlock;
    while (text.length < MOST_CHARS && walker.nextNode()) {
      const parent = /** @type {HTMLElement} */ (walker.currentNode.parentElement);
      const visible = parent.checkVisibility({ opacityProperty: true, visibilityProperty: true });
      if (!visible || parent.isContentEditable || parent.closest(NOT_CONTENT)) continue;
      const block = parent.closest("p, div, li, tr, pre, h1, h2, h3, h4, h5, h6, dt, dd, blockquote, section");
      const words = walker.currentNode.textContent ?? "";
      const cell = parent.matches("td, th") && parent.firstChild === walker.currentNode;
      text += block !== lastBlock ? "\n" : cell || walker.currentNode.previousSibling?.nodeName === "BR" ? " " : "";
      text += parent.closest("pre") ? words : words.replace(/\s+/g, " ");
      lastBlock = block;
    }
    return text
      .replace(/\n\s*\n/g, "\n")
      .trim()
      .slice(0, MOST_CHARS);
  }
})();
