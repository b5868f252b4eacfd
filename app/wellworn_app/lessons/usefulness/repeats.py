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
from sqlalchemy import ColumnElement, exists, func, select, tuple_
from sqlalchemy.dialects.postgresql import aggregate_order_by, insert

from wellworn.trace.errors import cause_line, error_line
from wellworn_app.access.caller import Space
from wellworn_app.context import Tx
from wellworn_app.db.rows import Row, to_struct
from wellworn_app.lessons import store
from wellworn_app.lessons.advice.cards import CachedLesson
from wellworn_app.lessons.advice.visible import visible_in
from wellworn_app.lessons.evidence.consolidation import unseal
from wellworn_app.lessons.tables import evidence, sightings
from wellworn_app.sessions import traces
from wellworn_app.sessions.analysis import Analysis, Run, analyse
from wellworn_app.sessions.digest import shortened
from wellworn_app.sessions.models import SessionRow
from wellworn_app.sessions.tables import sessions

RepeatKind = Literal["error", "correction"]
_MOST_A_STRETCH, _LONGEST_RECOVERY = 40, 20
_CONSIDERED, _LISTED = 60, 10
_Described = dict[tuple[UUID | None, str], tuple[str, str]]  # by session and key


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
        rows = await tx.all(query.where(seen.kind == kind).limit(_CONSIDERED))
        served = {project: (await visible_in(tx, project)).served for project in {row.project for row in rows}}
        described = await _failed(tx, rows) if kind == "error" else await _said(tx, rows)
        for row in (row for row in rows if (row.session_id, row.key) in described):
            text, output = described[row.session_id, row.key]
            lesson_id = next((each.row.id for each in served[row.project] if _is_for(each, row.key, output)), None)
            if len(group := listed.setdefault((lesson_id is not None, kind), [])) < _LISTED:
                group.append(to_struct(row, Repeat, text=text, lesson_id=lesson_id))
    return [each for key in sorted(listed) for each in listed[key]]


def _is_for(lesson: CachedLesson, key: str, output: str) -> bool:
    on = lesson.on
    return key in (lesson.row.key, on.signature) or bool(on.error and on.error.lower() in output.lower())


async def _said(tx: Tx, rows: Sequence[Row]) -> _Described:
    """The words of repeated corrections. There are none once a rule has been forgotten."""
    theirs = tuple_(evidence.c.session_id, evidence.c.key).in_([(row.session_id, row.key) for row in rows])
    found = await store.read_evidence(tx, select(evidence).where(theirs, evidence.c.kind.is_not(None)))
    return {(each.session_id, each.key): (unseal(tx, each).text, "") for each in found}


async def _failed(tx: Tx, rows: Sequence[Row]) -> _Described:
    """Each repeated error in a line, with the output that it was in."""
    described: _Described = {}
    for session_id, step in await traces.read_each(tx, [(row.session_id, row.seq) for row in rows]):
        for run in analyse([step], step.seq).runs:
            if run.error:
                lines, typed = (step.result or "").splitlines(), run.command.text
                line = "faults of style" if run.error.origin == "style" else cause_line(lines) or error_line(lines)
                why = shortened(line or run.error.phrase, 140)
                command = typed if len(typed) <= 40 and "<" not in typed else " ".join(run.command.lead)
                text = f"`{shortened(command.replace('`', ''), 80)}` fails{f': {why}' if why else '.'}"
                described[session_id, run.error.signature] = text, "\n".join(lines)
    return described
