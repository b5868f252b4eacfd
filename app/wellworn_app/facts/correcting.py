"""What people do about a wrong fact: undo its supersession, or forget it."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from uuid import UUID

from sqlalchemy import delete, select, update

from wellworn_app.access import tombstones
from wellworn_app.context import Tx, idempotent
from wellworn_app.db.rows import Row
from wellworn_app.episodes.tables import episodes
from wellworn_app.errors import Conflict, Forbidden
from wellworn_app.facts import reading, recording
from wellworn_app.facts.schemas import FactEvent, FactRef
from wellworn_app.facts.tables import claims


@idempotent
async def restore(tx: Tx, fact_id: UUID) -> FactRef:
    """The fact holds again, beside the one that superseded it."""
    fact = await _locked(tx, fact_id)
    if fact.valid_to is None:
        raise Conflict("This fact holds now, so there is nothing to undo.")
    its = (claims.c.slot == fact.slot) & (claims.c.fact_id == fact.id)
    await tx.execute(update(claims).where(claims.c.slot == fact.slot).values(settled=False))
    await tx.execute(update(claims).where(its).values(slot=recording.kept_slot(fact._mapping)))
    await recording.settle(tx, fact.space_id)
    restored = await reading.find(tx, fact.id)
    if restored.valid_to is not None:
        raise Conflict("Its document no longer says so, or it was taken back. State it again with POST /v1/facts.")
    tx.audit(FactEvent.RESTORED, fact.id)
    return FactRef(restored.id, restored.episode_id, tx.caller.space(fact.space_id).scope)


async def remove(tx: Tx, fact_id: UUID) -> list[UUID]:
    """Its sources stay, and will not give it again. Returns the episodes that held nothing else, to be forgotten."""
    fact = await _locked(tx, fact_id)
    its = (claims.c.slot == fact.slot) & (claims.c.fact_id == fact.id)
    sources = await tx.all(select(claims, episodes.c.author_id, episodes.c.kind).join(episodes).where(its))
    if not tx.caller.governs(fact.space_id) and any(each.author_id != tx.caller.member_id for each in sources):
        raise Forbidden("Only its author or an admin may forget a shared fact. Ask one of them.")
    space = tx.caller.space(fact.space_id)
    await tombstones.bury(tx, space, {recording.tombstone(space, c.value_key, c.quote): fact.id for c in sources})
    await tx.execute(delete(claims).where(its))
    await recording.settle(tx, fact.space_id)
    tx.audit(FactEvent.FORGOTTEN, fact.id)
    return [each.episode_id for each in sources if each.kind == "fact"]


@asynccontextmanager
async def rebuilding(tx: Tx, episode_ids: Sequence[UUID]) -> AsyncIterator[None]:
    """Around the deletion of episodes: what their facts superseded, or other sources support, holds at once."""
    spaces = await tx.scalars(select(episodes.c.space_id).distinct().where(episodes.c.id.in_(episode_ids)))
    await recording.lock(tx, spaces)
    yield
    for space_id in spaces:
        await recording.settle(tx, space_id)


async def _locked(tx: Tx, fact_id: UUID) -> Row:
    space_id = (await reading.find(tx, fact_id)).space_id
    tx.caller.writable(tx.caller.space(space_id).scope)  # A service key writes to one space only.
    await recording.lock(tx, [space_id])
    return await reading.find(tx, fact_id)
