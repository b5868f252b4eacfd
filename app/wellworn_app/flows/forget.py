"""Forgetting reaches everything derived."""

from uuid import UUID

from msgspec import Struct

from wellworn_app.context import Tx, idempotent
from wellworn_app.episodes import removing
from wellworn_app.episodes.tables import episodes
from wellworn_app.sessions import lifecycle


class Forgotten(Struct):
    id: UUID
    removed: dict[str, int]
    """How many of each kind of thing went."""


@idempotent
async def forget_episode(tx: Tx, episode_id: UUID) -> Forgotten:
    ids = await removing.with_versions(tx, episode_id)
    rows = await removing.remove(tx, episodes.c.id.in_(ids))
    return Forgotten(episode_id, {"episodes": len(rows)})


@idempotent
async def forget_session(tx: Tx, session_id: UUID) -> Forgotten:
    steps = await lifecycle.remove(tx, session_id)
    return Forgotten(session_id, {"sessions": 1, "steps": steps})
