"""A person's own sessions."""

import time
from datetime import UTC, datetime
from uuid import UUID

import msgspec
from sqlalchemy import exists, func, literal, select, tuple_

from wellworn.projects import normalise
from wellworn_app.context import Context, Tx
from wellworn_app.db.pagination import Page, page
from wellworn_app.db.rows import to_struct
from wellworn_app.sessions import digest, rewards, service, traces
from wellworn_app.sessions.encryption import unseal
from wellworn_app.sessions.models import SessionRow
from wellworn_app.sessions.schemas import Session, SessionEvent, TracedSession
from wellworn_app.sessions.tables import sessions


def view(tx: Tx, row: SessionRow) -> Session:
    space = row.scope_space(tx.caller)
    task, outcome, reason = (unseal(tx, row.id, sealed) for sealed in (row.task, row.outcome, row.reason))
    about = space.scope, space.team, row.project, row.harness, row.external_id
    return Session(row.id, *about, task, outcome, row.reward, reason, row.started_at, row.ended_at, row.step_count)


async def get(ctx: Context, session_id: UUID) -> TracedSession:
    async with ctx.transaction() as tx:
        row = await service.find(tx, session_id)
        session, tasks = view(tx, row), digest.stored(tx, row).tasks
        steps, given = await traces.read(tx, session_id), await rewards.of_session(tx, row)
    ctx.audit_later(SessionEvent.READ, session_id)
    return TracedSession(**msgspec.structs.asdict(session), tasks=tasks, rewards=given, steps=steps)


async def list_sessions(ctx: Context, project: str | None, cursor: UUID | None, size: int = 50) -> Page[Session]:
    """List the caller's sessions, the latest to start first, whenever it was sent."""
    query = select(sessions).where(sessions.c.space_id == ctx.caller.mine.id)
    if project:
        query = query.where(sessions.c.project == normalise(project))
    if cursor:
        # If the cursor's session has been forgotten, the time in its id stands in.
        started = select(sessions.c.started_at).where(sessions.c.id == cursor).correlate(None).scalar_subquery()
        made = datetime.fromtimestamp(min((cursor.int >> 80) / 1000, time.time()), UTC)
        query = query.where(
            tuple_(sessions.c.started_at, sessions.c.id) < tuple_(func.coalesce(started, made), literal(cursor))
        )
    ctx.audit_later(SessionEvent.READ)
    async with ctx.transaction() as tx:
        rows = await tx.all(query.order_by(sessions.c.started_at.desc(), sessions.c.id.desc()).limit(size + 1))
        return page(rows, size, lambda row: view(tx, to_struct(row, SessionRow)), lambda row: row.id)


async def any_yet(ctx: Context) -> bool:
    """Whether the caller has had a session. It reads none, so it is not audited."""
    async with ctx.transaction() as tx:
        return bool(await tx.scalar(exists().where(sessions.c.space_id == ctx.caller.mine.id).select()))
