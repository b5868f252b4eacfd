"""Editing an episode, and moving it with what was forgotten of it."""

from uuid import UUID

import msgspec
from msgspec.structs import replace
from sqlalchemy import select

from wellworn.projects import normalise
from wellworn_app.access import tombstones
from wellworn_app.access.caller import Space
from wellworn_app.access.tables import tombstones as graves
from wellworn_app.context import Tx, idempotent
from wellworn_app.episodes import revisions
from wellworn_app.episodes.schemas import EpisodeRef, Revision
from wellworn_app.facts import store, wording
from wellworn_app.facts.jobs import read_by_rules
from wellworn_app.flows.forget import remove_episodes


@idempotent
async def revise(tx: Tx, episode_id: UUID, revision: Revision) -> EpisodeRef:
    """Edit or move an episode.

    An edit keeps the old text as a version. A move keeps the versions, and its forgotten facts stay forgotten.
    """
    current = await revisions.edit(tx, await revisions.find_for_change(tx, episode_id), revision)
    here = tx.caller.space(current.space_id)
    project = current.project if revision.project is msgspec.UNSET else revision.project and normalise(revision.project)
    space = tx.caller.writable(revision.scope, project) if revision.scope else here
    if (space, project) == (here, current.project):
        return EpisodeRef(current.id, here.scope, here.team)
    move = await revisions.move(tx, current, space, project)
    await _copy_tombstones(tx, move, here, space, move.new_ids[current.id])
    await remove_episodes(tx, list(move.new_ids))
    return EpisodeRef(move.new_ids[current.id], space.scope, space.team)


async def _copy_tombstones(tx: Tx, move: revisions.Move, source: Space, target: Space, moved_id: UUID) -> None:
    """Copy the tombstones of a moved episode's forgotten facts to its new space.

    A tombstone names its fact's episodes, unless it came from an import or an old store.
    """
    # A version that this transaction wrote gets another number and time of writing at each attempt.
    moved = [replace(row, seq=0, created_at=row.occurred_at) for row in move.history if row.id in move.new_ids]
    _, found = await tx.compute(read_by_rules, moved, chars=sum(len(row.text) for row in moved))
    by_rule = {store.tombstone(source, wording.value_key(claim.value), claim.quote) for _, claim in found}
    named = select(graves.c.digest).where(graves.c.episode_ids.overlap([row.id for row in move.history]))
    forgotten = await tombstones.buried(tx, by_rule.union(await tx.scalars(named)))
    carried = {
        tombstones.with_space(target, tombstones.without_space(digest)): fact for digest, fact in forgotten.items()
    }
    await tombstones.bury(tx, target, carried)
    await tombstones.link_episodes(tx, graves.c.digest.in_(carried), [moved_id])
