"""A text's sentences, and which of them only plan, ask or suppose."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wellworn_app.facts import markdown

# A line this long was probably wrapped.
_WRAPPED = 50
_TICKED = re.compile(r"\A(?:\[[xX]\]|•)\s+")
_FIELD = re.compile(r"[A-Z]\w*(?: \w+)?: |• ")
_END = re.compile(r"(?<!\b\w\.\w\.)(?<!\bvs\.)(?<=[.!?])\s+|(?<=[。！？])")
_INTENT = re.compile(
    r"\?\s*$|^\[ \]|^(?:to-?do|plan|idea|goal|proposal)\b|^(?:please|let'?s|if|what if|suppose|imagine|assum\w+"
    r"|add|implement|create|fix|make|ensure|verify|check|consider|try|investigate|migrate|upgrade|switch|rename)\s"
    r"|\b(?:will|would|could|might|maybe|perhaps|going to|(?:plan(?:s|ning)?|want|intend|hope|need)s? to|can you)\b"
    r"|\w['’]ll\b|\b(?:we|i) should\b",
    re.IGNORECASE,
)
# What follows one of these in its paragraph is part of the same story.
_SUPPOSING = re.compile(
    r"^(?:if|say|let'?s|previously|originally|historically)\b|\b(?:suppose|imagine|assum\w+|example|scenario|propos\w+)\b",
    re.IGNORECASE,
)


class Sentence(NamedTuple):
    text: str
    """As written, but on one line."""
    intent: bool
    """It, or a heading over it, is a plan, a request, a guess or a question."""
    in_force: bool
    dependent: bool


def sentences_of(document: markdown.Document) -> Iterator[Sentence]:
    for paragraph in document.paragraphs:
        dependent = paragraph.dependent
        for line in _unwrapped(paragraph.text):
            for text in filter(None, _END.split(_TICKED.sub("", line))):
                yield Sentence(text, paragraph.planned or is_intent(text), paragraph.in_force, dependent)
                dependent = dependent or bool(_SUPPOSING.search(text))


def sentences(text: str) -> Iterator[tuple[str, bool]]:
    """Each sentence of the prose, and its `intent`."""
    return ((each.text, each.intent) for each in sentences_of(markdown.parse(text)))


def is_intent(sentence: str) -> bool:
    """Whether a sentence is a plan, a request, a guess or a question."""
    return bool(_INTENT.search(sentence))


def _unwrapped(paragraph: str) -> list[str]:
    """Join a paragraph's wrapped lines. Other lines stay apart, since people also write one remark a line."""
    is_prose = paragraph.endswith((".", "!", "?"))
    lines: list[list[str]] = []
    for line in paragraph.split("\n"):
        wrapped = lines and (len(lines[-1][-1]) >= _WRAPPED or (is_prose and line[:1].islower()))
        if wrapped and not _FIELD.match(line):
            lines[-1].append(line)
        else:
            lines.append([line])
    return [" ".join(parts) for parts in lines]
