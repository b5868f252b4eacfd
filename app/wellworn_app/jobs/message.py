"""A request for work. It holds ids and nothing else, so the job table needs no row-level security."""

from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar
from uuid import UUID


@dataclass(frozen=True)
class Job:
    """Subclasses only name a kind. For one kind, space and target, one job runs and at most one waits."""

    space_id: UUID
    target: UUID | None = None

    kind: ClassVar[str]
    as_member: ClassVar[bool] = False
    """The space is a member's own, and the job sees all that they see. Otherwise it sees the one space."""
    periodic: ClassVar[bool] = False
    """Waits for the clock, not for a worker, so it is no part of the backlog."""
    calls_model: ClassVar[bool] = False
    """May be slow, so it never takes more than half of the slots."""


class Postpone(Exception):
    """Raised by a job that should run again later. It is no failure, and `code` shows why it waits."""

    def __init__(self, until: datetime, code: str | None = None) -> None:
        self.until = until
        self.code = code


class JobFailure(Exception):
    """A failure with a code of its own for the job table. `final` ones are not retried until someone asks."""

    def __init__(self, code: str, *, final: bool = False) -> None:
        super().__init__(code)
        self.code = code
        self.final = final
