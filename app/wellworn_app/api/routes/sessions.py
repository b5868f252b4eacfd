from uuid import UUID

from litestar import delete, get, post
from litestar.params import FromPath, FromQuery, JSONBody

from wellworn_app.access.policy import Policy
from wellworn_app.api.guard import Ctx
from wellworn_app.db.pagination import Page, PageSize
from wellworn_app.flows import commit_fates, forget, sessions
from wellworn_app.lessons.advice import log
from wellworn_app.lessons.evidence import proposals
from wellworn_app.lessons.schemas import Delivery, Given, LessonRef, Recording
from wellworn_app.limits import Label
from wellworn_app.sessions import queries
from wellworn_app.sessions.schemas import (
    NewSteps,
    Rating,
    Session,
    SessionRef,
    StepsAdded,
    TracedSession,
)


@post("/v1/sessions", policy=Policy.RECORD)
async def start_session(ctx: Ctx, data: JSONBody[sessions.Opening]) -> sessions.Started:
    """Open a session, or reopen the one with this harness and external id, and hear what applies to its task.

    With no `external_id`, the `Idempotency-Key` serves as one.
    """
    return await sessions.start(ctx, data)


@post("/v1/sessions/{session_id:uuid}/steps", policy=Policy.RECORD, status_code=200)
async def add_steps(ctx: Ctx, session_id: FromPath[UUID], data: JSONBody[NewSteps]) -> StepsAdded:
    """Add to the trace. A repeated `seq` is ignored, or gets 409 if its content differs.

    Each finished turn is learned from once: at an answer that ends a batch, at the next prompt, or when the session
    ends or is rated. A failure and its fix are paired within one `agent`. A commit reaches the team's note when its
    step has `commit` and `paths`.
    """
    return await sessions.add_steps(ctx, session_id, data)


@post("/v1/sessions/{session_id:uuid}/end", policy=Policy.RECORD, status_code=200)
async def end_session(
    ctx: Ctx, session_id: FromPath[UUID], data: JSONBody[sessions.Closing | None] = None
) -> sessions.Ended:
    """End a session, which sets off learning from it. It may be repeated, and new steps reopen it.

    It takes up to five `lessons` and ten `facts`, and answers `kept` or why not for each. The facts stay private.
    """
    return await sessions.end(ctx, session_id, data or sessions.Closing())


@post("/v1/sessions/{session_id:uuid}/lessons", policy=Policy.RECORD)
async def record_lesson(ctx: Ctx, session_id: FromPath[UUID], data: JSONBody[Recording]) -> LessonRef:
    """Record a rule or a finding, with a quote from the session. One that is not kept gets 422 and the reason."""
    return await proposals.record(ctx, session_id, data)


@post("/v1/sessions/{session_id:uuid}/delivered", policy=Policy.RECORD, status_code=200)
async def report_delivery(ctx: Ctx, session_id: FromPath[UUID], data: JSONBody[Delivery]) -> SessionRef:
    """Say what reached the agent, after asking for advice with `confirm` or matching a local copy."""
    return await sessions.delivered(ctx, session_id, data)


@get("/v1/sessions/{session_id:uuid}/advice", policy=Policy.READ)
async def list_advice_given(ctx: Ctx, session_id: FromPath[UUID]) -> Page[Given]:
    """The lessons that applied in one of your sessions, whether each was delivered, and why."""
    return Page(await log.of_session(ctx, session_id))


@post("/v1/sessions/{session_id:uuid}/reward", policy=Policy.RECORD, status_code=200)
async def rate_session(ctx: Ctx, session_id: FromPath[UUID], data: JSONBody[Rating]) -> SessionRef:
    """Say how the session went, from -1 to 1. The newest reward counts."""
    return await sessions.rate(ctx, session_id, data)


@get("/v1/commits", policy=Policy.READ)
async def list_commits(ctx: Ctx, project: FromQuery[Label]) -> Page[commit_fates.FollowedCommit]:
    """The commits that your sessions made in the last 30 days, and what is known to have become of each."""
    return await commit_fates.list_recent(ctx, project)


@post("/v1/commits/fates", policy=Policy.RECORD, status_code=200)
async def report_fates(ctx: Ctx, data: JSONBody[commit_fates.Fates]) -> commit_fates.Noted:
    """Say which of those were merged into the default branch, survived there or were reverted."""
    return await commit_fates.report(ctx, data)


@get("/v1/sessions", policy=Policy.READ)
async def list_sessions(
    ctx: Ctx,
    project: FromQuery[str | None] = None,
    cursor: FromQuery[UUID | None] = None,
    limit: FromQuery[PageSize] = 50,
) -> Page[Session]:
    """Your own sessions, newest first."""
    return await queries.list_sessions(ctx, project, cursor, limit)


@get("/v1/sessions/{session_id:uuid}", policy=Policy.READ)
async def get_session(ctx: Ctx, session_id: FromPath[UUID]) -> TracedSession:
    """One of your own sessions, with its steps, tasks and rewards."""
    return await queries.get(ctx, session_id)


@delete("/v1/sessions/{session_id:uuid}", policy=Policy.RECORD, status_code=200)
async def forget_session(ctx: Ctx, session_id: FromPath[UUID]) -> forget.Forgotten:
    """Forget a session and all that was derived from it."""
    return await forget.forget_session(ctx, session_id)
