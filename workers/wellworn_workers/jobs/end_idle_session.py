from uuid import UUID

from wellworn_app.context import Context
from wellworn_app.flows import sessions
from wellworn_app.jobs.messages.sessions import EndIdleSession
from wellworn_workers.handlers import handles


@handles(EndIdleSession)
async def end_idle_session(ctx: Context, session_id: UUID) -> None:
    async with ctx.finishing() as tx:
        await sessions.end_if_idle(tx, session_id)
