"""Facts and subjects, as the caller may see them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

import msgspec
from sqlalchemy import ColumnElement, Select, exists, select

from wellworn.projects import normalise
from wellworn_app.access.caller import Scope
from wellworn_app.context import Context, Tx
from wellworn_app.db.pagination import Page, page
from wellworn_app.episodes.models import local
from wellworn_app.episodes.tables import episodes
from wellworn_app.errors import NotFound
from wellworn_app.facts import wording
from wellworn_app.facts.models import StoredFact
from wellworn_app.facts.schemas import Fact, FactEvent, FactHistory, KeyFact, KeyFacts, KeyFactsQuery, Source, Subject
from wellworn_app.facts.tables import claims

MOST_SOURCES, MOST_HISTORY = 20, 100
FACTS = select(claims).where(claims.c.fact_id == claims.c.id)

_SOURCES = f"""
SELECT fact.id AS fact_id, c.episode_id, c.quote, c.found_by, e.occurred_at, e.utc_offset,
    (SELECT name FROM members WHERE id = e.author_id) AS author
FROM unnest($1::uuid[], $2::uuid[]) AS fact (id, slot),
    LATERAL (SELECT * FROM claims WHERE slot = fact.slot AND fact_id = fact.id ORDER BY id DESC LIMIT {MOST_SOURCES}) c,
    LATERAL (SELECT * FROM episodes WHERE id = c.episode_id OFFSET 0) e"""
# Something must still state it, and nothing may have taken it back.
_RESTORABLE = """
SELECT fact.id FROM unnest($1::uuid[]) AS asked (id), LATERAL (SELECT * FROM claims WHERE id = asked.id OFFSET 0) fact
WHERE superseded_by IS NOT NULL
AND EXISTS (SELECT FROM claims WHERE slot = fact.slot AND fact_id = fact.id AND stated_until IS NULL)
AND NOT EXISTS (SELECT FROM claims WHERE slot = fact.slot AND value_key = fact.value_key AND denies
    AND stated_from >= fact.valid_from)"""
_SUBJECTS = """
WITH keys AS (
    SELECT DISTINCT k.subject_key FROM unnest($1::uuid[]) AS space (id), LATERAL (
        SELECT DISTINCT subject_key FROM mentions WHERE space_id = space.id AND subject_key > $3
        AND subject_key || ' ' || lower(subject) LIKE ALL($4::text[]) AND (project = $2) IS NOT FALSE
        ORDER BY subject_key LIMIT $5
    ) k ORDER BY subject_key LIMIT $5
)
SELECT keys.subject_key, m.*, (
    SELECT count(*) FROM claims WHERE space_id = ANY($1) AND subject_key = keys.subject_key
    AND fact_id = id AND valid_to IS NULL AND (project = $2) IS NOT FALSE) AS facts
FROM keys, LATERAL (
    SELECT min(subject COLLATE "C") AS name, max(kind) AS kind, count(*) AS episodes,
        max(occurred_at) AS last_mentioned_at
    FROM mentions WHERE space_id = ANY($1) AND subject_key = keys.subject_key AND (project = $2) IS NOT FALSE) m
ORDER BY subject_key"""


def of_project(project: str | None) -> "Select[*tuple[Any, ...]]":
    """A query for a project's own facts and those that name no project."""
    return FACTS.where((claims.c.project == project) | claims.c.project.is_(None)) if project else FACTS


def valid_at(moment: datetime | None) -> ColumnElement[bool]:
    moment = moment or datetime.now(UTC)
    return (claims.c.valid_from <= moment) & (claims.c.valid_to.is_(None) | (claims.c.valid_to > moment))


async def list_facts(
    ctx: Context,
    *,
    scope: Scope | None = None,
    project: str | None = None,
    subject: str | None = None,
    episode_id: UUID | None = None,
    as_of: datetime | None = None,
    superseded: bool = False,
    cursor: UUID | None = None,
    size: int = 100,
) -> Page[Fact]:
    """List the facts that hold now or held at `as_of`, last learned first. With `superseded`, those of every time."""
    project = project and normalise(project)
    query = of_project(project)
    if not superseded:
        query = query.where(valid_at(as_of))
    if subject:
        query = query.where(claims.c.subject_key == wording.name_key(subject))
    if episode_id:
        said = claims.alias()
        query = query.where(claims.c.id.in_(select(said.c.fact_id).where(said.c.episode_id == episode_id)))
    if cursor:
        query = query.where(claims.c.id < cursor)
    query = query.order_by(claims.c.id.desc()).limit(size + 1)
    async with ctx.transaction(snapshot=True) as tx:
        # A space at a time, which its index gives in order.
        spaces = ctx.caller.readable(scope, project)
        rows = [row for space in spaces for row in await tx.all(query.where(claims.c.space_id == space.id))]
        facts = await with_sources(tx, sorted(rows, key=lambda row: row.id, reverse=True)[: size + 1])
    ctx.audit_later(FactEvent.READ, facts=min(len(facts), size))
    return page(facts, size, lambda fact: fact, lambda fact: fact.id)


async def find(tx: Tx, fact_id: UUID) -> StoredFact:
    """Fetch a fact, or raise `NotFound`. One that has merged with another is found under its old id too."""
    said = claims.alias()
    row = await tx.first(
        FACTS.where(claims.c.id == select(said.c.fact_id).where(said.c.id == fact_id).scalar_subquery())
    )
    if row is None:
        raise NotFound("There is no such fact. List the subject's facts to find its id.")
    return row


async def get(ctx: Context, fact_id: UUID) -> FactHistory:
    async with ctx.transaction(snapshot=True) as tx:
        row = await find(tx, fact_id)
        others = FACTS.where(
            *(claims.c[name] == getattr(row, name) for name in ("space_id", "project", "end_user", "subject_key")),
            (claims.c.attribute_key == row.attribute_key) | (claims.c.slot == row.slot),
            claims.c.id != row.id,
        )
        rows = await tx.all(others.order_by(claims.c.valid_from.desc()).limit(MOST_HISTORY))
        fact, *history = await with_sources(tx, [row, *rows])
    ctx.audit_later(FactEvent.READ, fact.id)
    return FactHistory(**msgspec.structs.asdict(fact), history=history)


async def with_sources(tx: Tx, rows: Sequence[StoredFact]) -> list[Fact]:
    """Build facts from their rows, with their sources.

    Times are in the speaker's zone, so that a date is the date that was meant.
    """
    sources = defaultdict(list)
    for each in await tx.raw.fetch(_SOURCES, [row.id for row in rows], [row.slot for row in rows]) if rows else []:
        said_at = local(each["occurred_at"], each["utc_offset"])
        sources[each["fact_id"]].append(
            Source(each["episode_id"], each["quote"], said_at, each["author"], each["found_by"])
        )
    can_restore = await restorable(tx, [row.id for row in rows if row.superseded_by])
    facts = []
    for row in rows:
        space = tx.caller.space(row.space_id)
        facts.append(
            Fact(
                id=row.id,
                subject=row.subject,
                attribute=row.attribute,
                value=row.value,
                statement=wording.statement(row.subject, row.attribute, row.value),
                valid_from=local(row.valid_from, row.utc_offset),
                valid_to=row.valid_to and local(row.valid_to, row.utc_offset),
                superseded_by=row.superseded_by,
                restorable=row.id in can_restore,
                support=row.support,
                scope=space.scope,
                team=space.team,
                project=row.project,
                end_user=row.end_user,
                sources=sources[row.id],
            )
        )
    return [fact for fact in facts if fact.sources]


async def restorable(tx: Tx, fact_ids: Sequence[UUID]) -> set[UUID]:
    """The ids of those facts whose supersession can be undone."""
    return {row["id"] for row in await tx.raw.fetch(_RESTORABLE, fact_ids)} if fact_ids else set()


def line(fact: Fact) -> str:
    """Render a fact with its source, date and author, like a search result."""
    source = fact.sources[-1]
    about = ", ".join(filter(None, [fact.valid_from.date().isoformat(), source.author, fact.scope]))
    return f"[{source.episode_id}] {about}: {fact.statement}"


async def key_facts(ctx: Context, asked: KeyFactsQuery) -> KeyFacts:
    """List the facts that a session is told before its task is known.

    They were stated for this very project, and stand out: stated outright, said in more than one way, or about the
    project itself. Working commands come as lessons.
    """
    if not asked.project:
        return KeyFacts([])
    project = normalise(asked.project)
    stands_out = (claims.c.support > 1) | claims.c.found_by.in_(["person", "agent"])
    query = FACTS.where(
        claims.c.space_id.in_([space.id for space in ctx.caller.readable()]),
        claims.c.project == project,
        valid_at(None) & claims.c.end_user.is_(None),
        stands_out | (claims.c.subject_key == wording.name_key(wording.project_name(project))),
        (claims.c.found_by != "trace") & (claims.c.attribute_key != wording.EVENT),
    )
    if asked.exclude_documents:
        said = claims.alias()
        elsewhere = episodes.c.document.is_(None) | episodes.c.document.not_in(asked.exclude_documents)
        source = (said.c.slot == claims.c.slot) & (said.c.fact_id == claims.c.id) & (said.c.episode_id == episodes.c.id)
        query = query.where(exists().where(source, elsewhere))
    async with ctx.transaction() as tx:
        rows = await tx.all(query.order_by(claims.c.support.desc(), claims.c.id.desc()).limit(2 * asked.k))
        once = {(row.subject_key, row.attribute_key, row.value_key): row for row in rows}
        facts = await with_sources(tx, list(once.values())[: asked.k])
    ctx.audit_later(FactEvent.READ, facts=len(facts))
    return KeyFacts([KeyFact(fact.id, line(fact)) for fact in facts])


async def list_subjects(
    ctx: Context,
    *,
    scope: Scope | None = None,
    project: str | None = None,
    containing: str = "",
    cursor: str = "",
    size: int = 100,
) -> Page[Subject]:
    """List subjects in alphabetical order. A name must hold each word of `containing`."""
    project = project and normalise(project)
    spaces = [space.id for space in ctx.caller.readable(scope, project)]
    words = re.split(r"[ _-]+", wording.fold(containing).removeprefix("the "))
    parts = ["%" + re.sub(r"[%\\]", r"\\\g<0>", word) + "%" for word in words]
    async with ctx.transaction() as tx:
        rows = await tx.raw.fetch(_SUBJECTS, spaces, project or None, cursor, parts, size + 1)
    ctx.audit_later(FactEvent.READ, subjects=min(len(rows), size))
    return page(rows, size, lambda row: Subject(*tuple(row)[1:]), lambda row: row["subject_key"])


async def subjects_of(ctx: Context, episode_id: UUID) -> list[str]:
    async with ctx.transaction() as tx:
        rows = await tx.raw.fetch("SELECT subject FROM mentions WHERE episode_id = $1 ORDER BY subject_key", episode_id)
    return [row["subject"] for row in rows]
