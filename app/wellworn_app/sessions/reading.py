"""A person's own sessions."""

from uuid import UUID

import msgspec
from sqlalchemy import select

from wellworn.projects import normalise
from wellworn_app.access.caller import Caller, Space
from wellworn_app.context import Context, Tx
from wellworn_app.db.paging import Page, page
from wellworn_app.db.rows import Row, to_struct
from wellworn_app.sessions import lifecycle, traces
from wellworn_app.sessions.schemas import Session, SessionEvent, TracedSession
from wellworn_app.sessions.sealed import unseal
from wellworn_app.sessions.tables import sessions


def scope_space(caller: Caller, session: Row) -> Space:
    """Where the session's note and lessons may go: its person's own space once they have left that team."""
    return next((space for space in caller.spaces if space.id == session.scope_space_id), caller.mine)


def view(tx: Tx, row: Row) -> Session:
    space = scope_space(tx.caller, row)
    opened = {name: unseal(tx, row.id, getattr(row, name)) for name in ("task", "outcome", "reason")}
    return to_struct(row, Session, **opened, scope=space.scope, team=space.team)


async def get(ctx: Context, session_id: UUID) -> TracedSession:
    async with ctx.transaction() as tx:
        session = view(tx, await lifecycle.find(tx, session_id))
        steps = await traces.read(tx, session_id)
    ctx.audit_later(SessionEvent.READ, session_id)
    return TracedSession(**msgspec.structs.asdict(session), steps=steps)


async def list_sessions(ctx: Context, project: str | None, cursor: UUID | None, size: int = 50) -> Page[Session]:
    query = select(sessions).where(sessions.c.space_id == ctx.caller.mine.id)
    if project:
        query = query.where(sessions.c.project == normalise(project))
    if cursor:
        query = query.where(sessions.c.id < cursor)
    ctx.audit_later(SessionEvent.READ)
    async with ctx.transaction() as tx:
        rows = await tx.all(query.order_by(sessions.c.id.desc()).limit(size + 1))
        return page(rows, size, lambda row: view(tx, row), lambda row: row.id)


async def any_yet(ctx: Context) -> bool:
    """Whether the caller has had a session. It reads none, so it is not audited."""
    async with ctx.transaction() as tx:
        return (
            await tx.first(select(sessions.c.id).where(sessions.c.space_id == ctx.caller.mine.id).limit(1)) is not None
        )
