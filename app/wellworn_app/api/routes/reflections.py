from uuid import UUID

from litestar import get, post
from litestar.params import FromPath, FromQuery, JSONBody

from wellworn_app.access.policy import Policy
from wellworn_app.api.guard import Ctx
from wellworn_app.db.pagination import PageSize
from wellworn_app.flows.reflection import service
from wellworn_app.flows.reflection.schemas import Answer, Applied, Prepared, Unread


@get("/v1/sessions/unread", policy=Policy.READ)
async def list_unread_sessions(ctx: Ctx, limit: FromQuery[PageSize] = 50) -> Unread:
    """Your ended sessions that have turns which no model has read, newest first."""
    return await service.unread(ctx, limit)


@get("/v1/sessions/{session_id:uuid}/reflection", policy=Policy.READ)
async def prepare_reflection(ctx: Ctx, session_id: FromPath[UUID]) -> Prepared:
    """What to ask a model of your own about the session's unread turns.

    `request` is `{instructions, material, schema, tokens}`, or null when there is nothing to learn.
    """
    return await service.prepare_for_client(ctx, session_id)


@post("/v1/sessions/{session_id:uuid}/reflection", policy=Policy.RECORD, status_code=200)
async def apply_reflection(ctx: Ctx, session_id: FromPath[UUID], data: JSONBody[Answer]) -> Applied:
    """Give the model's reply. What the session bears out is kept. Turns that were read meanwhile get 409.

    For each lesson it answers `kept`, `retired` or why not. A reply that does not fit the schema gets 422.
    """
    return await service.answer(ctx, session_id, data)
