"""A person's own sessions: traces, advice, ratings and transcripts."""

from typing import Annotated
from uuid import UUID

from litestar import get, post
from litestar.params import FromPath
from msgspec import Meta, Struct

from wellworn_admin.filters import tally
from wellworn_admin.page import Html, PageRequest
from wellworn_admin.transcripts import kept_for
from wellworn_app.access.policy import Policy
from wellworn_app.compute import compute
from wellworn_app.flows import forget
from wellworn_app.flows import sessions as flow
from wellworn_app.lessons.advice import log
from wellworn_app.notes import service as notes
from wellworn_app.sessions import queries, transcripts
from wellworn_app.sessions.analysis import analyse
from wellworn_app.sessions.schemas import Rating, Step

_STEPS_SHOWN = 100


class Filters(Struct):
    project: str | None = None
    cursor: UUID | None = None


class Position(Struct):
    cursor: Annotated[int, Meta(ge=0)] = 0


@get("/sessions", policy=Policy.READ)
async def show_all(request: PageRequest) -> Html:
    filters = request.query(Filters)
    return await request.page(
        "sessions",
        filters=filters,
        sessions=await queries.list_sessions(request.ctx, filters.project, filters.cursor, 30),
        projects=await request.projects(),
        transcripts=await kept_for(request.ctx),
    )


@get("/sessions/{session:uuid}", policy=Policy.READ)
async def show(request: PageRequest, session: FromPath[UUID]) -> Html:
    found, first = await queries.get(request.ctx, session), request.query(Position).cursor
    shown = found.steps[first : first + _STEPS_SHOWN]
    return await request.page(
        "session",
        session=found,
        first=first,
        steps=shown,
        failed=await compute(_failed, shown, chars=sum(len(step.result or "") for step in shown)),
        given=await log.of_session(request.ctx, session),
        transcript=await transcripts.overview(request.ctx, session),
        notes=await notes.of_session(request.ctx, session),
    )


@post("/sessions/{session:uuid}/rate", policy=Policy.RECORD)
async def rate(request: PageRequest, session: FromPath[UUID]) -> Html:
    await flow.rate(request.ctx, session, await request.posted(Rating))
    return request.done("Your rating is saved.")


@post("/sessions/{session:uuid}/withdraw", policy=Policy.RECORD)
async def withdraw(request: PageRequest, session: FromPath[UUID]) -> Html:
    await notes.withdraw(request.ctx, session)
    return request.done("The team's note is withdrawn.")


@post("/sessions/{session:uuid}/forget", policy=Policy.RECORD)
async def forget_session(request: PageRequest, session: FromPath[UUID]) -> Html:
    gone = await forget.forget_session(request.ctx, session)
    return request.done(f"Forgotten: {tally(gone.removed)}.", "/admin/sessions")


@get("/sessions/{session:uuid}/transcript/{number:int}", policy=Policy.READ)
async def show_part(request: PageRequest, session: FromPath[UUID], number: FromPath[int]) -> Html:
    part = await transcripts.read(request.ctx, transcripts.numbered(session, number))
    return await request.page("transcript", session_id=session, part=part, first=request.query(Position).cursor)


@post("/sessions/{session:uuid}/transcript/{number:int}/forget", policy=Policy.RECORD)
async def forget_part(request: PageRequest, session: FromPath[UUID], number: FromPath[int]) -> Html:
    await transcripts.forget(request.ctx, session, number)
    return request.done("That part is forgotten, and will not be uploaded again.", f"/admin/sessions/{session}")


def _failed(steps: list[Step]) -> set[int]:
    """The numbers of the failed steps, including commands whose failure a pipe or `|| true` hid."""
    hidden = {run.step.seq for run in analyse(steps, 0).runs if run.state == "failed"}
    return hidden | {step.seq for step in steps if step.ok is False}
