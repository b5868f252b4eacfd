"""Lessons as they are served: the JSON of `GET /v1/advice/lessons`. Import it for type checking only."""

from typing import NotRequired, TypedDict


class Trigger(TypedDict, total=False):
    prompt: str
    command: str
    path: str
    error: str
    signature: str
    finish: bool


class Check(TypedDict, total=False):
    has: str
    lacks: str
    ran: str
    changed: str


class Trial(TypedDict):
    effect: float
    """How much the lesson is thought to raise the chance that a session goes well."""
    doubt: float
    """The standard deviation of each session's draw of that effect. It is 0 until a session is rated."""


class Card(TypedDict):
    id: str
    revision: int
    kind: str
    scope: str
    text: str
    line: str
    """The lesson as an agent reads it: one line, dated and attributed, but not fenced."""
    on: Trigger
    strength: float
    """From 0 to 1: how much evidence stands behind it."""
    start: NotRequired[bool]
    """It is due at the start, whatever else triggers it."""
    pinned: NotRequired[bool]
    group: NotRequired[str]
    """Lessons of one group are rivals, and only the first that is due is served."""
    trial: NotRequired[Trial]
    """Without one it is never withheld."""
    check: NotRequired[Check]
    accepted: NotRequired[bool]
    """A person has seen its check, so a breach may stop a call."""
    paths: NotRequired[list[str]]
    """The files that it rests on, as they were at `commit`."""
    commit: NotRequired[str]
    said: NotRequired[int]
    """In how many sessions it was said or shown."""
    unseen: NotRequired[bool]
    """It waits in its person's inbox."""
    noted_by: NotRequired[str]
    """In a local copy only: the agent whose own memory files on this machine say it."""
    noted_in: NotRequired[str]
    """In a local copy only: the path of Claude Code's note that says it."""


class Cards(TypedDict):
    lessons: list[Card]
    """The caller's own first, then the strongest."""
    budgets: dict[str, int]
    """For each kind, the characters that it may take at one moment."""
    holdout: float
    threshold: NotRequired[float]
    """The least score that is served."""
