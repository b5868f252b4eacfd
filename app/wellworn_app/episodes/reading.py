"""Reading and listing episodes."""

from uuid import UUID

from sqlalchemy import select

from wellworn.projects import normalise
from wellworn_app.access.caller import Caller, Scope
from wellworn_app.accounts.tables import members
from wellworn_app.context import Context, Tx
from wellworn_app.db.paging import Page, page
from wellworn_app.db.rows import Row, to_struct
from wellworn_app.episodes.schemas import Episode, EpisodeEvent
from wellworn_app.episodes.tables import episodes
from wellworn_app.errors import NotFound
from wellworn_app.search.use import Uses

_WITH_AUTHOR = select(episodes, members.c.name.label("author")).outerjoin(members)


async def find(tx: Tx, episode_id: UUID) -> Row:
    row = await tx.first(_WITH_AUTHOR.where(episodes.c.id == episode_id))
    if row is None:
        raise NotFound("There is no such episode. Search to find its id.")
    return row


async def get(ctx: Context, episode_id: UUID) -> Episode:
    async with ctx.transaction() as tx:
        row = await find(tx, episode_id)
    ctx.audit_later(EpisodeEvent.READ, episode_id)
    ctx.runtime.shared(Uses).note(ctx.caller.space(row.space_id), episode_id)
    return _episode(ctx.caller, row)


async def list_episodes(
    ctx: Context,
    scope: Scope | None = None,
    project: str | None = None,
    document: str | None = None,
    cursor: int | None = None,
    size: int = 50,
) -> Page[Episode]:
    """Newest first. Replaced versions are listed only for a named document."""
    project = project and normalise(project)
    query = _WITH_AUTHOR.where(episodes.c.space_id.in_([space.id for space in ctx.caller.readable(scope, project)]))
    query = query.where(episodes.c.document == document if document else episodes.c.replaced_at.is_(None))
    if project:
        query = query.where((episodes.c.project == project) | episodes.c.project.is_(None))
    if cursor is not None:
        query = query.where(episodes.c.seq < cursor)
    async with ctx.transaction() as tx:
        rows = await tx.all(query.order_by(episodes.c.seq.desc()).limit(size + 1))
    ctx.audit_later(EpisodeEvent.LISTED, episodes=min(len(rows), size))
    return page(rows, size, lambda row: _episode(ctx.caller, row), lambda row: row.seq)


def _episode(caller: Caller, row: Row) -> Episode:
    space = caller.space(row.space_id)
    return to_struct(row, Episode, scope=space.scope, team=space.team)
