from typing import Annotated
from uuid import UUID

from litestar import delete, get, patch, post, put
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter
from msgspec import Meta

from wellworn_app.access.policy import Policy
from wellworn_app.api.guard import Ctx, ScopeQuery
from wellworn_app.db.pagination import Page, PageSize
from wellworn_app.flows.forget import Forgotten
from wellworn_app.lessons import queries, service
from wellworn_app.lessons.advice import service as advice
from wellworn_app.lessons.evidence import documents
from wellworn_app.lessons.schemas import (
    Advice,
    AdviceQuery,
    Approval,
    Document,
    Filed,
    Lesson,
    LessonChange,
    LessonDetail,
    LessonRef,
    LocalCopy,
    NewLesson,
    Preview,
    Sharing,
    State,
)
from wellworn_app.lessons.usefulness import report


@post("/v1/advice", policy=Policy.READ, status_code=200)
async def get_advice(ctx: Ctx, data: JSONBody[AdviceQuery]) -> Advice:
    """The lessons that are due at this moment; `""` and `[]` when there is nothing to say.

    After the start, a call with no question leaves out what the session was given, but for the fix at hand and a
    breach.
    """
    return await advice.advise(ctx, data)


@post("/v1/advice/preview", policy=Policy.READ, status_code=200)
async def preview_advice(ctx: Ctx, data: JSONBody[AdviceQuery]) -> Preview:
    """The same advice, with the lessons that were passed over and why. It counts as no use of a lesson."""
    return await advice.preview(ctx, data)


@get("/v1/advice/lessons", policy=Policy.READ)
async def get_local_copy(ctx: Ctx, project: FromQuery[str | None] = None) -> LocalCopy:
    """Up to 500 lessons with their triggers, for a client that matches them by itself."""
    return await advice.local_copy(ctx, project)


@get("/v1/advice/report", policy=Policy.READ)
async def get_report(
    ctx: Ctx,
    scope_: ScopeQuery = None,
    project: FromQuery[str | None] = None,
    days: FromQuery[Annotated[int, Meta(ge=1, le=366)]] = 30,
) -> report.Report:
    """Sessions, advice, known errors that recurred and outcomes, by day and by project, and the holdout's lift."""
    return await report.report(ctx, scope=scope_, project=project, days=days)


@post("/v1/lessons", policy=Policy.WRITE)
async def add_lesson(ctx: Ctx, data: JSONBody[NewLesson]) -> LessonRef:
    """Write a lesson. One with a dangerous command waits in state `review`."""
    return await service.add(ctx, data)


@put("/v1/lessons/evidence", policy=Policy.WRITE)
async def put_evidence(ctx: Ctx, data: JSONBody[Document]) -> Filed:
    """Give the lessons that a document holds, in place of those that you gave for it before. They are private."""
    return await documents.sync(ctx, data)


@get("/v1/lessons", policy=Policy.READ)
async def list_lessons(
    ctx: Ctx,
    scope_: ScopeQuery = None,
    project: FromQuery[str | None] = None,
    state_: Annotated[State | None, QueryParameter(name="state")] = None,
    kind: FromQuery[str | None] = None,
    containing: FromQuery[str | None] = None,
    inbox: FromQuery[bool] = False,
    cursor: FromQuery[UUID | None] = None,
    limit: FromQuery[PageSize] = 50,
) -> Page[Lesson]:
    """Lessons, newest first, with their evidence and measured usefulness."""
    return await queries.list_lessons(
        ctx, queries.Filters(scope_, project, state_, kind, containing, inbox), cursor, limit
    )


@get("/v1/lessons/{lesson_id:uuid}", policy=Policy.READ)
async def get_lesson(ctx: Ctx, lesson_id: FromPath[UUID]) -> LessonDetail:
    return await queries.get(ctx, lesson_id)


@patch("/v1/lessons/{lesson_id:uuid}", policy=Policy.WRITE)
async def change_lesson(ctx: Ctx, lesson_id: FromPath[UUID], data: JSONBody[LessonChange]) -> LessonRef:
    """Edit, pin, pause or resume a lesson. New words start its measurement afresh."""
    return await service.change(ctx, lesson_id, data)


@post("/v1/lessons/{lesson_id:uuid}/approve", policy=Policy.WRITE, status_code=200)
async def approve_lesson(ctx: Ctx, lesson_id: FromPath[UUID], data: JSONBody[Approval | None] = None) -> LessonRef:
    """Confirm a lesson: one that waits for review is served, and a rule's check may stop a call.

    A service key may not do this.
    """
    return await service.approve(ctx, lesson_id, data or Approval())


@post("/v1/lessons/{lesson_id:uuid}/share", policy=Policy.WRITE, status_code=200)
async def share_lesson(ctx: Ctx, lesson_id: FromPath[UUID], data: JSONBody[Sharing | None] = None) -> LessonRef:
    """Give a lesson to the team or the org. Answers the shared lesson's id.

    A lesson that you wrote moves, and a learned one is copied.
    """
    return await service.share(ctx, lesson_id, data or Sharing())


@delete("/v1/lessons/{lesson_id:uuid}", policy=Policy.WRITE, status_code=200)
async def forget_lesson(ctx: Ctx, lesson_id: FromPath[UUID]) -> Forgotten:
    """Forget a lesson, and your own copy of a shared one. It is not learned again from the same words."""
    await service.forget(ctx, lesson_id)
    return Forgotten(lesson_id, {"lessons": 1})
