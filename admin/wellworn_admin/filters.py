"""Times, numbers and scopes as the pages say them. Templates have them as filters."""

import re
from datetime import UTC, date, datetime
from typing import Protocol

from markupsafe import Markup

_UNITS = ((86_400, "d"), (3_600, "h"), (60, "min"))
_NOUNS: dict[str, tuple[str, str | None]] = {
    "episodes": ("memory", "memories"),
    "transcript_parts": ("part of a transcript", "parts of transcripts"),
    "working_items": ("item of working memory", "items of working memory"),
}


class Scoped(Protocol):
    scope: str
    team: str | None


def day(moment: date, year: bool = True) -> str:
    return f"{moment.day} {moment:%b %Y}" if year else f"{moment.day} {moment:%b}"


def exactly(moment: datetime) -> Markup:
    return _time(moment, f"{day(moment)}, {moment:%H:%M:%S}")


def ago(moment: datetime) -> Markup:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    if abs(seconds) >= 7 * 86_400:
        return _time(moment, day(moment))
    span = next((f"{abs(seconds) // size:.0f} {unit}" for size, unit in _UNITS if abs(seconds) >= size), None)
    return _time(moment, "just now" if span is None else f"{span} ago" if seconds > 0 else f"in {span}")


def number(value: float) -> str:
    return f"{value:,.0f}"


def compact(value: float) -> str:
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:.3g}{letter}"
    return f"{value:.3g}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def tally(counts: dict[str, int]) -> str:
    """Format `{"facts": 1, "steps": 4}` as "1 fact and 4 steps".

    Passages are left out: they mean nothing to a person.
    """
    parts = [
        counted(count, *_NOUNS.get(kind, (words(kind).lower().removesuffix("s"), None)))
        for kind, count in counts.items()
        if count and kind != "passages"
    ]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]])) or "nothing else"


def words(name: str) -> str:
    """Turn an identifier such as `ExtractFacts` or `daily_tokens` into words."""
    return re.sub(r"[_.]|(?<=[a-z])(?=[A-Z])", " ", name).capitalize()


def coded(text: str) -> Markup:
    """Render what stands in backticks as `<code>`. `Markup` escapes every piece."""
    pieces = re.split(r"`([^`\n]+)`", text)
    return Markup().join(Markup("<code>{}</code>").format(each) if at % 2 else each for at, each in enumerate(pieces))


def percent(share: float) -> str:
    """Format a share as a whole percentage, with decimals only where rounding would give 0% or 100%."""
    whole = f"{share:.0%}"
    return f"{round(share * 100, 3):g}%" if whole in ("0%", "100%") else whole


def points(change: float) -> str:
    """A change in a share, in percentage points."""
    rounded = round(change * 100)
    return f"{rounded:+}".replace("-", "−") if rounded else "0"


def place(item: Scoped) -> str:
    return f"team:{item.team}" if item.scope == "team" else item.scope


def _time(moment: datetime, text: str) -> Markup:
    tag = Markup('<time datetime="{}" title="{} UTC">{}</time>')
    return tag.format(moment.isoformat(timespec="seconds"), f"{day(moment)}, {moment:%H:%M}", text)


FILTERS = {
    each.__name__: each
    for each in (day, exactly, ago, number, compact, counted, tally, words, coded, percent, points, place)
}
