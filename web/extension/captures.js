// What is captured, and how much it weighs.

import { enqueue } from "./queue.js";
import { redact } from "./redaction.js";
import { digest, read, write } from "./store.js";

/**
 * @typedef {import("../src/schema.js").components["schemas"]["NewEpisode"]} NewEpisode
 * @typedef {{url: string, title: string}} Page
 * @typedef {Page & {visit: string, seconds: number, repeat: boolean, text?: string}} Attention
 * @import { Interest } from "./store.js"
 */

const MOST_HIGHLIGHT_CHARS = 200_000;
const MOST_READING_CHARS = 20_000;
const MOST_INTERESTS = 2_000;
const INTEREST_MS = 30 * 24 * 3600 * 1000;
const SEARCH_PARAMETERS = ["q", "query", "search", "search_query", "searchTerm", "keywords", "jql"];

/** @param {Page} page @param {string} text */
export async function saveHighlight(page, text) {
  if (!text.trim()) throw new Error("Highlight some text on the page first.");
  if (text.length > MOST_HIGHLIGHT_CHARS) throw new Error("Not saved: a highlight holds at most 200,000 characters.");
  await enqueue(episode("highlight", page, `${withoutSecrets(text).trim()}\n\nHighlighted in ${named(page)}`, 0.9));
}

/**
 * Counts attention to a page, and captures the page or its search whenever that has come to weigh more.
 * @param {Attention} seen
 * @returns {Promise<"send text" | "captured" | undefined>}
 */
export async function attend(seen) {
  return navigator.locks.request("interests", async () => {
    const search = searchIn(seen.url);
    const key = await digest(search ? search.toLowerCase() : `${bare(seen.url)} ${withoutSecrets(seen.title)}`);
    const interests = await read("interests");
    const interest = (interests[key] ??= { seconds: 0, visits: 0, lastVisit: "", saved: 0, at: 0 });
    // Reloading and going back are not signs of interest.
    if (interest.lastVisit !== seen.visit && !(seen.repeat && interest.visits)) interest.visits += 1;
    Object.assign(interest, { seconds: interest.seconds + seen.seconds, lastVisit: seen.visit, at: Date.now() });
    const enough = search ? interest.visits >= 2 : interest.seconds >= (await read("readingSeconds"));
    const due = enough && weight(interest) > interest.saved;
    const text = search ? `Searched the web ${interest.visits} times for: ${search}` : reading(seen, interest);
    if (due && text) {
      interest.saved = weight(interest);
      await enqueue({ ...episode(search ? "search" : "reading", seen, text, interest.saved), document: `web:${key}` });
    }
    await write({ interests: recent(interests) });
    if (due) return text ? "captured" : "send text";
  });
}

/** From 0.2 to 0.8, so always below a highlight: a tenth more each time that dwell or visits double. @param {Interest} interest */
function weight({ seconds, visits }) {
  const doublings = Math.floor(Math.log2(Math.max(1, seconds / 30))) + Math.floor(Math.log2(Math.max(1, visits)));
  return Math.min(8, 2 + doublings) / 10;
}

/** @param {Attention} seen @param {Interest} interest */
function reading(seen, { seconds, visits }) {
  const time = seconds < 120 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`;
  const text = seen.text && withoutSecrets(seen.text).slice(0, MOST_READING_CHARS);
  return text && `Read for ${time}${visits > 1 ? ` over ${visits} visits` : ""}: ${named(seen)}\n\n${text}`;
}

/** @param {string} kind @param {Page} page @param {string} text @param {number} importance @returns {NewEpisode} */
function episode(kind, page, text, importance) {
  return {
    // Pages show their own address, and others', in titles and links.
    text: redact(text).replace(/\bhttps?:\/\/[^\s"<>]+/gi, withoutQuery),
    scope: "mine",
    origin: "web",
    tags: ["web", kind],
    source: bare(page.url).slice(0, 400),
    importance,
    occurred_at: new Date().toISOString(),
  };
}

/** A page with no title is given its address as one, query string and all. @param {Page} page */
function named({ url, title }) {
  const untitled = !title || /[?&][^\s=]+=/.test(title);
  return untitled ? bare(url) : `“${withoutSecrets(title).slice(0, 300)}” (${bare(url)})`;
}

/** The punctuation after an address belongs to its sentence. @param {string} url */
function withoutQuery(url) {
  return url.replace(/[?#].*?([)'”.,]{0,3})$/, "$1");
}

/** With no user, password, query string, path parameter or fragment. @param {string} url */
function bare(url) {
  const { protocol, host, pathname } = new URL(url);
  if (!["http:", "https:", "file:"].includes(protocol)) return protocol;
  return withoutSecrets(`${protocol}//${host}${pathname.split(";")[0]}`);
}

/**
 * Comes before any cut or digest: half a secret is not known as one. In an address, escapes can hide one too.
 * @param {string} text
 */
function withoutSecrets(text) {
  return redact(text).replace(/\S+/g, (word) => {
    const plain = word.replace(/%[2-7][\da-f]|%0[9ad]/gi, decodeURIComponent);
    return plain === word || redact(plain) === plain ? word : redact(plain).replace(/[\s?#]/g, encodeURIComponent);
  });
}

/** @param {string} url */
function searchIn(url) {
  const { searchParams } = new URL(url);
  const typed = SEARCH_PARAMETERS.map((name) => searchParams.get(name)).find(Boolean);
  return typed && withoutSecrets(typed).trim().replace(/\s+/g, " ").slice(0, 500);
}

/** @param {Record<string, Interest>} interests */
function recent(interests) {
  const fresh = Object.entries(interests).filter(([, interest]) => interest.at > Date.now() - INTEREST_MS);
  return Object.fromEntries(fresh.sort(([, a], [, b]) => b.at - a.at).slice(0, MOST_INTERESTS));
}
