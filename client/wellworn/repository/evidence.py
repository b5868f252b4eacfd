"""A lesson as `PUT /v1/lessons/evidence` takes it, and how much history it takes to make one."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NotRequired, Protocol, TypedDict, TypeVar

from wellworn.advice.cards import Check, Trigger

_LATELY = timedelta(days=730)
_NEWEST = 20


class Lesson(TypedDict):
    kind: str
    text: str
    """It holds no counts, so that a lesson stays the same one from day to day."""
    quote: str
    on: NotRequired[Trigger]
    check: NotRequired[Check]
    start: NotRequired[bool]
    at: NotRequired[str]


class Dated(Protocol):
    @property
    def at(self) -> datetime: ...


D = TypeVar("D", bound=Dated)


def recent(newest_first: Sequence[D], most: int) -> list[D]:
    """The newest `most` items of the last two years of work, since habits change."""
    return [each for each in newest_first[:most] if newest_first[0].at - each.at <= _LATELY]


def is_habit(kept: Sequence[bool], share: float, fewest: int) -> bool:
    """Whether it was kept in this share of its cases, given newest first, and lately as well."""
    # One more exception is allowed lately, or a single slip would withdraw the rule.
    lately = kept[:_NEWEST]
    return len(kept) >= fewest and sum(kept) >= share * len(kept) and sum(lately) + 1 >= share * len(lately)
