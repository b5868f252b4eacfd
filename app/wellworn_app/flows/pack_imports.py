"""Importing a pack: its directives become lessons and its claims memories, all under one origin."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import get_args

import msgspec
from sqlalchemy import ColumnElement, Table, func, select, true

from wellworn.packs.capture import ALWAYS
from wellworn.packs.conversion import as_lesson
from wellworn.projects import normalise
from wellworn.redaction import clean
from wellworn_app import limits
from wellworn_app.access.caller import Scope, Space
from wellworn_app.compute import compute
from wellworn_app.context import Context, Tx, idempotent
from wellworn_app.episodes import store as episode_store
from wellworn_app.episodes.schemas import NewEpisode
from wellworn_app.episodes.tables import episodes
from wellworn_app.errors import Invalid, NotFound, TooLarge
from wellworn_app.flows import forget
from wellworn_app.lessons import serializers, service, store
from wellworn_app.lessons.kinds.base import Statement
from wellworn_app.lessons.schemas import Text, When
from wellworn_app.lessons.tables import lessons
from wellworn_app.registry import signing_keys, uploads
from wellworn_app.registry.schemas import Imported, ImportRemoved, NewImport, PackImport, RegistryEvent
from wellworn_app.registry.tables import pack_creators

MAX_PRIMITIVES = 10_000
WHEN_CHARS, TEXT_CHARS = (get_args(bounded)[1].max_length for bounded in (When, Text))
_PREFIX = "pack:"


async def import_pack(ctx: Context, draft: NewImport) -> Imported:
    """Import a pack's content.

    Importing again keeps what is unchanged, with its measured usefulness, and drops what the pack no longer says.
    """
    upload = await uploads.read_upload(draft.files)
    if len(upload.primitives) > MAX_PRIMITIVES:
        raise TooLarge(f"At most {MAX_PRIMITIVES:,} primitives are imported from one pack. Split it.")
    origin, project = _origin(draft.creator, upload.pack.name), draft.project and normalise(draft.project)
    space = ctx.caller.writable(draft.scope, project)
    advice, claims = await compute(_lessons_and_memories, upload, chars=upload.size)
    blank = NewEpisode("", project=project, occurred_at=_written_at(upload), source=origin, origin=origin)
    drafts, prepared = [msgspec.structs.replace(blank, text=text) for text in claims], []
    for start in range(0, len(drafts), limits.BATCH_EPISODES):
        prepared += await episode_store.prepare(drafts[start : start + limits.BATCH_EPISODES])
    async with ctx.transaction() as tx:
        if draft.creator != "local":  # Advice is attributed to its origin, so the name must be earned.
            await signing_keys.signer_of(tx, upload.pack, pack_creators.c.creator == draft.creator)
        await tx.lock(f"{origin} in {space.id}")

        def earlier(table: Table) -> ColumnElement[bool]:
            return (table.c.space_id == space.id) & (table.c.origin == origin) & (table.c.project == project)

        had_lessons = set(await tx.scalars(select(lessons.c.id).where(earlier(lessons))))
        own = await _existing_wordings(tx, space, project, origin)
        wanted = [(kind, lesson) for kind, lesson in advice if (lesson.when, lesson.text) not in own]
        kept = set(await service.add_lessons(tx, space, project, wanted, origin))
        outdated = lessons.c.id.in_(had_lessons - kept) & ~lessons.c.curated & _may_remove(tx, lessons, space)
        removed = await store.remove(tx, space, outdated)

        held = select(episodes.c.id, episodes.c.text, _may_remove(tx, episodes, space).label("removable"))
        had_claims = {row.text: row for row in await tx.all(held.where(earlier(episodes)))}
        withdrawn = [row.id for text, row in had_claims.items() if text not in claims and row.removable]
        await forget.remove_episodes(tx, withdrawn)
        new = [each for text, each in zip(claims, prepared, strict=True) if text not in had_claims]
        for start in range(0, len(new), limits.BATCH_EPISODES):
            await episode_store.save(tx, new[start : start + limits.BATCH_EPISODES], space)

        waiting = await tx.scalar(select(func.count()).where(earlier(lessons), lessons.c.state == "review"))
        tx.audit(RegistryEvent.IMPORTED, origin, scope=space.scope, lessons=len(kept), memories=len(claims))
    added = len(kept - had_lessons) + len(new)
    counts = len(kept), len(claims), added, removed + len(withdrawn), waiting, len(advice) - len(wanted)
    return Imported(origin, space.scope, project, *counts)


async def list_imports(ctx: Context) -> list[PackImport]:
    found: dict[tuple[str, Space, str | None], dict[str, int]] = {}
    async with ctx.transaction() as tx:
        for name, table in (("lessons", lessons), ("memories", episodes)):
            place = table.c.origin, table.c.space_id, table.c.project
            readable = table.c.space_id.in_([space.id for space in ctx.caller.readable()])
            counted = select(*place, func.count()).where(readable, table.c.origin.startswith(_PREFIX)).group_by(*place)
            for origin, space_id, project, count in await tx.all(counted):
                found.setdefault((origin, ctx.caller.space(space_id), project), {})[name] = count
    imports = [PackImport(origin, s.scope, s.team, project, **counts) for (origin, s, project), counts in found.items()]
    return sorted(imports, key=lambda each: each.origin)


@idempotent
async def remove_import(tx: Tx, creator: str, slug: str, scope: Scope | None) -> ImportRemoved:
    """Remove what the caller imported. An admin who names a scope also removes what others imported there."""
    origin, removed = _origin(creator, slug), ImportRemoved(0, 0)
    for space in tx.caller.readable(scope):

        def imported(table: Table, space: Space = space) -> ColumnElement[bool]:
            whose = _may_remove(tx, table, space) if scope else table.c.author_id == tx.caller.member_id
            return (table.c.space_id == space.id) & (table.c.origin == origin) & whose

        removed.lessons += await store.remove(tx, space, imported(lessons))
        ids = await tx.scalars(select(episodes.c.id).where(imported(episodes)))
        await forget.remove_episodes(tx, ids)
        removed.memories += len(ids)
    if not removed.lessons and not removed.memories:
        raise NotFound(
            f"You have imported nothing from {origin[:200]}. To remove another's import, an admin names its scope."
        )
    tx.audit(RegistryEvent.IMPORT_REMOVED, origin, lessons=removed.lessons, memories=removed.memories)
    return removed


async def _existing_wordings(tx: Tx, space: Space, project: str | None, origin: str) -> set[tuple[str, str]]:
    """The wordings of the space's own lessons, which an import skips.

    A pack's copy would be served in place of one that is measured, or paused.
    """
    here = select(lessons.c.when, lessons.c.text).filter_by(space_id=space.id, project=project)
    return {
        (row.when, row.text) for row in await tx.all(here.filter_by(origin=None).except_(here.filter_by(origin=origin)))
    }


def _origin(creator: str, slug: str) -> str:
    return f"{_PREFIX}@{creator}/{slug}"


def _may_remove(tx: Tx, table: Table, space: Space) -> ColumnElement[bool]:
    return true() if tx.caller.governs(space.id) else table.c.author_id == tx.caller.member_id


def _lessons_and_memories(upload: uploads.Upload) -> tuple[list[tuple[str, Statement]], dict[str, None]]:
    """Split a pack's content into lessons and memories. A directive too long for a lesson is kept as a memory."""
    advice: list[tuple[str, Statement]] = []
    claims: dict[str, None] = {}
    for capability in upload.capabilities:
        otherwise = "always" if capability.name == ALWAYS else capability.applies_to[:WHEN_CHARS] or "always"
        for line, primitive in zip(capability.lines, capability.primitives, strict=True):
            if primitive.kind not in ("claim", "directive"):
                continue
            when, text = as_lesson(primitive, otherwise)
            if primitive.kind == "claim" or len(when) > WHEN_CHARS or len(text) > TEXT_CHARS:
                claims[clean(primitive.text + (f"\nWhy: {primitive.reason}" if primitive.reason else ""))] = None
                continue
            try:
                kind, statement = serializers.unpack(when, text, primitive.trigger)
            except msgspec.DecodeError as error:
                raise Invalid(f"memory/{capability.name}:{line}: its trigger cannot be read: {error}.") from None
            advice.append((kind, service.clean(statement)))
    return advice, claims


def _written_at(upload: uploads.Upload) -> datetime:
    """The pack's date, which its claims take so that they never supersede what was learned since."""
    now = datetime.now(UTC)
    with suppress(ValueError):
        written = datetime.fromisoformat((upload.pack.manifest.created or "")[:10]).replace(tzinfo=UTC)
        if written.year >= 1970:
            return min(written, now)
    return now
