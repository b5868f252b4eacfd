"""A text's sentences, which of them only plan or ask, and the dates that they name."""

import re
from collections.abc import Iterator
from datetime import datetime

from wellworn.fence import strip_served
from wellworn_app.search.dates import periods

_CODE = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)", re.DOTALL | re.MULTILINE)
_BULLET = re.compile(r"\s*(?:(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[xX]\]\s+)?)?")
_HEADING = re.compile(r"#{1,6} .*|[^.!?]{1,60}:")
_END = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<=[.!?])\s+|(?<=[。！？])")
_NOT_YET = re.compile(
    r"\b(?:to-?do|plan(?:s|ned)?|proposals?|ideas?|goals?|roadmap|next steps?|open|asked|wish\w*|options?|examples?"
    r"|acceptance|expected|alternatives?)\b",
    re.IGNORECASE,
)
_INTENT = re.compile(
    r"\?\s*$|^\[ \]|^(?:to-?do|plan|idea|goal|proposal)\b|^(?:please|let'?s|if|what if|suppose|imagine|assum\w+"
    r"|add|implement|create|fix|make|ensure|verify|check|consider|try|investigate|migrate|upgrade|switch|rename)\s"
    r"|\b(?:will|would|could|might|maybe|perhaps|going to|(?:plan(?:s|ning)?|want|intend|hope|need)s? to|can you)\b"
    r"|\w['’]ll\b|\b(?:we|i) should\b",
    re.IGNORECASE,
)


def sentences(text: str) -> Iterator[tuple[str, bool]]:
    """Each sentence of the prose, and whether it, or the heading over it, speaks of what is not so yet."""
    planning = False
    # A line that goes on in lower case after a long one was only wrapped.
    prose = re.sub(
        r"(?<=[^\n]{50}[^\n.!?:])\n *(?=[a-z])",
        " ",
        _CODE.sub("", strip_served(text).replace("\r", "").lstrip("\ufeff")),
    )
    for line in prose.splitlines():
        if _HEADING.fullmatch(line.strip()):
            planning = bool(_NOT_YET.search(line))
            continue
        for sentence in _END.split(_BULLET.sub("", line, count=1).strip()):
            if sentence:
                yield sentence, planning or is_intent(sentence)


def is_intent(sentence: str) -> bool:
    """A plan, a request, a guess or a question."""
    return bool(_INTENT.search(sentence))


def since(phrase: str, said_at: datetime) -> datetime | None:
    """When a phrase such as "yesterday" began, on the calendar of whoever said it at `said_at`."""
    begun = [(start, end) for start, end in periods(phrase, said_at) if start <= said_at]
    if not begun:
        return None
    start, end = max(begun)
    # "Today" is no earlier than what was said this morning.
    return said_at if end > said_at else start
