"""Splitting a guide into parts, and checking a model's lessons against its text."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from wellworn.advice.words import content_words
from wellworn_app.flows.guides.prompts import MOST_PROCEDURES, MOST_RULES, GuideReading
from wellworn_app.flows.reflection.edits import check_in, trigger_in
from wellworn_app.lessons.evidence.validation import too_broad
from wellworn_app.lessons.kinds.base import Statement
from wellworn_app.lessons.schemas import Documented
from wellworn_app.lessons.triggers import Check, Trigger

T = TypeVar("T")

_FEWEST_WORDS = 3
_THEIR_WORDS = 0.6
_LONGEST_TEXT, _LONGEST_QUOTE = 1000, 6000
# A sentence, a paragraph, an item of a list or a heading begins after one of these.
_BREAK = re.compile(r"(?<=[^\d\s][.!?])\s|\n(?=[ \t]*(?:\n|[-*+#>] |#+ |\d+[.)] ))|<!--|-->|(?m:^#.*\n)")


def split(text: str, room: int) -> list[str]:
    """Split a guide into parts of at most `room` characters.

    Each ends at a heading if one lies in its second half, or else at a paragraph, so that an edit moves few.
    """
    parts, at = [], 0
    while len(text) - at > room:
        ends = (text.rfind(mark, at + room // 2, at + room) for mark in ("\n\n#", "\n\n", "\n"))
        end = next((each for each in ends if each > 0), at + room)
        parts.append(text[at:end])
        at = end
    return [part.strip() for part in [*parts, text[at:]] if part.strip()]


def passage(text: str, first: str, last: str = "") -> str | None:
    """The whole sentences of `text` from the words `first` to the words `last`. Case and markup may differ."""
    tokens = list(re.finditer(r"[^\W_]+", text))
    words = " " + "".join(f"{token[0].casefold()} " for token in tokens)
    opening, closing = (
        " " + "".join(f"{w.casefold()} " for w in re.findall(r"[^\W_]+", each)) for each in (first, last or first)
    )
    start = words.find(opening)
    end = words.find(closing, start)
    if min(start, end) < 0 or opening.count(" ") <= (1 if last else _FEWEST_WORDS) or not closing.strip():
        return None
    end = max(start + len(opening), end + len(closing))
    left, right = tokens[words.count(" ", 0, start)].start(), tokens[words.count(" ", 0, end) - 2].end()
    left = max((mark.end() for mark in _BREAK.finditer(text) if mark.end() <= left), default=0)
    right = mark.start() if (mark := _BREAK.search(text, right)) else len(text)
    return " ".join(text[left:right].split())


def still_says(text: str, quote: str) -> bool:
    """Whether the text still has the quote as whole sentences. A word added to one of them counts as a change."""
    return quote in " ".join(text.split()) and _words(passage(text, quote) or "") == _words(quote)


def grounded(reading: GuideReading, part: str) -> Iterator[Documented]:
    for rule in reading.rules[:MOST_RULES]:
        quote = passage(part, rule.quote)
        if quote and content_words(rule.text) & content_words(quote) and _is_supported(rule.text, quote, part):
            on, check = _typed(trigger_in(rule.on), Trigger), _typed(check_in(rule.check), Check)
            names = [each.partition("*")[0].strip("/") for each in msgspec.to_builtins(check or Check()).values()]
            # Most agents hear of a command only after it has run.
            lesson = Documented("rule", rule.text, quote, on=on, start=bool(on and on.command))
            can_test = all(name in part for name in names) and not too_broad(Statement(rule.text, on=on, check=check))
            yield replace(lesson, check=check) if can_test else lesson
    for procedure in reading.procedures[:MOST_PROCEDURES]:
        quote, on = passage(part, procedure.first, procedure.last), _typed({"prompt": procedure.topic}, Trigger)
        steps = [re.sub(r"^\d+[.)] ", "", step.strip()).rstrip(".") for step in procedure.steps]
        text = " ".join(f"{number}. {step}." for number, step in enumerate(steps, 1))
        if quote and on and len(steps) > 1 and _is_supported(text, quote, quote):
            yield Documented("written", text, quote, on=on)


def _is_supported(text: str, quote: str, source: str) -> bool:
    """Whether a lesson is mostly in the source's words, and names no command, file or address that the source lacks."""
    words, plain = content_words(text), " ".join(re.sub(r"\\\s", " ", source).split())
    exact = [code or link.rstrip(".,;)") for code, link in re.findall(r"`([^`]+)`|(\w{2,9}://\S+)", text)]
    is_theirs = len(words & content_words(source)) >= _THEIR_WORDS * len(words)
    fits = len(text) <= _LONGEST_TEXT and len(quote) <= _LONGEST_QUOTE
    pieces = (" ".join(piece.split()).rstrip("/") for each in exact for piece in each.split("&&"))
    return fits and is_theirs and all(piece in plain for piece in pieces)


def _typed(fields: object, form: type[T]) -> T | None:
    with suppress(msgspec.ValidationError):
        return msgspec.convert(fields, form)
    return None


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text)
