"""A job is a function with `@job`. Its row holds only ids, so the job table needs no row-level security."""

import functools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

import wellworn_app
from wellworn_app import discovery

# The first argument is a `Context`, which is defined a layer above.
Run = Callable[[Any, UUID], Awaitable[None]]


@dataclass(frozen=True)
class Job:
    kind: str
    run: Run
    as_member: bool
    calls_model: bool
    periodic: bool
    every: timedelta | None
    with_setting: str | None
    at_start: bool


class Work(NamedTuple):
    """A job's identity. For each, one job runs and at most one waits."""

    job: Job
    space_id: UUID
    target: UUID


def job(
    *,
    as_member: bool = False,
    calls_model: bool = False,
    periodic: bool = False,
    every: timedelta | None = None,
    with_setting: str | None = None,
    at_start: bool = False,
) -> Callable[[Run], Job]:
    """Make a job of `async def name(ctx, target)`, which may be run more than once. The name is stored as its kind.

    as_member: the space is a member's own, and the job sees all that they see. Otherwise it sees the one space.
    calls_model: it may be slow, so such jobs never take more than half of the slots.
    periodic: it waits for the clock, not for a worker, so it is no part of the backlog.
    every, with_setting: it also comes round in each space of the orgs that have this setting.
    at_start: it also runs once in each space when the release or a model has changed since the last start.
    """
    periodic = periodic or every is not None
    return lambda run: Job(run.__name__, run, as_member, calls_model, periodic, every, with_setting, at_start)


@functools.cache
def all_jobs() -> dict[str, Job]:
    # The faces, sign-in and the model clients have none, and load libraries that are slow to import.
    found = discovery.all_below(wellworn_app, Job, skip={"amp", "api", "llm", "mcp", "oauth", "signin"})
    return {each.kind: each for each in found}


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
