"""Promotes an item of a session's working memory to an episode."""

from typing import Any
from uuid import UUID

import msgspec

from wellworn.fence import strip_served
from wellworn_app.access.caller import Scope
from wellworn_app.context import Context, Tx, idempotent
from wellworn_app.episodes import store as episode_store
from wellworn_app.episodes.schemas import EpisodeRef, Importance, NewEpisode
from wellworn_app.errors import Invalid
from wellworn_app.limits import Input, Label
from wellworn_app.sessions import service, working


class Promotion(Input):
    scope: Scope | None = None
    """By default, the session's."""
    importance: Importance = 0.5
    agent: Label | None = None
    end_user: Label | None = None
    origin: Label | None = None


async def promote(ctx: Context, session_id: UUID, key: str, how: Promotion) -> EpisodeRef:
    """Keep an item as an episode of the session's project. The item stays until it expires, or that is forgotten."""
    text = strip_served((await working.get(ctx, session_id, key)).text)
    if not text.strip():
        raise Invalid("This item holds only recalled memory, which is kept already.")
    async with ctx.transaction() as tx:
        session = await service.find(tx, session_id)
    space = session.scope_space(ctx.caller)
    if team := next((team for team in ctx.caller.teams if team.space == space), None):
        ctx = ctx.acting_as(msgspec.structs.replace(ctx.caller, chosen_team=team))
    details: dict[str, Any] = msgspec.structs.asdict(how) | {"scope": how.scope or space.scope}
    return await _keep(
        ctx, session_id, key, NewEpisode(text, project=session.project, session_id=session_id, **details)
    )


@idempotent
async def _keep(tx: Tx, session_id: UUID, key: str, draft: NewEpisode) -> EpisodeRef:
    [ref] = await episode_store.add(tx, [draft])
    await working.link_episode(tx, session_id, key, ref.id)
    return ref
