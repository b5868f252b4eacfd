"""Cutting an episode into passages, and what the index keeps of each: hashed terms, labels and a few traits."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntFlag
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple
from uuid import UUID

import numpy as np

from wellworn_app.search.dates import tells_time
from wellworn_app.search.decay import DEFAULT_IMPORTANCE
from wellworn_app.search.terms import terms

# About what a small embedding model reads of English.
MAX_CHARS = 1200

# Where to cut, best first: before a heading, between paragraphs, lines, sentences, words.
_BREAKS = [re.compile(at) for at in (r"\n(?=#{1,6} )", r"\n\s*\n", r"\n", r"[.!?]\s|[。！？]", r"\s")]


def cut(text: str) -> list[str]:
    """Split a text into passages of at most MAX_CHARS. Only the white space between them is lost."""
    passages = []
    start = 0
    while len(text) - start > MAX_CHARS:
        end = _last_break(text, start + MAX_CHARS // 3, start + MAX_CHARS)
        passages.append(text[start:end])
        start = end
    if not passages:
        return [text]
    return [kept for passage in [*passages, text[start:]] if (kept := passage.strip())]


def _last_break(text: str, earliest: int, latest: int) -> int:
    for pattern in _BREAKS:
        if ends := [found.end() for found in pattern.finditer(text, earliest, latest)]:
            return ends[-1]
    return latest


# A label is a posting whose count is 0: it can be looked up like a term, and adds nothing to a passage's length.
POSTING = np.dtype([("key", "<i8"), ("count", "<u2")])

_SAID_BY = re.compile(r"(\w[\w.'-]{0,30}(?: [A-Z][\w.'-]{0,30}){0,2}): ")
_FILLERS = frozenset(["a", "an", "the", "please", "just", "also", "again", "really", "note", "fyi", "reminder", ""])


class Trait(IntFlag):
    MESSAGE = 1
    ASKS = 2
    ENDS_ASKING = 4
    TELLS_TIME = 8


@dataclass(frozen=True, slots=True)
class Source:
    """An episode, as far as search needs to know it."""

    id: UUID
    text: str
    occurred_at: datetime
    project: str | None = None
    thread: str | None = None
    speaker: str | None = None
    importance: float = DEFAULT_IMPORTANCE
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)


class Entry(NamedTuple):
    text: str
    # Read before the text, by keyword and by meaning.
    heading: str
    postings: bytes
    traits: int
    # Passages with one thread key are each other's context; 0 is no thread.
    thread: int
    # Equal for passages that say the same thing in the same words.
    wording: int


@lru_cache(maxsize=20_000)
def key(term: str) -> int:
    return _digest(term)


def label(name: str, value: str) -> int:
    # Stored text never holds NUL, so no term has a label's key.
    return key(f"{name}\0{value}")


def entries(source: Source) -> Iterator[Entry]:
    passages = cut(source.text)
    project = source.project or ""
    # Chat logs name the speaker in the text.
    said_by = _SAID_BY.match(source.text) if source.thread else None
    speaker = source.speaker or (said_by[1] if said_by else "")
    labels = [label("project", project), label("episode", source.id.hex)]
    labels += [label(name, value) for name, values in source.labels.items() for value in values]
    labels += [label("speaker", term) for term in terms(speaker)]
    if source.thread:
        thread = label("thread", f"{project}\0{source.thread}")
    else:
        thread = label("episode", source.id.hex) if len(passages) > 1 else 0
    for text in passages:
        heading = f"{speaker}: " if speaker and not text.startswith(f"{speaker}:") else ""
        counts = dict.fromkeys(labels, 0) | Counter(map(key, terms(heading + text)))
        yield Entry(
            text=text,
            heading=heading,
            postings=np.array(list(counts.items()), POSTING).tobytes(),
            traits=_traits(text, bool(source.thread)),
            thread=thread,
            wording=_digest(f"{project}\0{_wording(heading + text)}"),
        )


def _traits(text: str, message: bool) -> int:
    traits = Trait.TELLS_TIME.value * tells_time(text)
    if message:
        traits += Trait.MESSAGE.value
        traits += Trait.ASKS.value * ("?" in text or "？" in text)
        traits += Trait.ENDS_ASKING.value * text.rstrip().endswith(("?", "？"))
    return traits


def _wording(text: str) -> str:
    """The text without case, spacing, sentence marks and fillers. One other word may reverse it, so the rest stays."""
    words = (word.lstrip("\"'`(“").rstrip("\"'`)”.,:;!…。") for word in text.casefold().split())
    return " ".join(word for word in words if word not in _FILLERS) or text


def _digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)
