"""Forgetting one fact, and the episodes that were kept only as its sources."""

from uuid import UUID

from wellworn_app.context import Tx, idempotent
from wellworn_app.facts import correcting
from wellworn_app.flows.forget import Forgotten, remove_episodes, tallied


@idempotent
async def forget_fact(tx: Tx, fact_id: UUID) -> Forgotten:
    async with tallied(tx) as removed:
        await remove_episodes(tx, await correcting.remove(tx, fact_id))
    return Forgotten(fact_id, removed)
