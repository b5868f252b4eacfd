"""Lessons as people browse them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from uuid import UUID

import msgspec
from sqlalchemy import ColumnElement, Text, cast, func, select, tuple_

from wellworn.projects import normalise
from wellworn_app.access.caller import Caller, Scope
from wellworn_app.context import Context, Tx
from wellworn_app.db.pagination import Page, page
from wellworn_app.db.rows import to_struct
from wellworn_app.lessons import store
from wellworn_app.lessons.advice import cards
from wellworn_app.lessons.advice.cards import CachedLesson
from wellworn_app.lessons.advice.visible import visible_in
from wellworn_app.lessons.evidence.consolidation import unseal
from wellworn_app.lessons.kinds.base import Statement
from wellworn_app.lessons.kinds.registry import all_kinds, kind_named
from wellworn_app.lessons.models import LessonRow
from wellworn_app.lessons.schemas import Evidence, Lesson, LessonDetail, LessonEvent, OwnEvidence, State, Usefulness
from wellworn_app.lessons.tables import evidence, lessons
from wellworn_app.lessons.usefulness.effects import Effect
from wellworn_app.lessons.usefulness.suggestions import BREACHES, suggestion
from wellworn_app.sessions.tables import sessions

# Words that a lesson is shown with, and that its row does not hold.
_SHOWN_WITH = {"when", "running", "working", "on", "before"}


@dataclass(frozen=True)
class Filters:
    scope: Scope | None = None
    project: str | None = None
    state: State | None = None
    kind: str | None = None
    containing: str | None = None
    inbox: bool = False
    """What waits for review, and the caller's own lessons that they have not confirmed or that keep being breached."""


async def get(ctx: Context, lesson_id: UUID) -> LessonDetail:
    async with ctx.transaction() as tx:
        row = await store.find(tx, lesson_id)
        [shown], own = await _views(tx, [row]), await own_evidence(tx, row)
    ctx.audit_later(LessonEvent.READ, lesson_id)
    return LessonDetail(**msgspec.structs.asdict(shown), own_sessions=own, may_change=may_change(ctx.caller, row, own))


async def list_lessons(ctx: Context, filters: Filters, cursor: UUID | None = None, size: int = 50) -> Page[Lesson]:
    """List lessons, newest first."""
    async with ctx.transaction() as tx:
        query = store.ROWS.where(*await _matching(tx, filters), *([lessons.c.id < cursor] if cursor else []))
        shown = await _views(tx, await store.read(tx, query.order_by(lessons.c.id.desc()).limit(size + 1)))
    ctx.audit_later(LessonEvent.READ)
    return page(shown, size, lambda lesson: lesson, lambda lesson: lesson.id)


async def counts(tx: Tx, filters: Filters) -> dict[str, int]:
    """How many of these lessons there are in each state."""
    by_state = select(lessons.c.state, func.count()).group_by(lessons.c.state)
    found = await tx.all(by_state.where(*await _matching(tx, filters)))
    return {"active": 0, "review": 0, "paused": 0} | {row[0]: row[1] for row in found}


async def own_evidence(tx: Tx, lesson: LessonRow) -> list[OwnEvidence]:
    good = func.coalesce(sessions.c.reward, 0) > 0
    own = select(evidence.c.session_id, evidence.c.at, good, evidence.c.echo).join_from(evidence, sessions)
    own = own.where(store.with_key(evidence, lesson.space_id, lesson.project, lesson.key))
    return [OwnEvidence(*row) for row in await tx.all(own.order_by(evidence.c.echo, evidence.c.at.desc()).limit(20))]


def may_change(caller: Caller, lesson: LessonRow, own: Sequence[OwnEvidence]) -> bool:
    """Whether the caller is the lesson's author, an admin of its space, or one whose sessions taught it."""
    taught = lesson.author_id is None and lesson.source != "person" and any(not each.was_advised for each in own)
    return caller.governs(lesson.space_id) or lesson.author_id == caller.member_id or taught


async def _views(tx: Tx, rows: Sequence[LessonRow]) -> list[Lesson]:
    replaced, quotes = await _replaced_in(tx, {row.project for row in rows}), await _quotes(tx, rows)
    return [_view(tx.caller, row, replaced.get(row.id), quotes.get((row.project, row.key))) for row in rows]


async def _replaced_in(tx: Tx, projects: Iterable[str | None]) -> dict[UUID, UUID]:
    replaced: dict[UUID, UUID] = {}
    for project in projects:
        replaced |= (await visible_in(tx, project)).replaced_by
    return replaced


def _view(caller: Caller, row: LessonRow, replaced_by: UUID | None, quote: str | None) -> Lesson:
    space, statement, effect = caller.space(row.space_id), row.statement, row.effect or Effect()
    mean, low, high = (round(each, 4) if row.effect else None for each in (effect.mean, *effect.interval))
    tallies = row.chances, row.delivered, row.followed, row.failed, effect.served, effect.withheld
    return to_struct(
        row,
        Lesson,
        scope=space.scope,
        team=space.team,
        when=cards.situation(statement),
        worded=bool(row.when),
        on=statement.on,
        check=statement.check,
        start=CachedLesson(space, row).is_due_at_start,
        paths=statement.paths,
        replaced_by=replaced_by,
        quote=quote,
        evidence=Evidence(row.sessions, row.people, row.seen_at),
        usefulness=Usefulness(*tallies, mean, low, high, effect.verdict),
        suggestion=None if replaced_by else suggestion(row),
    )


async def _quotes(tx: Tx, rows: Sequence[LessonRow]) -> dict[tuple[str | None, str], str]:
    """The newest quote behind each lesson, by project and key. Row-level security shows each person only their own."""
    stated, mine = _stated(), tx.caller.mine.id
    places = {(space_id, row.key) for row in rows if row.kind in stated for space_id in (row.space_id, mine)}
    query = select(evidence).where(tuple_(evidence.c.space_id, evidence.c.key).in_(places))
    place = evidence.c.space_id, evidence.c.project, evidence.c.key
    newest = await store.read_evidence(tx, query.distinct(*place).order_by(*place, evidence.c.at.desc()))
    said = [(row, unseal(tx, row)) for row in newest]
    return {(row.project, row.key): each.quote for row, each in said if isinstance(each, Statement) and each.quote}


def _stated() -> list[str]:
    """The kinds that somebody puts into words."""
    return [name for name, kind in all_kinds().items() if kind.stated(Statement(""))]


async def _matching(tx: Tx, filters: Filters) -> list[ColumnElement[bool]]:
    caller, project = tx.caller, filters.project and normalise(filters.project)
    which: list[ColumnElement[bool]] = [lessons.c.space_id.in_([s.id for s in caller.readable(filters.scope, project)])]
    if project:
        which.append(
            (lessons.c.project == project) | (lessons.c.project.is_(None) & lessons.c.delivery.has_key("everywhere"))
        )
    if filters.state:
        which.append(lessons.c.state == filters.state)
    if filters.kind:
        which.append(lessons.c.kind == kind_named(filters.kind).name)
    if filters.inbox:
        own = (lessons.c.space_id == caller.mine.id) & lessons.c.kind.in_(_stated()) & (lessons.c.state == "active")
        # Whoever installed a pack chose its words, but has yet to accept its checks.
        unseen = ~lessons.c.confirmed & ((lessons.c.source != "person") | lessons.c.delivery.has_key("check"))
        theirs = (lessons.c.space_id == caller.mine.id) | (lessons.c.author_id == caller.member_id)
        rules = [name for name, kind in all_kinds().items() if kind.from_people]
        breached = theirs & lessons.c.kind.in_(rules) & (lessons.c.state == "active") & (lessons.c.failed >= BREACHES)
        replaced = await _replaced_in(tx, await tx.scalars(select(lessons.c.project).where(breached).distinct()))
        breached &= lessons.c.id.not_in(replaced)
        which.append((lessons.c.state == "review") | (own & unseen) | breached)
    shown = func.concat_ws(" ", lessons.c.when, lessons.c.text, cast(lessons.c.delivery["on"], Text))
    words = (filters.containing or "").replace("`", " ").lower().split()[:20]
    wanted = [word for word in words if word not in _SHOWN_WITH] or words
    return which + [shown.icontains(word.strip(".,:;"), autoescape=True) for word in wanted]
