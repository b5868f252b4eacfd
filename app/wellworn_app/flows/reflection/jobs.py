"""The server's own endpoint reads each session when it ends, and the older ones a few at a time."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from uuid import UUID

from sqlalchemy import exists, select

from wellworn_app.accounts import model_use
from wellworn_app.accounts.tables import members
from wellworn_app.context import Context, Tx
from wellworn_app.errors import Conflict, NotFound
from wellworn_app.flows.reflection import service
from wellworn_app.flows.reflection.prompts import PROMPT
from wellworn_app.jobs.job import job
from wellworn_app.jobs.tables import jobs
from wellworn_app.sessions.models import SessionRow
from wellworn_app.sessions.tables import sessions

_AT_A_TIME = 5
_CHARS_AN_ITEM = 150  # A small model fills every list to its bound, however short the session.
_OLD = timedelta(days=1)


def ask_for_reflection(tx: Tx, session: SessionRow) -> None:
    """Queue a model's reading of an ended session.

    One that was imported, or ended long ago, waits with the old ones.
    """
    if session.ended_at and model_use.has_model(tx.runtime):
        if session.ended_at > datetime.now(UTC) - _OLD:
            tx.enqueue(reflect_on_session, session.space_id, session.id)
        else:
            tx.enqueue(find_old_sessions, session.space_id)


@job(as_member=True, calls_model=True)
async def reflect_on_session(ctx: Context, session_id: UUID) -> None:
    await _reflect(ctx, session_id, share=True)


@job(as_member=True, calls_model=True)
async def reflect_on_old_session(ctx: Context, session_id: UUID) -> None:
    """Have the model read an old session. Nobody expected that, so nothing of it is shared."""
    async with ctx.transaction() as tx:
        tx.enqueue(find_old_sessions, ctx.caller.mine.id)
    await _reflect(ctx, session_id, share=False)


@job(at_start=True)
async def find_old_sessions(ctx: Context, space_id: UUID) -> None:
    """Queue a few of a person's unread sessions.

    Waiting and failed jobs count, so a paused model gets no long queue.
    """
    if not model_use.has_model(ctx.runtime):
        return
    kinds = reflect_on_session.kind, reflect_on_old_session.kind
    asked = select(jobs.c.target).where(jobs.c.space_id == space_id, jobs.c.kind.in_(kinds))
    # One that is still being learned from has only just ended, and has its turn then.
    learning = select(jobs.c.target).where(jobs.c.space_id == space_id, jobs.c.kind == "learn_from_session")
    behind = service.unread_sessions(space_id).where(
        sessions.c.id.not_in(asked),
        sessions.c.id.not_in(learning),
        exists().where(members.c.id == space_id, members.c.removed_at.is_(None)),
    )
    async with ctx.finishing() as tx:
        waiting = await tx.scalars(asked.where(jobs.c.state != "running").limit(_AT_A_TIME))
        for session_id in await tx.scalars(behind.limit(_AT_A_TIME - len(waiting))):
            tx.enqueue(reflect_on_old_session, space_id, session_id)


async def _reflect(ctx: Context, session_id: UUID, *, share: bool) -> None:
    async with ctx.transaction() as tx:
        is_unread = await tx.first(service.unread_sessions(ctx.caller.mine.id).where(sessions.c.id == session_id))
    if is_unread and model_use.has_model(ctx.runtime):
        # It may be forgotten meanwhile, or read by its person's own agent.
        with suppress(NotFound, Conflict):
            ticket, shown = await service.prepare(ctx, session_id, model_use.room(ctx.runtime))
            prompt = PROMPT.for_at_most(1 + len(str(shown)) // _CHARS_AN_ITEM)
            reply = await model_use.ask(ctx, prompt, shown) if shown else service.NOTHING
            await service.apply(ctx, session_id, ticket, reply, share=share)
