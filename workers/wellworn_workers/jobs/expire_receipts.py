from datetime import timedelta
from uuid import UUID

from sqlalchemy import delete, func

from wellworn_app.access.tables import receipts
from wellworn_app.context import Context
from wellworn_app.jobs.messages.upkeep import ExpireReceipts
from wellworn_workers.handlers import handles

# Long enough for a laptop that was shut over a holiday to send its spool again.
KEPT = timedelta(days=30)


@handles(ExpireReceipts, every=timedelta(days=1))
async def expire_receipts(ctx: Context, space_id: UUID) -> None:
    async with ctx.finishing() as tx:
        old = receipts.c.created_at < func.now() - KEPT
        await tx.execute(delete(receipts).where(receipts.c.space_id == space_id, old))
