"""Removing episodes. What was derived from them goes by foreign key."""

from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import ColumnElement, delete, select

from wellworn_app.access import tombstones
from wellworn_app.context import Tx
from wellworn_app.db.rows import Row
from wellworn_app.episodes import documents
from wellworn_app.episodes.reading import find, versions_of
from wellworn_app.episodes.schemas import EpisodeEvent
from wellworn_app.episodes.tables import episodes
from wellworn_app.errors import Forbidden


async def with_versions(tx: Tx, episode_id: UUID) -> list[UUID]:
    """What goes when this episode is forgotten: it, and the other versions of its document."""
    row = await find(tx, episode_id)
    versions = await tx.all(select(episodes.c.id, episodes.c.author_id).where(versions_of(row)))
    if not tx.caller.governs(row.space_id) and any(each.author_id != tx.caller.member_id for each in versions):
        raise Forbidden("Only its author or an admin may forget or change a shared episode. Ask one of them.")
    return [version.id for version in versions]


async def remove(tx: Tx, which: ColumnElement[bool], *, bury: bool = True) -> Sequence[Row]:
    """With `bury`, the same version of a document is not stored when it is sent again."""
    rows = await tx.all(delete(episodes).where(which).returning(episodes))
    buried: dict[UUID, dict[bytes, UUID]] = defaultdict(dict)
    for row in rows:
        tx.audit(EpisodeEvent.FORGOTTEN, row.id)
        if bury and row.document:
            mark = documents.tombstone(tx.caller.space(row.space_id), row.project, row.document, row.text)
            buried[row.space_id][mark] = row.id
    for space_id, forgotten in buried.items():
        await tombstones.bury(tx, tx.caller.space(space_id), forgotten)
    return rows
