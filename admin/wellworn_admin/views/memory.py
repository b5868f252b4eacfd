"""Searching, reading, correcting and forgetting episodes."""

from datetime import UTC, date, datetime
from typing import Annotated, Any
from uuid import UUID

from litestar import get, post
from litestar.params import FromPath
from msgspec import Meta, Struct

from wellworn.projects import normalise
from wellworn_admin import forms
from wellworn_admin.filters import tally
from wellworn_admin.page import Html, PageRequest
from wellworn_app.access.policy import Policy
from wellworn_app.episodes import queries as episodes
from wellworn_app.episodes.schemas import Kind, NewEpisode, Revision, SearchQuery
from wellworn_app.errors import Invalid
from wellworn_app.facts import queries as facts
from wellworn_app.flows import forget, recall, remember
from wellworn_app.flows.revise import revise

PAGE = 30
SHOWN_CHARS = 400
MOST_SHOWN = 100


class Filters(Struct):
    q: str | None = None
    place: str | None = None
    project: str | None = None
    kind: Kind | None = None
    tag: str | None = None
    source: str | None = None
    thread: str | None = None
    since: date | None = None
    until: date | None = None
    cursor: Annotated[str, Meta(max_length=60)] | None = None
    open: UUID | None = None


class Chosen(Struct):
    id: Annotated[list[UUID], Meta(max_length=MOST_SHOWN)] = []


@get("/memory", policy=Policy.READ)
async def show(request: PageRequest) -> Html:
    filters = request.query(Filters)
    values = await _details(request, filters.open) | {"projects": await request.projects()}
    if request.wants_pane:
        return request.part("episode", **values)
    return await request.page("memory", filters=filters, **await _found(request, filters), **values)


@post("/memory", policy=Policy.WRITE)
async def add(request: PageRequest) -> Html:
    ctx, scope = await request.chosen_place()
    draft = await request.posted(NewEpisode)
    draft.scope, draft.source = scope, "console"
    (episode,) = await remember.remember(ctx, [draft])
    return request.done("Remembered.", f"/admin/memory?open={episode.id}")


@post("/memory/{episode:uuid}/edit", policy=Policy.WRITE)
async def edit(request: PageRequest, episode: FromPath[UUID]) -> Html:
    draft = await request.posted(NewEpisode)
    tags = (await episodes.get(request.ctx, episode)).tags
    if draft.tags == forms.listed(", ".join(tags)):
        draft.tags = tags  # They were left alone, and one with a comma must not be split.
    revision = Revision(text=draft.text, tags=draft.tags, importance=draft.importance, project=draft.project)
    if "news" in await request.form():
        revision.occurred_at = datetime.now(UTC)
    revised = await revise(request.ctx, episode, revision)
    return request.done("The memory is changed.", request.link("/admin/memory", open=revised.id))


@post("/memory/{episode:uuid}/move", policy=Policy.WRITE)
async def move(request: PageRequest, episode: FromPath[UUID]) -> Html:
    ctx, scope = await request.chosen_place()
    moved = await revise(ctx, episode, Revision(scope=scope))
    return request.done("The memory is moved.", request.link("/admin/memory", open=moved.id))


@get("/memory/forget", policy=Policy.WRITE)
async def preview(request: PageRequest) -> Html:
    ids = request.query(Chosen).id
    if not ids:
        raise Invalid("Nothing is ticked. Tick at least one memory to forget.")
    going = await forget.preview(request.ctx, ids, with_copies=True)
    groups = {"episodes": ids, "copies": going.copies, "versions": going.versions, "staying": going.repeated_by}
    shown = {
        name: await episodes.excerpts(request.ctx, each[:MOST_SHOWN], SHOWN_CHARS) for name, each in groups.items()
    }
    return await request.page("forget", going=going, **shown)


@post("/memory/forget", policy=Policy.WRITE)
async def confirm(request: PageRequest) -> Html:
    gone = await forget.forget_episodes(request.ctx, (await request.posted(Chosen)).id, with_copies=True)
    return request.done(f"Forgotten: {tally(gone.removed)}.", request.link("/admin/memory"))


async def _found(request: PageRequest, filters: Filters) -> dict[str, Any]:
    ctx, scope = forms.scope_of(request.ctx, filters.place)
    since, until = forms.period(filters.since, filters.until)
    narrowed: dict[str, Any] = {name: getattr(filters, name) for name in ("project", "kind", "source", "thread")}
    narrowed |= {"scope": scope, "since": since, "until": until}
    tags = await episodes.spellings_of_tag(ctx, filters.tag.strip()) if filters.tag else []
    if filters.q:
        if filters.cursor and not filters.cursor.isdecimal():
            raise Invalid("That page is out of range. Start from the first one.")
        projects = [normalise(filters.project)] if filters.project else []
        any_of = {name: values for name, values in (("tag", tags), ("project", projects)) if values}
        query = SearchQuery(filters.q, PAGE, cursor=filters.cursor, explain=True, **narrowed)
        found = await recall.search(ctx, query, any_of)
        # A fact can bring in a result from outside the filters.
        kept = [each for each in found.results if not projects or each.project in projects]
        return {"items": [each for each in kept if not tags or set(tags) & set(each.tags)], "next": found.next}
    wanted = episodes.EpisodeFilter(**narrowed, only_project=True, any_tag=tags, by_date=True)
    listed = await episodes.list_episodes(ctx, wanted, filters.cursor, PAGE, SHOWN_CHARS)
    return {"items": listed.items, "next": listed.next}


async def _details(request: PageRequest, episode_id: UUID | None) -> dict[str, Any]:
    if episode_id is None:
        return {"episode": None}
    episode = await episodes.get(request.ctx, episode_id)
    return {
        "episode": episode,
        "versions": await episodes.history(request.ctx, episode_id, 20) if episode.document else [],
        "facts": (await facts.list_facts(request.ctx, episode_id=episode_id, superseded=True, size=20)).items,
        "subjects": await facts.subjects_of(request.ctx, episode_id),
    }
