"""Stores cells, and keeps their text in episodes."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, cast
from uuid import UUID

from msgspec.structs import replace
from sqlalchemy import ColumnElement, select, update

from wellworn_app.access import tombstones
from wellworn_app.access.caller import Ability, Space
from wellworn_app.accounts.callers import space_by_id
from wellworn_app.accounts.orgs import cells_space
from wellworn_app.cells.models import CellRow
from wellworn_app.cells.rules import is_searchable
from wellworn_app.cells.schemas import CellEvent, Status
from wellworn_app.cells.serializers import cell_id
from wellworn_app.cells.tables import cells
from wellworn_app.context import Context, Tx
from wellworn_app.db.database import Reach
from wellworn_app.db.rows import Row
from wellworn_app.episodes import store as episode_store
from wellworn_app.episodes.schemas import NewEpisode
from wellworn_app.episodes.tables import episodes
from wellworn_app.search import indexing
from wellworn_app.search.jobs import embed_passages

WITH_TEXT = select(cells, episodes.c.text).join(episodes, episodes.c.id == cells.c.episode_id)


def space_of(ctx: Context) -> Space:
    return cells_space(ctx.caller.org_id)


def in_cells_space(ctx: Context) -> Context:
    """The same caller, in the org's space for cells and no other. There the cells' own policies decide."""
    return ctx.acting_as(replace(ctx.caller, spaces=(space_of(ctx),), abilities=frozenset(Ability)))


async def reach_homes(tx: Tx, homes: Iterable[UUID | None]) -> None:
    """Widen the transaction to the spaces of cells' copies, which the caller's key may not name."""
    spaces = list({space_of(tx.ctx).id, *filter(None, homes)})
    await tx.raw.execute(Reach(tx.caller.org_id, spaces, spaces).sql())


def to_cell_row(row: Row) -> CellRow:
    return cast(CellRow, row._asdict())


async def locked(tx: Tx, which: ColumnElement[bool]) -> list[CellRow]:
    # The text is read after the lock: a change that held it first may have replaced the episode.
    ids = await tx.scalars(select(cells.c.id).where(which).order_by(cells.c.id).with_for_update())
    return [to_cell_row(row) for row in await tx.all(WITH_TEXT.where(cells.c.id.in_(ids)))] if ids else []


async def store_text(tx: Tx, old: CellRow | None, new: CellRow, at: datetime | None = None) -> None:
    """Update a cell's episode and its searchable copy to match `new`, and set their ids in `new`."""
    rewritten = old is None or new["text"] != old["text"]
    copied = is_searchable(new) and new["home_id"] is not None
    if new["copy_id"] or copied:
        await reach_homes(tx, [new["home_id"]])
    outdated = [new["episode_id"]] if rewritten else []
    if rewritten:
        new["episode_id"] = await _add_episode(tx, new, space_of(tx.ctx), at)
        # The request embeds the text itself, so the job is only its fallback and need not race it.
        tx.jobs |= {work: timedelta(seconds=1) for work in tx.jobs if work.job is embed_passages}
    if rewritten or not copied:
        outdated.append(new["copy_id"])
        new["copy_id"] = None
    if copied and new["home_id"] and not new["copy_id"]:
        new["copy_id"] = await _add_episode(tx, new, await space_by_id(tx, new["home_id"]), at)
    await _remove_episodes(tx, outdated)
    if old and new["importance"] != old["importance"]:
        # Search bounds a cell's rank by its passages' importance.
        texts = list(filter(None, [new["episode_id"], new["copy_id"]]))
        await tx.execute(update(episodes).where(episodes.c.id.in_(texts)).values(importance=new["importance"]))
        await indexing.reweigh(tx, texts, new["importance"])


async def save(tx: Tx, cell: CellRow) -> None:
    await tx.execute(update(cells).where(cells.c.id == cell["id"]).values(columns(cell)))


async def note_read(tx: Tx, cell: CellRow) -> None:
    used = {"access_count": cell["access_count"], "last_accessed_at": cell["last_accessed_at"]}
    await tx.execute(update(cells).where(cells.c.id == cell["id"]).values(used))


def columns(cell: CellRow) -> dict[str, Any]:
    return {name: value for name, value in cell.items() if name != "text"}


async def set_status(tx: Tx, rows: Sequence[CellRow], status: Status, now: datetime) -> None:
    values: dict[str, Any] = {"status": status, "last_updated_at": now}
    leaving = [row["copy_id"] for row in rows if not is_searchable(row | {"status": status})]
    if status == "deleted":
        # What the cell said goes at once. Its id, lifecycle and policy stay for the protocol's 30 days.
        values |= {"metadata": {}, "source_ref": None, "session_id": None, "owner_id": "", "created_by": ""}
        leaving += [row["episode_id"] for row in rows]
        for row in rows:
            tx.audit(CellEvent.DELETED, cell_id(row["id"]))
    await reach_homes(tx, [row["home_id"] for row in rows])
    if status == "deleted":
        await _bury(tx, rows)
    await tx.execute(update(cells).where(cells.c.id.in_([row["id"] for row in rows])).values(values))
    await _remove_episodes(tx, leaving)


def schedule_pass(tx: Tx, expires_at: datetime | None) -> None:
    """Queue the next lifecycle pass: at the usual interval, or when a cell expires if that is sooner."""
    delay = timedelta(seconds=tx.runtime.config.amp_lifecycle_seconds)
    if expires_at:
        delay = min(delay, max(expires_at - datetime.now(UTC), timedelta()))
    tx.enqueue("age_cells", space_of(tx.ctx).id, delay=delay)


async def _bury(tx: Tx, rows: Sequence[CellRow]) -> None:
    for home_id in {row["home_id"] for row in rows if row["home_id"]}:
        ids = [row["id"] for row in rows if row["home_id"] == home_id]
        await tombstones.bury_ids(tx, await space_by_id(tx, home_id), ids)


async def _add_episode(tx: Tx, cell: CellRow, space: Space, at: datetime | None) -> UUID:
    draft = NewEpisode(
        cell["text"],
        occurred_at=at,
        source=cell_id(cell["id"]),
        agent=cell["created_by"],
        importance=cell["importance"],
    )
    [stored] = await episode_store.add(tx, [draft], kind="cell", space=space)
    return stored.id


async def _remove_episodes(tx: Tx, ids: Iterable[UUID | None]) -> None:
    if present := list(filter(None, ids)):
        await episode_store.remove(tx, episodes.c.id.in_(present), bury=False)
