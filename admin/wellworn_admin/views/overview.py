"""The overview: whether the memory is helping."""

from typing import Annotated

from litestar import get
from msgspec import Meta, Struct

from wellworn_admin import forms, transcripts
from wellworn_admin.page import Html, PageRequest, html
from wellworn_app.access.policy import Policy
from wellworn_app.episodes import queries as episodes
from wellworn_app.lessons import queries as lessons
from wellworn_app.lessons.usefulness.report import report
from wellworn_app.sessions import queries as sessions


class Filters(Struct):
    place: str | None = None
    project: str | None = None
    days: Annotated[int, Meta(ge=2, le=365)] = 30


@get("/", policy=Policy.READ)
async def show(request: PageRequest) -> Html:
    filters = request.query(Filters)
    ctx, scope = forms.scope_of(request.ctx, filters.place)
    newest = episodes.EpisodeFilter(scope=scope, project=filters.project, by_date=True)
    return await request.page(
        "overview",
        filters=filters,
        report=await report(ctx, scope=scope, project=filters.project, days=filters.days),
        newest=(await episodes.list_episodes(ctx, newest, size=6, max_chars=400)).items,
        waiting=await lessons.list_lessons(ctx, lessons.Filters(scope, filters.project, inbox=True), size=3),
        projects=await request.projects(),
        sessions=(await sessions.list_sessions(ctx, None, None, 1)).items,
        transcripts=await transcripts.kept_for(request.ctx),
    )


@get("/first-session", policy=Policy.READ)
async def first_session(request: PageRequest) -> Html:
    """Answer the empty overview's poll, until the caller's first session arrives."""
    if not await sessions.any_yet(request.ctx):
        return html("", 204)
    return request.done("Your first session has arrived.", "/admin/")
