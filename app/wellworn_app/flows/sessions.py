"""A session's start, steps and end, with what each sets off."""

from datetime import UTC, datetime
from uuid import UUID

from wellworn_app.context import Context, Tx, idempotent
from wellworn_app.jobs.message import Postpone
from wellworn_app.sessions import lifecycle, traces
from wellworn_app.sessions.schemas import Ending, NewSession, NewSteps, Rating, SessionRef, StepsAdded


async def start(ctx: Context, draft: NewSession) -> SessionRef:
    async with ctx.transaction() as tx:
        return SessionRef((await lifecycle.open_session(tx, draft)).id)


async def add_steps(ctx: Context, session_id: UUID, sent: NewSteps) -> StepsAdded:
    async with ctx.transaction() as tx:
        return StepsAdded(await traces.append(tx, session_id, sent))


@idempotent
async def end(tx: Tx, session_id: UUID, ending: Ending) -> SessionRef:
    return await _end(tx, session_id, ending)


@idempotent
async def rate(tx: Tx, session_id: UUID, rating: Rating) -> SessionRef:
    return SessionRef((await lifecycle.rate(tx, session_id, rating)).id)


async def end_if_idle(tx: Tx, session_id: UUID) -> None:
    if idle_at := await lifecycle.idle_at(tx, session_id):
        if idle_at > datetime.now(UTC):
            raise Postpone(idle_at)
        await _end(tx, session_id, Ending())


async def _end(tx: Tx, session_id: UUID, ending: Ending) -> SessionRef:
    return SessionRef((await lifecycle.end(tx, session_id, ending)).id)
