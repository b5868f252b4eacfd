from uuid import UUID

from wellworn_app.briefs import writing
from wellworn_app.context import Context
from wellworn_app.jobs.messages.briefs import RefreshBriefs, WriteBrief
from wellworn_workers.handlers import handles


@handles(RefreshBriefs)
async def refresh_briefs(ctx: Context, space_id: UUID) -> None:
    async with ctx.finishing() as tx:
        await writing.refresh_changed(tx, space_id)


@handles(WriteBrief)
async def write_brief(ctx: Context, brief_id: UUID) -> None:
    await writing.write(ctx, brief_id)
