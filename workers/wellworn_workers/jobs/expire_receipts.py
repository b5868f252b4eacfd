from datetime import timedelta
from uuid import UUID

from wellworn_app.access import receipts
from wellworn_app.context import Context
from wellworn_app.jobs.messages.upkeep import ExpireReceipts
from wellworn_workers.handlers import handles


@handles(ExpireReceipts, every=timedelta(days=1))
async def expire_receipts(ctx: Context, space_id: UUID) -> None:
    async with ctx.finishing() as tx:
        await receipts.expire(tx, space_id)
