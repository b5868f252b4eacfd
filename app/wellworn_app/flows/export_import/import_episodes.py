"""Importing episodes, with the facts that were found in them."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import Any
from uuid import UUID

from sqlalchemy import bindparam, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from wellworn_app.access.caller import Space
from wellworn_app.accounts.model_use import has_model
from wellworn_app.context import Tx
from wellworn_app.db.rows import Row, to_struct
from wellworn_app.episodes import documents
from wellworn_app.episodes.models import EpisodeFields, EpisodeRow
from wellworn_app.episodes.search import source_of
from wellworn_app.episodes.store import bury_documents
from wellworn_app.episodes.tables import episodes
from wellworn_app.facts import store, versions
from wellworn_app.facts.jobs import extract_facts, revise_later, scan_episodes
from wellworn_app.facts.models import Mention, SourcedClaim
from wellworn_app.facts.schemas import Claim
from wellworn_app.facts.tables import unread
from wellworn_app.flows.export_import import records
from wellworn_app.flows.export_import.placement import Placement, columns
from wellworn_app.search import indexing
from wellworn_app.search.tables import passages

_FIELDS = EpisodeFields.__struct_fields__


async def add_episodes(tx: Tx, placement: Placement, space: Space, written: Sequence[records.Episode]) -> int:
    by_id = {placement.id(each.id): each for each in written}
    rows = [_row(placement, space, episode_id, each) for episode_id, each in by_id.items()]
    cut = await indexing.cut([source_of(EpisodeFields(**{name: row[name] for name in _FIELDS})) for row in rows], tx)
    await store.lock(tx, [space.id])
    await documents.lock(tx, space)
    ids = {row.id for row in await tx.execute(insert(episodes).on_conflict_do_nothing().returning(episodes.c.id), rows)}
    if not ids:
        return 0
    await indexing.add(tx, space, [each for each in cut if each[0].id in ids])
    if used := [{"episode": each, "at": by_id[each].used_at} for each in ids if by_id[each].used_at]:
        its = update(passages).where(passages.c.episode_id == bindparam("episode"))
        await tx.execute(
            its.values(used_at=func.least(bindparam("at", type_=passages.c.used_at.type), func.now())), used
        )
    await documents.link(tx, space, [row["document"] for row in rows])
    stored = await tx.all(select(episodes).where(episodes.c.id.in_(ids)).order_by(episodes.c.seq))
    await _add_facts(tx, placement, space, [(row, by_id[row.id]) for row in stored])
    return len(stored)


async def link_left_behind(tx: Tx, placement: Placement, written: Sequence[records.Episode]) -> None:
    """Tie the versions that stayed behind in a move to their episodes, where those are here and the caller's."""
    moved = {placement.id(each.id): placement.id(each.moved_to) for each in written if each.moved_to}
    if not moved:
        return
    found = await tx.all(select(episodes).where(episodes.c.id.in_([*moved, *moved.values()])))
    own = {row.id: row for row in found if tx.caller.governs(row.space_id) or row.author_id == tx.caller.member_id}
    await bury_documents(tx, [to_struct(own[each], EpisodeRow) for each in moved if each in own])
    for left, current in moved.items():
        if left in own and current in own and current not in moved:
            await tx.execute(update(episodes).where(episodes.c.id == left).values(moved_to=current))


def _row(placement: Placement, space: Space, episode_id: UUID, episode: records.Episode) -> dict[str, Any]:
    row = columns(episode, episodes, **space.columns, id=episode_id, author_id=placement.author(episode.author))
    row["moved_to"] = None  # Its episode may belong to a space that is imported later.
    row["coauthor_ids"] = placement.known(episode.coauthors) or None
    row["utc_offset"] = (episode.occurred_at.utcoffset() or timedelta()) // timedelta(minutes=1)
    if episode.session_id:
        row["session_id"] = placement.id(episode.session_id)
        for name in ("document", "origin"):  # A session's notes and proposed facts are found by these.
            row[name] = row[name] and row[name].replace(str(episode.session_id), str(row["session_id"]))
    return row


async def _add_facts(tx: Tx, placement: Placement, space: Space, stored: Sequence[tuple[Row, records.Episode]]) -> None:
    """Import the episodes' facts and subjects as exported, so that no model is paid twice and corrections hold."""
    await store.mention(tx, space, [Mention(row, s.subject, s.kind) for row, each in stored for s in each.subjects])
    by_id = {placement.id(fact.id): (row, fact) for row, each in stored for fact in each.facts}
    # Only a file that was changed has a new episode with a fact that is here.
    facts = [pair for fact_id, pair in by_id.items() if fact_id not in placement.in_use]
    for found_by, alike in groupby(facts, lambda pair: pair[1].found_by):
        await store.record(tx, space, [SourcedClaim(row, _claim(placement, fact)) for row, fact in alike], found_by)
    await versions.follow(tx, space, [row for row, _ in stored])
    await store.settle(tx, space.id)

    def unread_by(stage: str | None) -> Any:
        return unread.c.episode_id.in_([row.id for row, each in stored if each.unread_by == stage])

    await tx.execute(delete(unread).where(unread_by(None)))
    await tx.execute(update(unread).where(unread_by("model")).values(stage="model"))
    tx.enqueue(scan_episodes, space.id)
    await revise_later(
        tx, space.id, [row.id for row, each in stored if row.kind == "text" and each.unread_by != "rules"]
    )
    if has_model(tx.runtime):
        tx.enqueue(extract_facts, space.id)


def _claim(placement: Placement, fact: records.Fact) -> Claim:
    # The first format does not say until when, and gives a restored value as not exclusive.
    kept_until = fact.kept_until or (datetime.now(UTC) if fact.kept else None)
    said = fact.subject, fact.attribute, fact.value, fact.quote
    return Claim(
        *said, fact.exclusive or fact.kept, fact.denies, fact.since, placement.id(fact.id), fact.adds, kept_until
    )
