from uuid import UUID

from wellworn_app.cells import ageing
from wellworn_app.cells.schemas import PassReport
from wellworn_app.context import Context
from wellworn_app.jobs.messages.cells import AgeCells
from wellworn_workers.handlers import handles


@handles(AgeCells)
async def age_cells(ctx: Context, space_id: UUID) -> None:
    async with ctx.finishing() as tx:
        await ageing.run_pass(tx, PassReport())
