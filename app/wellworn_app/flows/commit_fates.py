"""What became of the commits that a person's sessions made. Only their clone can tell, so its client reports it."""

from datetime import UTC, datetime, timedelta
from typing import Annotated
from uuid import UUID

from msgspec import Meta, Struct
from sqlalchemy import select

from wellworn.projects import normalise
from wellworn_app.context import Context, Tx, idempotent
from wellworn_app.db.pagination import Page
from wellworn_app.db.rows import to_struct
from wellworn_app.flows.learn import learn_from_session
from wellworn_app.limits import Input
from wellworn_app.sessions import digest, service
from wellworn_app.sessions.models import SessionRow
from wellworn_app.sessions.schemas import CommitId, Fate, SessionEvent
from wellworn_app.sessions.tables import sessions

# git keeps a commit that was squashed or rebased for about this long.
_FOLLOWED_FOR = timedelta(days=30)
_MOST = 300


class FollowedCommit(Struct):
    session_id: UUID
    id: CommitId
    fate: Fate | None


class CommitFate(Input):
    session_id: UUID
    id: CommitId
    fate: Fate


class Fates(Input):
    commits: Annotated[list[CommitFate], Meta(max_length=_MOST)]


class Noted(Struct):
    sessions: int
    """How many of them changed."""


async def list_recent(ctx: Context, project: str) -> Page[FollowedCommit]:
    """The commits whose fate the client should check, newest first."""
    recent = sessions.c.started_at > datetime.now(UTC) - _FOLLOWED_FOR
    query = select(sessions).filter_by(space_id=ctx.caller.mine.id, project=normalise(project)).where(recent)
    ctx.audit_later(SessionEvent.READ)
    async with ctx.transaction() as tx:
        rows = await tx.all(query.order_by(sessions.c.started_at.desc()).limit(_MOST))
        tasks = [(row.id, task) for row in rows for task in digest.stored(tx, to_struct(row, SessionRow)).tasks]
    return Page([FollowedCommit(key, each.id, each.fate) for key, task in tasks for each in task.commits][:_MOST])


@idempotent
async def report(tx: Tx, given: Fates) -> Noted:
    """Record the fates of commits. A session that has been forgotten meanwhile is skipped."""
    changed = 0
    for session_id in sorted({each.session_id for each in given.commits}):
        if session := await service.get(tx, session_id, lock=True):
            before = digest.stored(tx, session)
            its = {each.id: each.fate for each in given.commits if each.session_id == session_id}
            after = digest.with_fates(before, its)
            if after != before:
                changed += 1
                await service.change(tx, session_id, digest=digest.sealed(tx, session_id, after))
                tx.audit(SessionEvent.REWARDED, session_id, source="branch")
                tx.enqueue(learn_from_session, session.space_id, session_id)
    return Noted(changed)
