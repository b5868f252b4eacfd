"""Lessons: their evidence and effect, and what people do to them."""

from dataclasses import replace
from urllib.parse import parse_qsl, urlencode, urlsplit
from uuid import UUID

import msgspec
from litestar import get, post
from litestar.params import FromPath
from msgspec import Struct

from wellworn_admin import forms
from wellworn_admin.page import Html, PageRequest
from wellworn_app.access.policy import Policy
from wellworn_app.lessons import queries, service
from wellworn_app.lessons.schemas import Approval, LessonChange, NewLesson, Sharing, State
from wellworn_app.lessons.triggers import Check, Trigger

_NOW = {"active": "It is in use.", "review": "It waits for review.", "paused": "It is paused."}


class Filters(Struct):
    q: str | None = None
    place: str | None = None
    project: str | None = None
    state: State | None = None
    inbox: bool = False
    kind: str | None = None
    cursor: UUID | None = None
    open: UUID | None = None


@get("/lessons", policy=Policy.READ)
async def show(request: PageRequest) -> Html:
    filters = request.query(Filters)
    lesson = await queries.get(request.ctx, filters.open) if filters.open else None
    if request.wants_pane:
        return request.part("lesson", lesson=lesson)
    ctx, scope = forms.scope_of(request.ctx, filters.place)
    wanted = queries.Filters(scope, filters.project, None, filters.kind, filters.q)
    shown = replace(wanted, state=filters.state, inbox=filters.inbox)
    lessons = await queries.list_lessons(ctx, shown, filters.cursor, 30)
    async with ctx.transaction() as tx:
        counts, inbox = await queries.counts(tx, wanted), await queries.counts(tx, replace(wanted, inbox=True))
    return await request.page(
        "lessons",
        filters=filters,
        lessons=lessons,
        lesson=lesson,
        counts=counts,
        waiting=sum(inbox.values()),
        projects=await request.projects(),
    )


@post("/lessons", policy=Policy.WRITE)
async def write(request: PageRequest) -> Html:
    draft = await request.posted(NewLesson)
    ctx, draft.scope = await request.chosen_place()
    draft.on, check = await request.posted(Trigger), await request.posted(Check)
    # The dialog hides the fields that a kind has no use for, but still sends them.
    draft.when = draft.when if draft.kind == "written" else None
    draft.check, draft.paths = check if draft.kind == "rule" else None, draft.paths if draft.kind == "finding" else []
    lesson = await service.add(ctx, draft)
    return request.done(f"The lesson is saved. {_NOW[lesson.state]}", f"/admin/lessons?open={lesson.id}")


@post("/lessons/{lesson:uuid}/change", policy=Policy.WRITE)
async def change(request: PageRequest, lesson: FromPath[UUID]) -> Html:
    asked, form = await request.posted(LessonChange), await request.form()
    if "command" in form:
        asked = msgspec.structs.replace(asked, on=await request.posted(Trigger))
    if "has" in form:
        asked = msgspec.structs.replace(asked, check=await request.posted(Check))
    changed = await service.change(request.ctx, lesson, asked)
    return request.done(f"The lesson is changed. {_NOW[changed.state]}")


@post("/lessons/{lesson:uuid}/approve", policy=Policy.WRITE)
async def approve(request: PageRequest, lesson: FromPath[UUID]) -> Html:
    await service.approve(request.ctx, lesson, await request.posted(Approval))
    return request.done("The lesson is confirmed. It is in use.")


@post("/lessons/{lesson:uuid}/share", policy=Policy.WRITE)
async def share(request: PageRequest, lesson: FromPath[UUID]) -> Html:
    ctx, scope = await request.chosen_place()
    shared = await service.share(ctx, lesson, Sharing((await request.posted(Approval)).revision, scope))
    message = "The lesson is taken back. Only you have it now." if scope == "mine" else "The lesson is shared."
    return request.done(message, _back(request, shared.id))


@post("/lessons/{lesson:uuid}/forget", policy=Policy.WRITE)
async def forget(request: PageRequest, lesson: FromPath[UUID]) -> Html:
    await service.forget(request.ctx, lesson)
    return request.done("The lesson is forgotten.", _back(request, None))


@post("/lessons/findings-noted", policy=Policy.READ)
async def note_findings(request: PageRequest) -> Html:
    answer = request.redirect(request.came_from)
    answer.set_cookie(request.findings_cookie, "1", max_age=400 * 86_400, path="/admin", httponly=True)
    return answer


def _back(request: PageRequest, now_open: UUID | None) -> str:
    """The URL to return to after a form. If that page showed a lesson's details, it now shows `now_open` or none."""
    page = urlsplit(request.came_from)
    query = {name: now_open if name == "open" else value for name, value in parse_qsl(page.query)}
    return page._replace(query=urlencode({name: value for name, value in query.items() if value})).geturl()
