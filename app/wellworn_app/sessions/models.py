"""Typed rows."""

from datetime import datetime
from uuid import UUID

from msgspec import Struct

from wellworn_app.access.caller import Caller, Space
from wellworn_app.sessions.schemas import Step


class SessionRow(Struct, frozen=True):
    id: UUID
    org_id: UUID
    space_id: UUID
    """Its person's own space, whatever its scope."""
    scope_space_id: UUID
    project: str | None
    harness: str
    external_id: str
    task: bytes | None
    outcome: bytes | None
    reward: float | None
    reason: bytes | None
    started_at: datetime
    active_at: datetime
    ended_at: datetime | None
    trace_bytes: int
    step_count: int
    next_seq: int
    last_step_at: datetime | None
    digest: bytes | None
    analysed_seq: int
    """The first step that has not been learned from."""
    catch_up_seq: int
    """Steps before this were stored by an earlier release. Learning from them again shares and counts nothing."""

    def time_of(self, step: Step) -> datetime:
        """A step's time, bounded by the session's: it may have none, or one from a clock that runs ahead."""
        return min(step.at or self.started_at, self.active_at)

    def scope_space(self, caller: Caller) -> Space:
        """The space that the session's note and lessons may go to: its person's own once they have left that team."""
        return next((space for space in caller.spaces if space.id == self.scope_space_id), caller.mine)
