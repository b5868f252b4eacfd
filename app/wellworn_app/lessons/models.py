"""Typed rows."""

from datetime import datetime
from typing import Any
from uuid import UUID

import msgspec
from msgspec import Struct

from wellworn_app.lessons.kinds.base import Source, Statement
from wellworn_app.lessons.schemas import Moment, State, Status
from wellworn_app.lessons.usefulness.effects import Effect


class Edit(Struct):
    """Someone's first edit of a lesson that they did not write."""

    editor_id: UUID
    before: tuple[str, str] | None
    """A written lesson's `when` and `text`. A learned one's can be worked out again."""
    delivery: dict[str, Any] | None = None


class Revision(Struct):
    revision: int
    when: str
    text: str


class LessonRow(Struct, frozen=True):
    id: UUID
    space_id: UUID
    project: str | None
    key: str
    kind: str
    source: Source
    when: str
    text: str
    delivery: dict[str, Any]
    revision: int
    earlier: list[Revision]
    state: State
    reason: str | None
    pinned: bool
    curated: bool
    """A person has taken charge of its words, so the miners leave them alone."""
    confirmed: bool
    replaces: str | None
    author_id: UUID | None
    author: str | None
    edits: list[Edit]
    origin: str | None
    sessions: int
    people: int
    weight: float
    seen_at: datetime
    created_at: datetime
    measured_since: datetime
    chances: int
    delivered: int
    followed: int
    failed: int
    effect: Effect | None

    @property
    def statement(self) -> Statement:
        return msgspec.convert(self.delivery | {"when": self.when, "text": self.text}, Statement)


def columns_of(statement: Statement) -> dict[str, Any]:
    """Convert a statement to a lesson's columns. Its quote stays in the encrypted evidence."""
    fields = {name: getattr(statement, name) for name in Statement.__struct_fields__ if name != "quote"}
    delivery = msgspec.json.decode(msgspec.json.encode(Statement(**fields)))
    return {"when": delivery.pop("when", ""), "text": delivery.pop("text"), "delivery": delivery}


class EvidenceRow(Struct, frozen=True):
    id: UUID
    space_id: UUID
    session_id: UUID | None
    origin: str | None
    member_id: UUID
    project: str | None
    key: str
    kind: str | None
    """None if an earlier release mined it, so that it has no vote on the lesson's words."""
    source: Source
    sealed: bytes
    echo: bool
    at: datetime
    event: int | None
    replaces: str | None
    doubt: str | None


class LogRow(Struct, frozen=True):
    lesson_id: UUID
    revision: int
    moment: Moment
    status: Status
    score: float
    why: str
    held_out: bool | None
    at: datetime

    @property
    def reached_agent(self) -> bool:
        return self.status not in ("withheld", "offered")


class TrialRow(Struct, frozen=True):
    served: bool | None = None
    """At its first chance; None if it had none. Later chances depend on how the work went."""
    delivered: bool = False
    worked: bool | None = None
    reward: float | None = None
    weight: float = 1.0
