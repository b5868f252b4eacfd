"""Forgetting an episode, a fact or a session, with everything that was derived from it."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from functools import partial
from uuid import UUID

from msgspec import Struct
from sqlalchemy import select

from wellworn_app import limits
from wellworn_app.access import tombstones
from wellworn_app.access.tables import audit_log
from wellworn_app.access.tables import tombstones as graves
from wellworn_app.briefs.tables import brief_sources, briefs
from wellworn_app.cells.deletion import forget_copies
from wellworn_app.context import Context, Tx, idempotent
from wellworn_app.episodes import store as episode_store
from wellworn_app.episodes.tables import episodes
from wellworn_app.errors import Invalid, TooLarge
from wellworn_app.facts import service
from wellworn_app.facts.queries import find as find_fact
from wellworn_app.facts.tables import claims
from wellworn_app.facts.wording import statement
from wellworn_app.flows import duplicates
from wellworn_app.flows.failover import AfterFailover
from wellworn_app.lessons.evidence import deletion
from wellworn_app.limits import Input
from wellworn_app.sessions import service as sessions
from wellworn_app.sessions import transcripts
from wellworn_app.sessions.schemas import SessionEvent
from wellworn_app.sessions.tables import sessions as session_rows

Tally = dict[str, int]
_COUNTED = [
    "episodes",
    "passages",
    "notes",
    "lessons",
    "briefs",
    "sessions",
    "steps",
    "transcript_parts",
    "working_items",
]


class Forgotten(Struct):
    id: UUID
    removed: Tally
    """How many of each kind of thing went."""


class Forgetting(Input):
    ids: list[UUID]
    preview: bool = False
    """Only say what would go."""
    copies: bool = False
    """Also the episodes that only repeat these, which a search lists as `duplicates`."""


class Removed(Struct):
    removed: Tally


class RemovedEpisodes(Removed):
    copies: list[UUID]
    """The copies that went too, if they were asked for."""
    repeated_by: list[UUID]
    """The episodes that still say the same."""


class Preview(RemovedEpisodes):
    versions: list[UUID]
    """The other versions of their documents."""
    facts: list[str]
    briefs: list[str]
    """The subjects whose written briefs go."""


@idempotent
async def forget_episode(tx: Tx, episode_id: UUID) -> Forgotten:
    if await transcripts.remove(tx, transcripts.with_id(episode_id)):
        return Forgotten(episode_id, {"transcript_parts": 1})
    return Forgotten(episode_id, await _forget(tx, [episode_id]))


@idempotent
async def forget_episodes(tx: Tx, episode_ids: Sequence[UUID], with_copies: bool = False) -> RemovedEpisodes:
    going, staying = await _copies(tx, episode_ids, with_copies)
    return RemovedEpisodes(await _forget(tx, [*episode_ids, *going]), going, staying)


async def preview(ctx: Context, episode_ids: Sequence[UUID], with_copies: bool = False) -> Preview:
    """Show what forgetting would remove. It forgets and rolls back, so it cannot differ from the real thing."""
    async with ctx.transaction() as tx:
        going, staying = await _copies(tx, episode_ids, with_copies)
        named = [*episode_ids, *going]
        ids = await episode_store.with_versions(tx, *named)
        said = await tx.all(select(claims).where(claims.c.episode_id.in_(ids), claims.c.fact_id.is_not(None)))
        written = await tx.all(select(briefs).join(brief_sources).where(brief_sources.c.episode_id.in_(ids)))
        await tx.raw.execute("SAVEPOINT preview")
        removed = await _forget(Tx(tx, ctx), named)
        left = await tx.raw.fetch("SELECT slot, value_key FROM claims WHERE slot = ANY($1)", [c.slot for c in said])
        supported = set(map(tuple, left))
        await tx.raw.execute("ROLLBACK TO preview")
    facts = {statement(c.subject, c.attribute, c.value) for c in said if (c.slot, c.value_key) not in supported}
    versions = sorted(set(ids).difference(named))
    return Preview(removed, going, staying, versions, sorted(facts), sorted({brief.subject for brief in written}))


@idempotent
async def forget_session(tx: Tx, session_id: UUID) -> Forgotten:
    session = await sessions.find(tx, session_id)
    again = partial(_forget_again, tx.ctx, session_id, session.harness, session.external_id, datetime.now(UTC))
    tx.after_commit.append(partial(tx.runtime.shared(AfterFailover).add, again))
    async with count_deletions(tx) as removed:
        await remove_sessions(tx, [session_id])
    return Forgotten(session_id, removed)


async def _forget_again(ctx: Context, session_id: UUID, harness: str, external_id: str, since: datetime) -> None:
    """Forget a session again if a failover lost the forgetting.

    It is back, or the hooks will send it under a new id.
    """
    async with ctx.transaction() as tx:
        logged = select(audit_log.c.id).filter_by(event=SessionEvent.FORGOTTEN, target=str(session_id))
        if await tx.first(logged.where(audit_log.c.at >= since)):
            return
        await sessions.lock_person(tx, tx.caller.mine.id)
        same = select(session_rows.c.id).filter_by(harness=harness, external_id=external_id)
        await remove_sessions(tx, back := await tx.scalars(same.filter_by(space_id=tx.caller.mine.id)))
        if session_id not in back:
            await sessions.bury(tx, session_id, harness, external_id)


@idempotent
async def forget_fact(tx: Tx, fact_id: UUID) -> Forgotten:
    """Forget a fact, with the episodes that were kept only as its sources."""
    fact = await find_fact(tx, fact_id)
    sources = await tx.scalars(select(claims.c.episode_id).filter_by(slot=fact.slot, fact_id=fact.id))
    async with count_deletions(tx) as removed:
        await remove_episodes(tx, await service.remove(tx, fact_id))
    await tombstones.link_episodes(tx, graves.c.target_id == fact.id, sources)
    return Forgotten(fact_id, removed)


async def remove_episodes(tx: Tx, episode_ids: Sequence[UUID]) -> None:
    """Delete episodes and what was derived from them. All forgetting ends here; the caller has checked the rights."""
    await forget_copies(tx, episode_ids)
    async with service.rebuilding(tx, episode_ids):
        await episode_store.remove(tx, episodes.c.id.in_(episode_ids))


async def remove_sessions(tx: Tx, session_ids: Sequence[UUID]) -> None:
    await deletion.forget_sessions(tx, session_ids)
    for session_id in session_ids:
        await sessions.remove(tx, session_id)


@asynccontextmanager
async def count_deletions(tx: Tx) -> AsyncIterator[Tally]:
    """Count the rows that the block deletes, cascades included. The counts are filled in at its end."""
    count = "SELECT name, pg_stat_get_xact_tuples_deleted(to_regclass(name)) FROM unnest($1::text[]) name"
    count += " UNION ALL SELECT 'facts', facts_gone()"  # A fact is one or more rows of `claims`.
    before, removed = dict(map(tuple, await tx.raw.fetch(count, _COUNTED))), Tally()
    yield removed
    for name, deleted in await tx.raw.fetch(count, _COUNTED):
        if deleted != before[name]:
            removed[name] = deleted - before[name]


async def _copies(tx: Tx, episode_ids: Sequence[UUID], wanted: bool) -> tuple[list[UUID], list[UUID]]:
    """Find the episodes' duplicates: those to forget too and those that stay, each up to a batch."""
    if not episode_ids:
        raise Invalid("Name at least one episode to forget.")
    if len(episode_ids) > limits.BATCH_EPISODES:
        raise TooLarge(f"At most {limits.BATCH_EPISODES:,} episodes are forgotten at once. Send them in parts.")
    found = await duplicates.find(tx, episode_ids)
    room = limits.BATCH_EPISODES if wanted else 0
    return found.going[:room], (found.going[room:] + found.staying)[: limits.BATCH_EPISODES]


async def _forget(tx: Tx, episode_ids: Sequence[UUID]) -> Tally:
    ids = set(await episode_store.with_versions(tx, *episode_ids))
    async with count_deletions(tx) as removed:
        await remove_episodes(tx, sorted(ids))
    return removed
