from typing import Annotated
from uuid import UUID

from litestar import delete, get, patch, post
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Meta

from wellworn_app.access.policy import Policy
from wellworn_app.api.guard import Ctx, ScopeQuery
from wellworn_app.db.pagination import Page, PageSize
from wellworn_app.episodes import queries
from wellworn_app.episodes.schemas import Episode, EpisodeIds, EpisodeRef, Kind, NewEpisode, NewEpisodes, Revision
from wellworn_app.flows import forget
from wellworn_app.flows.remember import remember
from wellworn_app.flows.revise import revise
from wellworn_app.limits import Time


@post("/v1/episodes", policy=Policy.WRITE)
async def add_episode(ctx: Ctx, data: JSONBody[NewEpisode]) -> EpisodeRef:
    """Remember a text.

    A text that was forgotten is not stored again under the same `document`, and the answer then has `forgotten: true`.
    """
    return (await remember(ctx, [data]))[0]


@post("/v1/episodes/batch", policy=Policy.WRITE)
async def add_episodes(ctx: Ctx, data: JSONBody[NewEpisodes]) -> EpisodeIds:
    """Remember up to 1,000 texts, all or none.

    The `ids` are in order, and `forgotten` counts the documents that were not stored again.
    """
    refs = await remember(ctx, data.episodes)
    return EpisodeIds([ref.id for ref in refs], sum(ref.forgotten for ref in refs))


@get("/v1/episodes", policy=Policy.READ)
async def list_episodes(
    ctx: Ctx,
    scope_: ScopeQuery = None,
    project: FromQuery[str | None] = None,
    tag: FromQuery[list[str] | None] = None,
    since: FromQuery[Time | None] = None,
    until: FromQuery[Time | None] = None,
    kind: FromQuery[Kind | None] = None,
    source: FromQuery[str | None] = None,
    document: FromQuery[str | None] = None,
    thread: FromQuery[str | None] = None,
    agent: FromQuery[str | None] = None,
    end_user: FromQuery[str | None] = None,
    session_id: FromQuery[UUID | None] = None,
    cursor: FromQuery[Annotated[int, Meta(ge=0, lt=2**62)] | None] = None,
    limit: FromQuery[PageSize] = 50,
) -> Page[Episode]:
    """Episodes, last written first. Naming a document lists all its versions."""
    wanted = queries.EpisodeFilter(
        scope=scope_,
        project=project,
        tags=tag or (),
        since=since,
        until=until,
        kind=kind,
        source=source,
        document=document,
        thread=thread,
        agent=agent,
        end_user=end_user,
        session_id=session_id,
    )
    return await queries.list_episodes(ctx, wanted, cursor, limit)


@patch("/v1/episodes/{episode_id:uuid}", policy=Policy.WRITE)
async def revise_episode(ctx: Ctx, episode_id: FromPath[UUID], data: JSONBody[Revision]) -> EpisodeRef:
    """Edit it as a new version, or move it to another scope or project. Answers the id that holds it now.

    An edit keeps the episode's time unless it has `occurred_at`. A move keeps the versions, and facts that were
    forgotten stay forgotten. If the episode gains readers, its earlier versions stay where they were: those who could
    read them still see them in its history, and they are forgotten with it.
    """
    return await revise(ctx, episode_id, data)


@get("/v1/episodes/{episode_id:uuid}", policy=Policy.READ)
async def get_episode(ctx: Ctx, episode_id: FromPath[UUID]) -> Episode:
    return await queries.get(ctx, episode_id)


@delete("/v1/episodes/{episode_id:uuid}", policy=Policy.WRITE, status_code=200)
async def forget_episode(ctx: Ctx, episode_id: FromPath[UUID]) -> forget.Forgotten:
    """Forget an episode, the other versions of its document, and all that was derived from them."""
    return await forget.forget_episode(ctx, episode_id)


@post("/v1/episodes/forget", policy=Policy.WRITE, status_code=200)
async def forget_episodes(ctx: Ctx, data: JSONBody[forget.Forgetting]) -> forget.RemovedEpisodes:
    """Forget up to 1,000 episodes, all or none, or see first what would go with them.

    With `copies`, episodes that say the same and nothing more go too, if you wrote them or govern the space that both
    are in.
    """
    gone = await (forget.preview if data.preview else forget.forget_episodes)(ctx, data.ids, data.copies)
    return forget.RemovedEpisodes(gone.removed, gone.copies, gone.repeated_by)
