"""Is it helping? Counts over the sessions whose numbers the caller may see: their own, and their teams'."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from msgspec import Struct
from sqlalchemy import BigInteger, ColumnElement, Date, Subquery, cast, func, select

from wellworn.projects import normalise
from wellworn_app.access.caller import Scope
from wellworn_app.context import Context
from wellworn_app.db.rows import to_struct
from wellworn_app.lessons import queries
from wellworn_app.lessons.schemas import LessonEvent
from wellworn_app.lessons.tables import results, sightings
from wellworn_app.lessons.usefulness import repeats
from wellworn_app.lessons.usefulness.lift import Lift, lift
from wellworn_app.lessons.usefulness.repeats import Repeat


class Counts(Struct, kw_only=True):
    sessions: int = 0
    advice: int = 0
    """Lessons delivered, each once a session."""
    errors: int = 0
    """Distinct errors a session, leaving out red tests and empty searches."""
    recurred: int = 0
    """Those that already had a fix."""
    repeated: int = 0
    """Rules that a person had to say again."""
    repeated_errors: int = 0
    """Errors that an earlier session had met, whether or not they had a fix."""
    repeated_corrections: int = 0
    """Instructions that an earlier session had been given, whether or not they were rules."""
    stopped: int = 0
    """Rules whose check stopped a breach, each once a session."""
    reminded: int = 0
    """Likewise, for checks that only reminded."""
    context_bytes: int = 0
    """All that hooks gave the model."""
    context_sessions: int = 0
    """The sessions whose hooks reported that."""
    good: int = 0
    bad: int = 0
    judged: int = 0
    """How many of the good and the bad are not a person's rating."""


class Day(Counts, kw_only=True):
    day: date


class ProjectCounts(Counts, kw_only=True):
    project: str | None


class Period(Counts, kw_only=True):
    first_day: date
    last_day: date


class Report(Struct):
    total: Counts
    days: list[Day]
    periods: list[Period]
    """The days in runs that are long enough for a rate: weeks or, past half a year, four weeks."""
    projects: list[ProjectCounts]
    lift: Lift
    """From people's ratings of the sessions that began while a holdout ran, at any time."""
    lessons: dict[str, int]
    repeats: list[Repeat]
    """Of the caller's own sessions alone."""


async def report(ctx: Context, *, scope: Scope | None = None, project: str | None = None, days: int = 30) -> Report:
    project = project and normalise(project)
    spaces = [space.id for space in ctx.caller.readable(scope, project)]
    which: list[ColumnElement[bool]] = [results.c.space_id.in_(spaces)]
    which += [results.c.project == project] if project else []
    calendar = [datetime.now(UTC).date() - timedelta(days=back) for back in reversed(range(days))]
    since = datetime.combine(calendar[0], time(), UTC)
    again = [repeats.among(spaces), sightings.c.at >= since, *([sightings.c.project == project] if project else [])]
    repeated = _repeated(again)
    recent = select(*_counts(repeated)).outerjoin_from(results, repeated, repeated.c.session_id == results.c.session_id)
    recent = recent.where(*which, results.c.at >= since)
    day = cast(func.timezone("UTC", results.c.at), Date).label("day")
    rated = select(results.c.held_out, results.c.reward).where(*which, results.c.reward.is_not(None), ~results.c.judged)
    async with ctx.transaction() as tx:
        by_day = {row.day: to_struct(row, Day) for row in await tx.all(recent.add_columns(day).group_by("day"))}
        busiest = recent.add_columns(results.c.project).group_by(results.c.project).order_by(func.count().desc())
        projects = [to_struct(row, ProjectCounts) for row in await tx.all(busiest.limit(100))]
        arms = await tx.all(rated.where(results.c.held_out.is_not(None)))
        lessons = await queries.counts(tx, queries.Filters(scope, project))
        own = await repeats.own(tx, *again)
    ctx.audit_later(LessonEvent.READ)
    daily = [by_day.get(each) or Day(day=each) for each in calendar]
    return Report(
        Counts(**_summed(daily)),
        daily,
        _periods(daily),
        projects,
        lift([row.reward for row in arms if not row.held_out], [row.reward for row in arms if row.held_out]),
        lessons,
        own,
    )


def _periods(days: Sequence[Day]) -> list[Period]:
    """Group days into periods, counted back from today, so that only the first can be short."""
    length = 1 if len(days) <= 14 else 7 if len(days) <= 183 else 28
    runs = [days[max(end - length, 0) : end] for end in reversed(range(len(days), 0, -length))]
    return [Period(first_day=run[0].day, last_day=run[-1].day, **_summed(run)) for run in runs]


def _summed(days: Sequence[Day]) -> dict[str, int]:
    return {name: sum(getattr(each, name) for each in days) for name in Counts.__struct_fields__}


def _repeated(which: Sequence[ColumnElement[bool]]) -> Subquery:
    """How many repeats of each kind each session had. One that a fork shares with its parent counts once."""
    once = select(*sightings.c["session_id", "kind"]).where(*which).distinct(*sightings.c["key", "at"]).subquery()
    kinds = (func.count().filter(once.c.kind == kind).label(f"repeated_{kind}s") for kind in ("error", "correction"))
    return select(once.c.session_id, *kinds).group_by(once.c.session_id).subquery()


def _counts(repeated: Subquery) -> list[Any]:
    own = results.c["advice", "errors", "recurred", "repeated", "stopped", "reminded", "context_bytes"]
    summed = (*own, *repeated.c["repeated_errors", "repeated_corrections"])
    return [
        func.count().label("sessions"),
        *(cast(func.coalesce(func.sum(column), 0), BigInteger).label(column.name) for column in summed),
        func.count(results.c.context_bytes).label("context_sessions"),
        func.count().filter(results.c.reward > 0).label("good"),
        func.count().filter(results.c.reward < 0).label("bad"),
        func.count().filter(results.c.judged, results.c.reward != 0).label("judged"),
    ]
