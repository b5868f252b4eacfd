"""Opening, ending, rating and removing sessions."""

from datetime import UTC, datetime, timedelta
from uuid import UUID

from sqlalchemy import delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from wellworn.projects import normalise
from wellworn_app.access import tombstones
from wellworn_app.context import Tx
from wellworn_app.db.rows import to_struct
from wellworn_app.db.schema import new_id
from wellworn_app.errors import Gone, NotFound
from wellworn_app.sessions.encryption import seal
from wellworn_app.sessions.models import SessionRow
from wellworn_app.sessions.schemas import Ending, NewSession, Rating, SessionEvent
from wellworn_app.sessions.tables import sessions

_IDENTITY = ["space_id", "harness", "external_id"]


async def find(tx: Tx, session_id: UUID, *, lock: bool = False) -> SessionRow:
    if session := await get(tx, session_id, lock=lock):
        return session
    raise NotFound("You have no such session. Start one, and use the id that it answers.")


async def get(tx: Tx, session_id: UUID, *, lock: bool = False) -> SessionRow | None:
    """Fetch a session, or None if it has been forgotten. With `lock`, it cannot be until the transaction ends."""
    query = select(sessions).where(sessions.c.id == session_id)
    if lock:
        await _lock_person_shared(tx)
    row = await tx.first(query.with_for_update(key_share=True) if lock else query)
    return to_struct(row, SessionRow) if row else None


async def lock_person(tx: Tx, member_id: UUID) -> None:
    """Lock a person's sessions exclusively, against all that writes to them or learns from them."""
    await tx.lock(f"sessions of {member_id}")


async def _lock_person_shared(tx: Tx) -> None:
    """Take the shared lock on the caller's sessions. It is a writer's first lock, so `lock_person` cannot deadlock."""
    if tx.caller.member_id:
        shared = "SELECT pg_advisory_xact_lock_shared(hashtextextended($1, 0))"
        await tx.raw.execute(shared, f"sessions of {tx.caller.member_id}")


async def open_session(tx: Tx, draft: NewSession) -> SessionRow:
    """Create a session, or reopen the one with this harness and external id. Its space never changes."""
    mine, session_id = tx.caller.mine, new_id()
    project = draft.project and normalise(draft.project)
    external_id = draft.external_id or tx.ctx.idempotency_key or str(session_id)
    new = insert(sessions).values(
        id=session_id,
        **mine.columns,
        scope_space_id=tx.caller.writable(draft.scope, project, draft.started_at).id,
        project=project,
        harness=draft.harness,
        external_id=external_id,
        started_at=not_after_now(draft.started_at),
    )
    reopened = new.on_conflict_do_update(index_elements=_IDENTITY, set_={"harness": draft.harness})
    await _lock_person_shared(tx)
    row = to_struct(await tx.one(reopened.returning(sessions)), SessionRow)
    names = [external_id, *draft.copied_from]
    if await tombstones.buried(tx, [tombstones.digest(mine, "session", draft.harness, name) for name in names]):
        raise Gone("This session was forgotten, so nothing more is recorded for it. Start a new one.")
    if draft.quiet and row.id != session_id:
        return row
    tx.audit(SessionEvent.OPENED, row.id)
    return await touch(tx, row, task=row.task or await seal(tx, row.id, draft.task))


async def touch(tx: Tx, session: SessionRow, **changes: object) -> SessionRow:
    """Note activity, which reopens an ended session and puts off its idle end."""
    tx.enqueue(
        "end_idle_session", session.space_id, session.id, delay=timedelta(seconds=tx.runtime.config.idle_seconds)
    )
    return await change(tx, session.id, active_at=func.now(), ended_at=None, **changes)


async def end(tx: Tx, session_id: UUID, ending: Ending) -> SessionRow:
    row = await find(tx, session_id, lock=True)
    if ending.reward is not None:
        await rate(tx, session_id, Rating(ending.reward, ending.reason))
    elif ending.reason:
        await change(tx, session_id, reason=await seal(tx, session_id, ending.reason))
    tx.audit(SessionEvent.ENDED, session_id)
    outcome = await seal(tx, session_id, ending.outcome) or row.outcome
    ended_at = not_after_now(ending.ended_at or row.ended_at)
    return await change(tx, session_id, ended_at=ended_at, outcome=outcome)


async def idle_at(tx: Tx, session_id: UUID) -> datetime | None:
    """When an open session will have been idle for long enough to end."""
    still_open = select(sessions.c.active_at).where(sessions.c.id == session_id, sessions.c.ended_at.is_(None))
    active_at: datetime | None = await tx.scalar(still_open.with_for_update(key_share=True))
    return active_at and active_at + timedelta(seconds=tx.runtime.config.idle_seconds)


async def rate(tx: Tx, session_id: UUID, rating: Rating) -> SessionRow:
    await find(tx, session_id, lock=True)
    tx.audit(SessionEvent.REWARDED, session_id)
    reason = await seal(tx, session_id, rating.reason)
    return await change(tx, session_id, reward=rating.reward, reason=reason, rewarded_at=func.now())


async def remove(tx: Tx, session_id: UUID) -> None:
    row = await find(tx, session_id, lock=True)
    await tx.execute(delete(sessions).where(sessions.c.id == session_id))
    await bury(tx, session_id, row.harness, row.external_id)


async def bury(tx: Tx, session_id: UUID, harness: str, external_id: str) -> None:
    """Record that a session of the caller's is forgotten, so that it is never opened again."""
    mine = tx.caller.mine
    await tombstones.bury(tx, mine, {tombstones.digest(mine, "session", harness, external_id): session_id})
    tx.audit(SessionEvent.FORGOTTEN, session_id)


def not_after_now(claimed: datetime | None) -> datetime:
    """Cap a time at now, since a client's clock may run ahead."""
    now = datetime.now(UTC)
    return min(claimed or now, now)


async def change(tx: Tx, session_id: UUID, **values: object) -> SessionRow:
    changed = update(sessions).where(sessions.c.id == session_id).values(values)
    return to_struct(await tx.one(changed.returning(sessions)), SessionRow)
