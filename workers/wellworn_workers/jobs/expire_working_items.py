from uuid import UUID

from wellworn_app.context import Context
from wellworn_app.jobs.messages.working import ExpireWorkingItems
from wellworn_app.sessions import working
from wellworn_workers.handlers import handles


@handles(ExpireWorkingItems)
async def expire_working_items(ctx: Context, session_id: UUID) -> None:
    async with ctx.finishing() as tx:
        await working.expire(tx, session_id)
