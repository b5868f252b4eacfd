from uuid import UUID

from litestar import delete, get, post
from litestar.params import FromPath, FromQuery

from wellworn_app.access.policy import Policy
from wellworn_app.api.guard import Ctx, ScopeQuery
from wellworn_app.db.paging import Page, PageSize
from wellworn_app.episodes import reading
from wellworn_app.episodes.schemas import Episode, EpisodeIds, EpisodeRef, NewEpisode, NewEpisodes
from wellworn_app.flows import forget
from wellworn_app.flows.remember import remember


@post("/v1/episodes", policy=Policy.WRITE)
async def add_episode(ctx: Ctx, data: NewEpisode) -> EpisodeRef:
    """Remember a text."""
    return (await remember(ctx, [data]))[0]


@post("/v1/episodes/batch", policy=Policy.WRITE)
async def add_episodes(ctx: Ctx, data: NewEpisodes) -> EpisodeIds:
    """Remember up to 1,000 texts, all or none."""
    return EpisodeIds([ref.id for ref in await remember(ctx, data.episodes)])


@get("/v1/episodes", policy=Policy.READ)
async def list_episodes(
    ctx: Ctx,
    scope_: ScopeQuery = None,
    project: FromQuery[str | None] = None,
    document: FromQuery[str | None] = None,
    cursor: FromQuery[int | None] = None,
    limit: FromQuery[PageSize] = 50,
) -> Page[Episode]:
    """Episodes, newest first. Naming a document lists all its versions."""
    return await reading.list_episodes(ctx, scope_, project, document, cursor, limit)


@get("/v1/episodes/{episode_id:uuid}", policy=Policy.READ)
async def get_episode(ctx: Ctx, episode_id: FromPath[UUID]) -> Episode:
    return await reading.get(ctx, episode_id)


@delete("/v1/episodes/{episode_id:uuid}", policy=Policy.WRITE, status_code=200)
async def forget_episode(ctx: Ctx, episode_id: FromPath[UUID]) -> forget.Forgotten:
    """Forget an episode, the other versions of its document, and all that was derived from them."""
    return await forget.forget_episode(ctx, episode_id)
