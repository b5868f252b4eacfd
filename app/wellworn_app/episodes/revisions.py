"""Editing and moving. An episode is kept as written, so each makes a new one."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

import msgspec
from sqlalchemy import func, select, update

from wellworn_app import limits
from wellworn_app.access.caller import Space
from wellworn_app.context import Tx
from wellworn_app.db.rows import to_struct
from wellworn_app.episodes import documents, store
from wellworn_app.episodes.models import EpisodeRow, said_at
from wellworn_app.episodes.queries import find, history_of
from wellworn_app.episodes.schemas import NewEpisode, Revision
from wellworn_app.episodes.tables import episodes
from wellworn_app.errors import Conflict, Invalid

_EDITED = ("text", "tags", "importance", "occurred_at")


class Move(NamedTuple):
    history: Sequence[EpisodeRow]
    """The episode and its earlier versions, as they were."""
    new_ids: dict[UUID, UUID]
    """For those that went. The old rows are the caller's to remove."""


async def find_for_change(tx: Tx, episode_id: UUID) -> EpisodeRow:
    await documents.lock(tx, tx.caller.space((await find(tx, episode_id)).space_id))
    row = await find(tx, episode_id)
    await store.with_versions(tx, episode_id)
    if row.kind != "text":
        raise Invalid(f"This episode is a {row.kind}, which Wellworn keeps up itself. Forget it, or write a new one.")
    if row.replaced_at:
        raise Conflict("This episode has a newer version. Read that one, and change it instead.")
    return row


async def edit(tx: Tx, old: EpisodeRow, revision: Revision) -> EpisodeRow:
    """Store an edit as a new version, and return the current one.

    An edit corrects what was said then, so it keeps that time unless it names another.
    """
    changes = {name: value for name in _EDITED if (value := getattr(revision, name)) is not msgspec.UNSET}
    if all(getattr(old, name) == value for name, value in changes.items()):
        return old
    draft = _draft(old, **changes, document=old.document or f"episode:{old.id}")
    if draft.occurred_at and draft.occurred_at < old.occurred_at:
        raise Invalid("A new version cannot be dated before the one that it replaces. Give a later time, or none.")
    await _set(tx, old.id, document=draft.document)
    [ref] = await store.add(tx, [draft], space=tx.caller.space(old.space_id), even_if_known=True)
    # Forgetting a person must find their words in what another has edited.
    author_id = old.author_id if (draft.text, draft.tags) == (old.text, old.tags) else tx.caller.member_id
    coauthor_ids = sorted(filter(None, {old.author_id, *(old.coauthor_ids or ())} - {author_id})) or None
    await _set(tx, ref.id, author_id=author_id, coauthor_ids=coauthor_ids, edited=True)
    return await find(tx, ref.id)


async def move(tx: Tx, current: EpisodeRow, space: Space, project: str | None) -> Move:
    """Copy an episode to another space or project.

    Earlier versions go along, unless that would show them to someone new. Those stay, and point to the episode.
    """
    in_order = select(episodes).where(history_of(current)).order_by(episodes.c.occurred_at, episodes.c.seq)
    history = [to_struct(row, EpisodeRow) for row in await tx.all(in_order)]
    going = [row for row in history if row.id == current.id or _no_wider(space, tx.caller.space(row.space_id))]
    going.sort(key=lambda row: row.id == current.id)
    new_ids = {}
    for start in range(0, len(going), limits.BATCH_EPISODES):
        rows = going[start : start + limits.BATCH_EPISODES]
        refs = await store.add(tx, [_draft(row, project=project) for row in rows], space=space, even_if_known=True)
        for row, ref in zip(rows, refs, strict=True):
            kept = {name: getattr(row, name) for name in ("author_id", "coauthor_ids", "edited", "retired_at")}
            if row.id != current.id:
                kept["created_at"] = row.created_at
            await _set(tx, ref.id, **kept, version=func.greatest(episodes.c.version, row.version))
            new_ids[row.id] = ref.id
    await documents.link(tx, space, [current.document])  # Again, now that the retired versions are marked.
    staying = [row for row in history if row.id not in new_ids]
    await store.bury_documents(tx, staying)
    # Retired, so that none is taken for current if an export carries it without its successor.
    left = update(episodes).where(episodes.c.id.in_([row.id for row in staying]))
    await tx.execute(left.values(moved_to=current.id, retired_at=episodes.c.replaced_at))
    await tx.execute(select(func.follow_move(list(new_ids), new_ids[current.id])))
    return Move(history, new_ids)


def _no_wider(target: Space, source: Space) -> bool:
    return target == source or target.scope == "mine" or source.scope == "org"


def _draft(row: EpisodeRow, **changes: Any) -> NewEpisode:
    return to_struct(row, NewEpisode, **{"occurred_at": said_at(row)} | changes)


async def _set(tx: Tx, episode_id: UUID, **values: Any) -> None:
    await tx.execute(update(episodes).where(episodes.c.id == episode_id).values(**values))
