from datetime import timedelta
from uuid import UUID

from wellworn_app.context import Context
from wellworn_app.flows import erase
from wellworn_app.jobs.messages.upkeep import ApplyRetention
from wellworn_workers.handlers import handles


@handles(ApplyRetention, every=timedelta(hours=6))
async def apply_retention(ctx: Context, space_id: UUID) -> None:
    await erase.apply_retention(ctx, space_id)
