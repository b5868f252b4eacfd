"""Each file in `jobs/` says what to do with one kind of job, and how often it comes round."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from wellworn_app import discovery
from wellworn_app.config import Config
from wellworn_app.context import Context
from wellworn_app.jobs.message import Job
from wellworn_workers import jobs

Run = Callable[[Context, UUID], Awaitable[None]]
Period = timedelta | Callable[[Config], timedelta] | None


@dataclass(frozen=True)
class Handler:
    job: type[Job]
    run: Run
    every: Period
    at_start: bool


def handles(job: type[Job], *, every: Period = None, at_start: bool = False) -> Callable[[Run], Handler]:
    """For `async def name(ctx, target)`, which may be run more than once. A job with no target gets its space's id.

    With `every` or `at_start`, the schedule also runs it in each space.
    """
    return lambda run: Handler(job, run, every, at_start)


def all_handlers() -> dict[str, Handler]:
    return {handler.job.kind: handler for handler in discovery.all_in(jobs, Handler)}
