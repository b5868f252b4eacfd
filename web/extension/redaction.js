// Removes secrets from text, for the extension and the TypeScript client. Each function is the twin of one in
// client/wellworn/redaction.py, which gives the reasons and holds the rules.

import { CODE, GO_DSN, HASHES, NOT_VALUES, PATH, REDACTED, RULES, SECRET_FIELD, STAND_IN } from "./redaction-rules.js";

/** @typedef {{secret: string, quote?: string, sign: string, whole: string, next: string}} Found */

/** `text` with each secret replaced by `[redacted]`, and with no NUL or half character. @param {string} text */
export function redact(text) {
  text = text.replace(/[\0\p{Surrogate}]/gu, "\ufffd");
  for (let shorter; (shorter = withoutSecrets(text)) !== text;) text = shorter;
  return text;
}

/** JSON text with every string value redacted. @param {unknown} value */
export function redactedJson(value) {
  return JSON.stringify(value, (key, item) =>
    typeof item !== "string" ? item : namesSecret(key, item) ? REDACTED : redact(item),
  );
}

/** @param {string} key @param {string} value */
function namesSecret(key, value) {
  if (!SECRET_FIELD.test(key)) return false;
  const start = [...value.slice(0, 512)].slice(0, 256).join("");
  return redact(`"${key}": "${start}"`).endsWith(`${REDACTED}"`) && !redact(start).endsWith(REDACTED);
}

/** @param {string} text */
function withoutSecrets(text) {
  let [kept, done] = ["", 0];
  for (const [start, end] of [...secrets(text)].sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
    if (start >= done) kept += text.slice(done, start) + REDACTED;
    done = Math.max(done, end);
  }
  return kept + text.slice(done);
}

/** @param {string} text */
function* secrets(text) {
  const lowered = text.replace(/[A-Z]+/g, (capitals) => capitals.toLowerCase());
  if (lowered.includes("@tcp(") || lowered.includes("@unix(")) {
    for (const match of text.matchAll(GO_DSN)) if (isLiteral(found(match))) yield span(match);
  }
  for (const [hints, pattern, check] of RULES) {
    for (const hint of hints) {
      for (let at = 0; (at = lowered.indexOf(hint, at)) >= 0;) {
        pattern.lastIndex = at;
        const match = pattern.exec(text);
        const end = at + (match?.[0].length ?? 0);
        if (match && CHECKS[check](found(match))) {
          yield span(match);
          at = end;
        } else {
          const tail = match ? [...match[0].slice(-80)].slice(-40).join("") : "";
          at = Math.max(at + hint.length, end - tail.length);
        }
      }
    }
  }
}

/** @param {RegExpExecArray} match @returns {Found} */
function found({ 0: whole, groups, input, index }) {
  const { secret = "", quote, sign = "" } = groups ?? {};
  return { secret, quote, sign, whole, next: input.charAt(index + whole.length) };
}

/** @param {RegExpExecArray} match */
function span(match) {
  return /** @type {[number, number]} */ (match.indices?.groups?.secret);
}

const CHECKS = {
  always: () => true,
  isLiteral,
  isRandom,
  isGenerated,
  isAssignedPassword,
  isAssignedKey,
  isSpokenSecret,
};

/** @param {Found} found */
function isLiteral({ secret }) {
  return !secret.includes(REDACTED) && !STAND_IN.test(secret);
}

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
function isAssignedPassword(found) {
  const { secret, quote, sign, whole, next } = found;
  if (!isLiteral(found) || NOT_VALUES.has(secret.toLowerCase())) return false;
  if (quote) return true;
  if (/[([]$/.test(secret) || PATH.test(secret)) return false;
  if (sign === "=" && isUpper(whole.slice(0, 3))) return true;
  if (CODE.test(secret)) return false;
  if (sign === "=" || !/^[_-]*\p{L}[\p{L}_-]*[.:!?]*$/u.test(secret)) return true;
  return sign.includes(":") && ["", "\n", "\r", "\\"].includes(next);
}

/** @param {Found} found */
function isAssignedKey(found) {
  const { secret, quote, sign, whole } = found;
  if (length(secret) < 8 || secret.includes(" ") || !isAssignedPassword(found)) return false;
  const inEnvironment = isUpper(whole[0]) && isUpper(whole[1]);
  if (!(inEnvironment || quote) && /^[a-z]+(?:_[a-z]+)+$/.test(secret)) return false;
  return inEnvironment || hasDigit(secret) || length(secret) >= (quote || sign === "=" ? 12 : 16);
}

/** @param {Found} found */
function isSpokenSecret(found) {
  const { secret } = found;
  return isLiteral(found) && hasDigit(secret) && /[^\p{Nd}-]/u.test(secret) && !HASHES.has(secret);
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
