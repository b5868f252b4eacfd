"""Removes secrets and `<private>` text, for client and server alike.

A rule is tried only where one of its hints occurs, and compiled only then: hooks start fast, and a long text costs
little more than the search for the hints. A pattern that can fail reads a bounded stretch, so time is linear.

After a change, `python -m scripts.redaction_rules` carries the patterns over to JavaScript. The functions have twins in
`web/extension/redaction.js`, and a test holds the two to the same output.
"""

from __future__ import annotations

import re

from wellworn.redaction.columns import LABELS, secret_cells
from wellworn.redaction.private import private_spans
from wellworn.redaction.rules import COLOUR, RULES, SECRET_FIELD, TRAILING_HINT_RULES
from wellworn.redaction.values import REDACTED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

__all__ = ["REDACTED", "clean", "redact", "redact_values", "without_private"]

_HINTS = set(LABELS).union(*(hints for hints, _, _ in RULES + TRAILING_HINT_RULES))


def clean(text: str) -> str:
    """Replace NUL and half characters, which PostgreSQL and JSON encoders refuse."""
    if not text.isascii():
        text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text.replace("\0", "\ufffd")


def redact(text: str) -> str:
    """`text`, cleaned, with each secret replaced by `[redacted]`. Redacting again changes nothing."""
    text = without_private(clean(text))
    hints = _hints_in(text)
    while (shorter := without_private(_replaced(text, _secrets(text, hints)))) != text:
        text = shorter
    # A terminal's colours can stand between a label and its secret. They go only from a text in which they hide one.
    if "\x1b" in text and (plain := re.sub(COLOUR, "", text)) != (redacted := redact(plain)):
        return redacted
    return text


def without_private(text: str) -> str:
    """Remove `<private>` spans.

    Call this before taking a stretch of a long text to redact: the tags may lie outside the stretch.
    """
    return _replaced(text, private_spans(text))


def redact_values(value: object) -> object:
    """A JSON value with every string in it redacted, keys too."""
    if isinstance(value, dict):
        # In {"name": "DB_PASSWORD", "value": "…"}, the name is the value's label.
        labels = {"value": value.get("name") or value.get("key")}
        return {
            _redact_key(key): REDACTED if _names_secret(labels.get(key) or key, item) else redact_values(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [redact_values(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def _redact_key(key: object) -> object:
    # Most keys are plain field names, which hold no secret and need not pay for the search.
    return redact(key) if isinstance(key, str) and not key.replace("_", "").isalpha() else key


def _names_secret(key: object, value: object) -> bool:
    """Whether a field's name marks its value as a secret, as in `{"password": "…"}`."""
    if not isinstance(value, str) or not isinstance(key, str) or not re.search(SECRET_FIELD, key.lower()):
        return False
    return redact(f'"{key}": "{value[:256]}"').endswith(f'{REDACTED}"') and not redact(value[:256]).endswith(REDACTED)


def _replaced(text: str, spans: Iterable[tuple[int, int]]) -> str:
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _lowered(text: str) -> str:
    # Only this letter's lower case is longer, which would shift every position after it.
    return text.replace("İ", "i").lower()


def _hints_in(text: str) -> set[str]:
    lowered = _lowered(text)
    # A string of one byte a character is searched several times as fast.
    narrow = lowered.encode("ascii", "replace").decode()
    return {hint for hint in _HINTS if hint in (narrow if hint.isascii() else lowered)}


def _secrets(text: str, present: set[str]) -> Iterator[tuple[int, int]]:
    if "\r" in text:
        # Some spreadsheets end their lines with a bare CR. The positions stay the same.
        text = re.sub(r"\r(?![\r\n])", "\n", text)
    lowered = _lowered(text)
    yield from secret_cells(text, lowered, present.intersection(LABELS))
    for hints, pattern, is_secret in TRAILING_HINT_RULES:
        if present.intersection(hints):
            yield from (match.span("secret") for match in re.finditer(pattern, text) if is_secret(match))
    for hints, pattern, is_secret in RULES:
        for hint in present.intersection(hints):
            match_at, at = re.compile(pattern).match, 0
            while (at := lowered.find(hint, at)) >= 0:
                match = match_at(text, at)
                if match and is_secret(match):
                    yield match.span("secret")
                    at = match.end()
                else:
                    # The end of a harmless value may name a secret: `token = read(token="…")`.
                    at = max(at + len(hint), match.end() - 40 if match else 0)
