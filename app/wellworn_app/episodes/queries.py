"""Reading and listing episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import ARRAY, ColumnElement, Uuid, and_, any_, func, literal, literal_column, select, tuple_, union_all

from wellworn.projects import normalise
from wellworn_app.access.caller import Caller, Scope
from wellworn_app.accounts.tables import members
from wellworn_app.context import Context, Tx
from wellworn_app.db.pagination import Page, page
from wellworn_app.db.rows import Row, to_struct
from wellworn_app.episodes.models import EpisodeRow
from wellworn_app.episodes.schemas import LABELS, Episode, EpisodeEvent, Kind
from wellworn_app.episodes.tables import episodes
from wellworn_app.errors import Invalid, NotFound
from wellworn_app.search.usage import Uses

_AUTHOR = select(members.c.name).where(members.c.id == episodes.c.author_id).scalar_subquery().label("author")
# Row-level security keeps an index from testing the tags, but not from skipping episodes that have none.
_HAS_TAGS = episodes.c.tags != literal_column("'{}'")
_LEFT = episodes.alias()
_EPOCH = datetime.fromtimestamp(0, UTC)
_TICK = timedelta(microseconds=1)


@dataclass(frozen=True, kw_only=True)
class EpisodeFilter:
    """Which episodes to list."""

    scope: Scope | None = None
    project: str | None = None
    tags: Sequence[str] = ()
    since: datetime | None = None
    until: datetime | None = None
    kind: Kind | None = None
    source: str | None = None
    document: str | None = None
    thread: str | None = None
    agent: str | None = None
    end_user: str | None = None
    session_id: UUID | None = None
    only_project: bool = False
    """Without those that name no project."""
    any_tag: Sequence[str] = ()
    by_date: bool = False
    """The latest event first, not the last written."""


async def find(tx: Tx, episode_id: UUID) -> EpisodeRow:
    return (await find_all(tx, [episode_id]))[0]


async def find_all(tx: Tx, episode_ids: Sequence[UUID], max_chars: int | None = None) -> list[EpisodeRow]:
    """Fetch episodes in the order asked for, each once, or raise `NotFound`."""
    return [to_struct(row, EpisodeRow) for row in await _with_authors(tx, episode_ids, max_chars)]


async def _with_authors(tx: Tx, episode_ids: Sequence[UUID], max_chars: int | None = None) -> list[Row]:
    named = episodes.c.id == any_(literal(list(episode_ids), ARRAY(Uuid)))
    rows = await tx.all(select(*_columns(max_chars), _AUTHOR).where(named))
    by_id = {row.id: row for row in rows}
    if by_id.keys() != set(episode_ids):
        raise NotFound("There is no such episode. Search to find its id.")
    return [by_id[each] for each in dict.fromkeys(episode_ids)]


def versions_of(row: EpisodeRow) -> ColumnElement[bool]:
    """A condition for the episode and the other versions of its document."""
    key = ("space_id", "project", "document") if row.document else ("id",)
    return and_(*(episodes.c[name] == getattr(row, name) for name in key))


def history_of(row: EpisodeRow) -> ColumnElement[bool]:
    """A condition for an episode's versions, including those that stayed behind when it moved."""
    versions = select(episodes.c.id).where(versions_of(row)).correlate(None)
    return episodes.c.id.in_(union_all(versions, select(_LEFT.c.id).where(_LEFT.c.moved_to.in_(versions))))


async def get(ctx: Context, episode_id: UUID) -> Episode:
    async with ctx.transaction() as tx:
        [row] = await _with_authors(tx, [episode_id])
    ctx.audit_later(EpisodeEvent.READ, episode_id)
    ctx.runtime.shared(Uses).note(ctx.caller.space(row.space_id), episode_id)
    return _episode(ctx.caller, row)


async def excerpts(ctx: Context, episode_ids: Sequence[UUID], max_chars: int) -> list[Episode]:
    async with ctx.transaction() as tx:
        rows = await _with_authors(tx, episode_ids, max_chars)
    ctx.audit_later(EpisodeEvent.LISTED, episodes=len(rows))
    return [_episode(ctx.caller, row) for row in rows]


async def history(ctx: Context, episode_id: UUID, most: int = 50) -> list[Episode]:
    """List an episode's newest versions, the current one first."""
    async with ctx.transaction() as tx:
        query = select(episodes, _AUTHOR).where(history_of(await find(tx, episode_id)))
        rows = await tx.all(query.order_by(episodes.c.occurred_at.desc(), episodes.c.seq.desc()).limit(most))
    ctx.audit_later(EpisodeEvent.READ, episode_id)
    return [_episode(ctx.caller, row) for row in rows]


async def list_episodes(
    ctx: Context, wanted: EpisodeFilter, cursor: int | str | None = None, size: int = 50, max_chars: int | None = None
) -> Page[Episode]:
    """List episodes, the last written first. Replaced versions are listed only for a named document."""
    project = wanted.project and normalise(wanted.project)
    spaces = ctx.caller.readable(wanted.scope, project)
    if not spaces:
        return Page([])
    tests = [episodes.c[name] == value for name in LABELS if (value := getattr(wanted, name))]
    if not wanted.document:
        tests.append(episodes.c.replaced_at.is_(None))
    if project:
        named = episodes.c.project == project
        tests.append(named if wanted.only_project else named | episodes.c.project.is_(None))
    if wanted.any_tag:
        tests += [episodes.c.tags.overlap(list(wanted.any_tag)), _HAS_TAGS]
    if wanted.tags:
        tests += [episodes.c.tags.contains(list(wanted.tags)), _HAS_TAGS]
    if wanted.since:
        tests.append(episodes.c.occurred_at >= wanted.since)
    if wanted.until:
        tests.append(episodes.c.occurred_at < wanted.until)
    order = ("occurred_at", "seq") if wanted.by_date else ("seq",)
    if cursor is not None:
        after = _from_date_cursor(str(cursor)) if wanted.by_date else (cursor,)
        tests.append(tuple_(*(episodes.c[name] for name in order)) < after)
    # Space by space, so that each is a short walk down its index.
    newest = select(*_columns(max_chars), _AUTHOR).where(*tests).limit(size + 1)
    newest = newest.order_by(*(episodes.c[name].desc() for name in order))
    each = union_all(*(newest.where(episodes.c.space_id == space.id) for space in spaces)).subquery()
    async with ctx.transaction() as tx:
        rows = await tx.all(select(each).order_by(*(each.c[name].desc() for name in order)).limit(size + 1))
    ctx.audit_later(EpisodeEvent.LISTED, episodes=min(len(rows), size))
    return page(
        rows, size, lambda row: _episode(ctx.caller, row), _date_cursor if wanted.by_date else lambda row: row.seq
    )


async def spellings_of_tag(ctx: Context, tag: str) -> list[str]:
    """The tags in use that differ from it only in case, and itself."""
    used = select(func.unnest(episodes.c.tags)).where(_HAS_TAGS).distinct()
    async with ctx.transaction() as tx:
        return sorted({tag, *(each for each in await tx.scalars(used) if each.casefold() == tag.casefold())})


def _date_cursor(row: Row) -> str:
    return f"{(row.occurred_at - _EPOCH) // _TICK}_{row.seq}"


def _from_date_cursor(cursor: str) -> tuple[datetime, int]:
    try:
        ticks, seq = map(int, cursor.split("_"))
        return _EPOCH + ticks * _TICK, seq
    except (ValueError, OverflowError):
        raise Invalid("That page is out of range. Start from the first one.") from None


def _columns(max_chars: int | None) -> list[ColumnElement[Any]]:
    text = func.substr(episodes.c.text, 1, max_chars).label("text") if max_chars else episodes.c.text
    return [text if column is episodes.c.text else column for column in episodes.c]


def _episode(caller: Caller, row: Row) -> Episode:
    space = caller.space(row.space_id)
    return to_struct(row, Episode, scope=space.scope, team=space.team)
