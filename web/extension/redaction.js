// Removes secrets and <private> text, for the extension and the TypeScript client. Each function is the twin of one in
// client/wellworn/redaction/, which gives the reasons and holds the rules.

import * as rules from "./redaction-rules.js";

const { CODE, NAME, PATH, REDACTED } = rules;

/** @typedef {{secret: string, quote?: string, sign: string, whole: string, text: string, start: number, end: number}} Found */
/** @typedef {[number, number]} Span */

/** `text` with each secret replaced by `[redacted]`, and with no NUL or half character. @param {string} text @returns {string} */
export function redact(text) {
  text = withoutPrivate(text.replace(/[\0\p{Surrogate}]/gu, "\ufffd"));
  for (let shorter; (shorter = withoutPrivate(replaced(text, secrets(text)))) !== text;) text = shorter;
  if (!text.includes("\x1b")) return text;
  const plain = text.replace(rules.COLOUR, "");
  const redacted = redact(plain);
  return redacted === plain ? text : redacted;
}

/** JSON text with every string value redacted. @param {unknown} value */
export function redactedJson(value) {
  return JSON.stringify(value, function (key, item) {
    if (typeof item !== "string") return item;
    return namesSecret((key === "value" && (this.name || this.key)) || key, item) ? REDACTED : redact(item);
  });
}

/** @param {unknown} key @param {string} value */
function namesSecret(key, value) {
  if (typeof key !== "string" || !rules.SECRET_FIELD.test(key.toLowerCase())) return false;
  const start = first(value, 256);
  return redact(`"${key}": "${start}"`).endsWith(`${REDACTED}"`) && !redact(start).endsWith(REDACTED);
}

/** @param {string} text @param {Iterable<Span>} spans */
function replaced(text, spans) {
  let [kept, done] = ["", 0];
  for (const [start, end] of [...spans].sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
    if (start >= done) kept += text.slice(done, start) + REDACTED;
    done = Math.max(done, end);
  }
  return kept + text.slice(done);
}

/** @param {string} text */
function withoutPrivate(text) {
  /** @type {Span[]} */
  const spans = [];
  let [depth, start] = [0, 0];
  for (const { 0: tag, groups, index } of text.matchAll(rules.TAG)) {
    if (groups?.named) continue;
    if (!groups?.closing) start = depth++ ? start : index;
    else if (!(depth = Math.max(depth - 1, 0))) spans.push([start, index + tag.length]);
  }
  return replaced(text, depth ? [...spans, [start, text.length]] : spans);
}

/** @param {string} text @returns {Generator<Span>} */
function* secrets(text) {
  text = text.replace(/\r(?![\r\n])/g, "\n");
  const lowered = text.replaceAll("İ", "i").toLowerCase();
  yield* secretCells(text, lowered);
  for (const [hints, pattern, check] of rules.TRAILING_HINT_RULES) {
    if (!hints.some((hint) => lowered.includes(hint))) continue;
    for (const match of text.matchAll(pattern)) if (CHECKS[check](found(match))) yield span(match);
  }
  for (const [hints, pattern, check] of rules.RULES) {
    for (const hint of hints) {
      for (let at = 0; (at = lowered.indexOf(hint, at)) >= 0;) {
        pattern.lastIndex = at;
        const match = pattern.exec(text);
        const end = at + (match?.[0].length ?? 0);
        if (match && CHECKS[check](found(match))) {
          yield span(match);
          at = end;
        } else {
          at = Math.max(at + hint.length, end - last(match?.[0] ?? "", 40).length);
        }
      }
    }
  }
}

/** @param {RegExpExecArray} match @returns {Found} */
function found(match) {
  const { secret = "", quote, sign = "" } = match.groups ?? {};
  const whole = match[0];
  return { secret, quote, sign, whole, text: match.input, start: span(match)[0], end: match.index + whole.length };
}

/** @param {RegExpExecArray} match */
function span(match) {
  return /** @type {Span} */ (match.indices?.groups?.secret);
}

/** @param {string} text @param {string} lowered @returns {Generator<Span>} */
function* secretCells(text, lowered) {
  const lines = text.split("\n");
  const headings = lowered.split("\n");
  for (let line = 0, at = 0; line < lines.length; at += lines[line++].length + 1) {
    const heading = headings[line];
    if (!rules.LABELS.some((label) => heading.includes(label)) || length(heading) > rules.HEADING_CHARS) continue;
    const cell = rules.CELLS.find(([sign]) => heading.slice(...trimmed(heading, " \t")).includes(sign))?.[1];
    if (!cell) continue;
    const names = cells(cell, heading).map((name) => rules.HEADING.exec(heading.slice(...name)));
    if (!names.some(Boolean)) continue;
    const ofAccounts = rules.ACCOUNT.test(heading) && !heading.includes(", ");
    while (line + 1 < lines.length) {
      const row = lines[line + 1];
      const isRuler = row.slice(...trimmed(row, `${rules.PADDING},;`)) ? rules.RULER.test(row) : !heading.includes("|");
      const spans = isRuler ? [] : cells(cell, row);
      if (!isRuler && spans.length !== names.length) break;
      at += lines[line++].length + 1;
      for (const [column, [start, end]] of spans.entries()) {
        const name = names[column];
        if (name && isSecretCell(row.slice(start, end), !!name.groups?.password, ofAccounts)) {
          yield [at + start, at + end];
        }
      }
    }
  }
}

/** @param {string} value @param {boolean} isPassword @param {boolean} ofAccounts */
function isSecretCell(value, isPassword, ofAccounts) {
  if (!isPassword) return looksLikeKey(value);
  return (
    looksLikePassword(value) || (ofAccounts && length(value) > 5 && !value.includes(" ") && couldBePassword(value))
  );
}

/** @param {RegExp} pattern @param {string} row @returns {Span[]} */
function cells(pattern, row) {
  return [...row.matchAll(pattern)].map(({ 0: cell, index }) => {
    const [start, end] = trimmed(cell, rules.PADDING);
    return [index + start, index + end];
  });
}

const CHECKS = {
  always: () => true,
  isLiteral: (/** @type {Found} */ { secret }) => isLiteral(secret),
  isNearbyPassword: (/** @type {Found} */ { secret }) => looksLikePassword(secret),
  isNearbyKey: (/** @type {Found} */ { secret }) => looksLikeKey(secret),
  isDistantPassword: (/** @type {Found} */ { secret }) => looksLikePassword(secret) && rules.UNLIKE_A_NAME.test(secret),
  isStrong: (/** @type {Found} */ { secret }) => looksLikePassword(secret) && rules.STRONG.test(secret),
  isRandom,
  isGenerated,
  isAssignedPassword,
  isAssignedShortPassword,
  isAssignedKey,
  isArgument,
};

/** @param {Found} found */
function isRandom({ secret }) {
  const mixed = !isLower(secret) && (hasDigit(secret) || (length(secret) >= 40 && !isUpper(secret)));
  return mixed || secret.split(/[-_.]/).some((run) => length(run) >= 16);
}

/** @param {Found} found */
function isGenerated({ secret }) {
  return secret
    .split(/[-_/=]/)
    .some((run) => length(run) >= 12 && !isLower(run) && !isUpper(run) && run.split(/\p{Nd}\P{Nd}/u).length > 2);
}

/** @param {Found} found */
function isAssignedPassword({ secret, quote, sign, whole, text, end }) {
  if (!couldBePassword(secret)) return false;
  if (quote) return !(secret.includes(" ") ? rules.MESSAGE.test(secret) : secret.includes("://"));
  if (/[([]$/.test(secret) || PATH.test(secret)) return false;
  if (sign === "=" && isUpper(first(whole, 3))) return true;
  if (CODE.test(secret)) return false;
  if (sign === "=" || sign === ":-" || looksLikePassword(secret)) return true;
  return length(secret) > 3 && rules.LINE_END.test(first(text.slice(end, end + 4), 2)) && !/[.?:]$/.test(secret);
}

/** @param {Found} found */
function isAssignedShortPassword(found) {
  const { secret, whole } = found;
  if (length(secret) < 6 || NAME.test(secret) || CODE.test(secret)) return false;
  return isAssignedPassword(found) && ("_.-".includes(whole[0]) || looksLikePassword(secret));
}

/** @param {Found} found */
function isAssignedKey(found) {
  const { secret, quote, sign, whole } = found;
  if (length(secret) < 8 || secret.includes(" ") || PATH.test(secret) || !isAssignedPassword(found)) return false;
  const inEnvironment = isUpper(first(whole, 2));
  if (!(inEnvironment || quote) && /^[a-z]+(?:_[a-z]+)+$/.test(secret)) return false;
  return inEnvironment || hasDigit(secret) || length(secret) >= (quote || sign === "=" ? 12 : 16);
}

/** @param {Found} found */
function isArgument({ secret, text, start, end }) {
  if (looksLikePassword(secret)) return true;
  if (!couldBePassword(secret) || PATH.test(secret)) return false;
  const before = last(text.slice(Math.max(start - 120, 0), start), 60).replace(/^[^]*[\n`]/, "");
  if (/["']$/.test(before)) return true;
  const after = (text.slice(start, end) + first(text.slice(end, end + 60), 30)).replace(/[\n`][^]*/, "");
  return length(secret) > 3 && !/[.,:]$/.test(secret) && !rules.PROSE.test(before + after);
}

/** @param {string} value */
function couldBePassword(value) {
  return isLiteral(value) && !rules.NOT_VALUES.has(value.toLowerCase()) && /[\p{L}\p{N}]/u.test(value);
}

/** @param {string} value */
function looksLikePassword(value) {
  const chars = length(value);
  if (chars < 6 || chars > 4096 || value.includes(" ") || !rules.MIXED.test(value) || !isLiteral(value)) return false;
  return chars > 256 || ![NAME, PATH, CODE].some((shape) => shape.test(value));
}

/** @param {string} value */
function looksLikeKey(value) {
  return length(value) >= 12 && value.split(/\p{Nd}\P{Nd}/u).length > 2 && looksLikePassword(value);
}

/** @param {string} value */
function isLiteral(value) {
  return !value.includes(REDACTED) && !rules.STAND_IN.test(value) && !rules.PLACEHOLDER.test(value);
}

/** @param {string} text */
function hasDigit(text) {
  return /\p{Nd}/u.test(text);
}

/** @param {string} text */
function isLower(text) {
  return /\p{Lowercase}/u.test(text) && !/[\p{Uppercase}\p{Lt}]/u.test(text);
}

/** @param {string} text */
function isUpper(text) {
  return /\p{Uppercase}/u.test(text) && !/[\p{Lowercase}\p{Lt}]/u.test(text);
}

/** In characters, as Python counts. @param {string} text */
function length(text) {
  return [...text].length;
}

/** @param {string} text @param {number} chars */
function first(text, chars) {
  return [...text.slice(0, 2 * chars)].slice(0, chars).join("");
}

/** @param {string} text @param {number} chars */
function last(text, chars) {
  return [...text.slice(-2 * chars)].slice(-chars).join("");
}

/** Where `text` lies once `padding` is off both ends. @param {string} text @param {string} padding @returns {Span} */
function trimmed(text, padding) {
  let [start, end] = [0, text.length];
  while (start < end && padding.includes(text[start])) start++;
  while (start < end && padding.includes(text[end - 1])) end--;
  return [start, end];
}
