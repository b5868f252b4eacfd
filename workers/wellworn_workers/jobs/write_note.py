from uuid import UUID

from wellworn_app.context import Context
from wellworn_app.jobs.messages.notes import CatchUpNotes, SummariseSession, WriteNote
from wellworn_app.notes import summarising, writing
from wellworn_workers.handlers import handles


@handles(WriteNote)
async def write_note(ctx: Context, session_id: UUID) -> None:
    await writing.write(ctx, session_id)


@handles(SummariseSession)
async def summarise_session(ctx: Context, session_id: UUID) -> None:
    await summarising.summarise(ctx, session_id)


@handles(CatchUpNotes, at_start=True)
async def catch_up_notes(ctx: Context, space_id: UUID) -> None:
    async with ctx.finishing() as tx:
        await summarising.catch_up(tx, space_id)
