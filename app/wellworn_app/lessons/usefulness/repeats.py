"""Errors and corrections that come again, whether or not there is a lesson for them.

A session leaves one sighting of each, with a key and numbers, in the space of its scope. Which of them are repeats is
worked out when asked, so sessions can arrive and be forgotten in any order. The words stay in their person's trace.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, get_args
from uuid import UUID

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.dialects.postgresql import aggregate_order_by, insert

from wellworn.trace.errors import cause_line, error_line
from wellworn_app.access.caller import Space
from wellworn_app.context import Tx
from wellworn_app.db.rows import Row, to_struct
from wellworn_app.lessons.advice.cards import CachedLesson
from wellworn_app.lessons.advice.visible import visible_in
from wellworn_app.lessons.evidence.consolidation import unseal
from wellworn_app.lessons.models import EvidenceRow
from wellworn_app.lessons.tables import evidence, sightings
from wellworn_app.sessions import traces
from wellworn_app.sessions.analysis import Analysis, Run, analyse
from wellworn_app.sessions.digest import shortened
from wellworn_app.sessions.models import SessionRow
from wellworn_app.sessions.tables import sessions

RepeatKind = Literal["error", "correction"]
_MOST_A_STRETCH, _LONGEST_RECOVERY = 40, 20
_CONSIDERED, _LISTED = 60, 10


class Sighting(Struct, frozen=True):
    kind: RepeatKind
    key: str
    """An error's signature, or the key of a rule."""
    seq: int
    at: datetime
    calls: int = 0
    known: bool = False
    """It had a lesson when the session began."""


class Repeat(Struct):
    kind: RepeatKind
    project: str | None
    text: str
    """The newest of the caller's own words for it, or of their command and its error."""
    sessions: int
    """Of the caller's, in which it came again."""
    calls: int
    """What an error cost them: the calls from each failure until a like command worked."""
    session_id: UUID
    last_at: datetime
    lesson_id: UUID | None


def errors_in(session: SessionRow, analysis: Analysis) -> list[Sighting]:
    """Make a sighting of each distinct error in the new turns, with the calls that it cost."""
    calls = [step.seq for step in analysis.steps if step.kind == "tool"]
    spent: dict[str, set[int]] = {}
    first: dict[str, Run] = {}
    for at, run in enumerate(analysis.runs):
        if run.error and run.step.seq >= analysis.first_seq:
            first.setdefault(run.error.signature, run)
            spent.setdefault(run.error.signature, set()).update(_recovery(run, analysis.runs[at + 1 :], calls))
    costs = Counter({key: len(seqs) for key, seqs in spent.items()}).most_common(_MOST_A_STRETCH)
    return [Sighting("error", key, first[key].step.seq, session.time_of(first[key].step), cost) for key, cost in costs]


def _recovery(failed: Run, later: Sequence[Run], calls: Sequence[int]) -> list[int]:
    """The failed call, and those that followed before a like command worked. With no recovery near, only the first."""
    near = [seq for seq in calls if seq >= failed.step.seq][:_LONGEST_RECOVERY]
    for run in later:
        if run.step.seq > near[-1] or run.turn != failed.turn:
            break
        is_like = run.command.head == failed.command.head or (run.command.purpose or "") == failed.command.purpose
        if is_like and run.state == "worked":
            return [seq for seq in near if seq < run.step.seq] or near[:1]
    return near[:1]


async def record(tx: Tx, space: Space, session: SessionRow, seen: Sequence[Sighting]) -> None:
    if seen:
        new, about = insert(sightings), {**space.columns, "session_id": session.id, "project": session.project}
        # A stretch that is read again adds nothing.
        more = new.on_conflict_do_update(
            index_elements=sightings.primary_key.columns,
            set_={"calls": sightings.c.calls + new.excluded.calls, "seq": new.excluded.seq},
            where=new.excluded.seq > sightings.c.seq,
        )
        await tx.execute(more, [about | asdict(each) for each in seen])


def among(space_ids: Sequence[UUID]) -> ColumnElement[bool]:
    """A condition for the sightings that repeat a lesson, or what an earlier session showed in these spaces."""
    other = sightings.alias()
    earlier = exists().where(
        other.c.space_id.in_(space_ids),
        other.c.key == sightings.c.key,
        other.c.at < sightings.c.at,
        other.c.session_id != sightings.c.session_id,
        other.c.project.is_not_distinct_from(sightings.c.project),
    )
    return sightings.c.space_id.in_(space_ids) & (sightings.c.known | earlier)


async def own(tx: Tx, *which: ColumnElement[bool]) -> list[Repeat]:
    """List the caller's costliest repeats of each kind. Those with no lesson come first."""
    seen, last = sightings.c, sightings.c.at.desc()
    query = select(
        *seen["kind", "project", "key"],
        # A fork's transcript repeats its parent's steps, times and all.
        func.count(seen.at.distinct()).label("sessions"),
        func.sum(seen.calls).label("calls"),
        func.max(seen.at).label("last_at"),
        *(func.array_agg(aggregate_order_by(seen[name], last))[1].label(name) for name in ("session_id", "seq")),
    )
    query = query.join_from(sightings, sessions).where(sessions.c.space_id == tx.caller.mine.id, *which)
    query = query.group_by(*seen["kind", "project", "key"])
    query = query.order_by(func.sum(seen.calls).desc(), func.count().desc(), func.max(seen.at).desc())
    listed: dict[tuple[bool, str], list[Repeat]] = {}
    for kind in get_args(RepeatKind):
        for row in await tx.all(query.where(seen.kind == kind).limit(_CONSIDERED)):
            text, output = await _failed(tx, row) if kind == "error" else (await _said(tx, row), "")
            served = (await visible_in(tx, row.project)).served
            lesson_id = next((each.row.id for each in served if _is_for(each, row.key, output)), None)
            group = listed.setdefault((lesson_id is not None, kind), [])
            if text and len(group) < _LISTED:
                group.append(to_struct(row, Repeat, text=text, lesson_id=lesson_id))
    return [each for key in sorted(listed) for each in listed[key]]


def keys_of(lesson: CachedLesson) -> tuple[str, str | None]:
    """The keys of the sightings that a lesson answers: its own key, and its error's signature."""
    return lesson.row.key, lesson.on.signature


def _is_for(lesson: CachedLesson, key: str, output: str) -> bool:
    return key in keys_of(lesson) or bool(lesson.on.error and lesson.on.error.lower() in output.lower())


async def _said(tx: Tx, row: Row) -> str | None:
    """The words of a repeated correction. None once its rule has been forgotten."""
    found = await tx.first(select(evidence).filter_by(session_id=row.session_id, key=row.key).limit(1))
    return str(unseal(tx, to_struct(found, EvidenceRow)).text) if found and found.kind else None


async def _failed(tx: Tx, row: Row) -> tuple[str | None, str]:
    """Describe a repeated error in a line, and return that with the output that it was in."""
    steps = await traces.read(tx, row.session_id, last=1, before=row.seq + 1)
    for run in analyse(steps, row.seq).runs:
        if run.error and run.error.signature == row.key:
            lines, typed = (run.step.result or "").splitlines(), run.command.text
            line = "faults of style" if run.error.origin == "style" else cause_line(lines) or error_line(lines)
            why = shortened(line or run.error.phrase, 140)
            command = typed if len(typed) <= 40 and "<" not in typed else " ".join(run.command.lead)
            return f"`{shortened(command.replace('`', ''), 80)}` fails{f': {why}' if why else '.'}", "\n".join(lines)
    return None, ""
