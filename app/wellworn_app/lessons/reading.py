"""Lessons as people browse them."""

from uuid import UUID

import msgspec
from sqlalchemy import ColumnElement, Select, func, select

from wellworn.projects import normalise
from wellworn_app.access.caller import Caller, Scope
from wellworn_app.accounts.tables import members
from wellworn_app.context import Context, Tx
from wellworn_app.db.paging import Page, page
from wellworn_app.db.rows import Row, to_struct
from wellworn_app.errors import NotFound
from wellworn_app.lessons.schemas import (
    Evidence,
    Kind,
    Lesson,
    LessonDetail,
    LessonEvent,
    OwnEvidence,
    State,
    Trigger,
    Usefulness,
)
from wellworn_app.lessons.settling import cast_for
from wellworn_app.lessons.tables import candidates, lessons
from wellworn_app.lessons.usefulness.effects import Effect


def _shown() -> Select[*tuple[object, ...]]:
    columns = [column for column in lessons.c if column.name not in ("vector", "name_index")]
    return select(*columns, members.c.name.label("author")).outerjoin(members, members.c.id == lessons.c.author_id)


async def find(tx: Tx, lesson_id: UUID) -> Row:
    row = await tx.first(_shown().where(lessons.c.id == lesson_id))
    if row is None:
        raise NotFound("There is no such lesson. List them to see their ids.")
    return row


def view(caller: Caller, row: Row) -> Lesson:
    space = caller.space(row.space_id)
    effect = msgspec.convert(row.effect or {}, Effect)
    mean, low, high = (round(each, 4) if row.effect else None for each in (effect.mean, *effect.interval))
    tallies = row.chances, row.delivered, row.followed, row.failed, effect.served, effect.withheld
    return to_struct(
        row,
        Lesson,
        scope=space.scope,
        team=space.team,
        trigger=row.trigger and msgspec.convert(row.trigger, Trigger),
        evidence=Evidence(row.sessions, row.people, row.seen_at),
        usefulness=Usefulness(*tallies, mean, low, high, effect.verdict),
    )


async def own_evidence(tx: Tx, lesson: Row) -> list[OwnEvidence]:
    own = select(candidates.c.session_id, candidates.c.at, candidates.c.good, candidates.c.echo).where(
        cast_for(lesson.space_id, lesson.project, lesson.key)
    )
    return [
        OwnEvidence(*row) for row in await tx.all(own.order_by(candidates.c.echo, candidates.c.at.desc()).limit(20))
    ]


def may_change(caller: Caller, lesson: Row, evidence: list[OwnEvidence]) -> bool:
    """Its author, the people whose sessions taught it, and the space's admins."""
    taught = any(not each.was_advised for each in evidence)
    return caller.governs(lesson.space_id) or lesson.author_id == caller.member_id or taught


async def get(ctx: Context, lesson_id: UUID) -> LessonDetail:
    async with ctx.transaction() as tx:
        row = await find(tx, lesson_id)
        evidence = await own_evidence(tx, row)
    ctx.audit_later(LessonEvent.READ, lesson_id)
    shown = msgspec.structs.asdict(view(ctx.caller, row))
    return LessonDetail(**shown, own_sessions=evidence, may_change=may_change(ctx.caller, row, evidence))


async def list_lessons(
    ctx: Context,
    *,
    scope: Scope | None = None,
    project: str | None = None,
    state: State | None = None,
    kind: Kind | None = None,
    containing: str | None = None,
    cursor: UUID | None = None,
    size: int = 50,
) -> Page[Lesson]:
    """Newest first. With `state="review"` it is the review queue."""
    query = _shown().where(_within(ctx.caller, scope, project))
    if state:
        query = query.where(lessons.c.state == state)
    if kind:
        query = query.where(lessons.c.kind == kind)
    if containing:
        query = query.where((lessons.c.when + " " + lessons.c.text).icontains(containing, autoescape=True))
    if cursor:
        query = query.where(lessons.c.id < cursor)
    async with ctx.transaction() as tx:
        rows = await tx.all(query.order_by(lessons.c.id.desc()).limit(size + 1))
    ctx.audit_later(LessonEvent.READ)
    return page(rows, size, lambda row: view(ctx.caller, row), lambda row: row.id)


async def counts(tx: Tx, scope: Scope | None = None, project: str | None = None) -> dict[str, int]:
    """How many lessons there are in each state."""
    by_state = select(lessons.c.state, func.count()).group_by(lessons.c.state)
    found = await tx.all(by_state.where(_within(tx.caller, scope, project)))
    return {"active": 0, "review": 0, "paused": 0} | {row[0]: row[1] for row in found}


def _within(caller: Caller, scope: Scope | None, project: str | None) -> ColumnElement[bool]:
    project = project and normalise(project)
    readable = lessons.c.space_id.in_([space.id for space in caller.readable(scope, project)])
    return readable & ((lessons.c.project == project) | lessons.c.project.is_(None)) if project else readable
