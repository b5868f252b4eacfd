"""Importing memory cells."""

from collections.abc import Sequence
from typing import Any, cast

from sqlalchemy import delete, insert, update

from wellworn_app.cells import store as cell_store
from wellworn_app.cells.models import CellRow
from wellworn_app.cells.tables import cells
from wellworn_app.context import Tx
from wellworn_app.episodes.tables import episodes
from wellworn_app.flows.export_import import records
from wellworn_app.flows.export_import.placement import Placement, columns


async def add_cells(tx: Tx, placement: Placement, given: Sequence[records.Cell]) -> int:
    by_id = {placement.id(record.id): record for record in given}
    if not by_id:
        return 0
    await cell_store.reach_homes(tx, [])
    await tx.execute(delete(cells).where(cells.c.id.in_(by_id), cells.c.status == "deleted"))
    for cell_id, record in by_id.items():
        author_id = placement.author(record.author)
        row = columns(record, cells, **cell_store.space_of(tx.ctx).columns, id=cell_id, type=record.cell_type)
        row |= {"home_id": placement.space(record).id, "episode_id": None, "copy_id": None, "scoring_edits": []}
        row["author_ids"] = list(filter(None, dict.fromkeys([*placement.known(record.authors), author_id])))
        cell = cast(CellRow, row | {"text": record.text, **_access(tx, placement, record)})
        await cell_store.store_text(tx, None, cell, record.written_at)
        await tx.execute(insert(cells), [cell_store.columns(cell)])
        written = update(episodes).where(episodes.c.id.in_([cell["episode_id"], cell["copy_id"]]))
        await tx.execute(written.values(author_id=author_id, created_at=record.written_at))
        cell_store.schedule_pass(tx, record.expires_at)
    await tx.raw.execute(tx.caller.reach.sql())
    return len(by_id)


def _access(tx: Tx, placement: Placement, record: records.Cell) -> dict[str, Any]:
    """The owner and policy columns to override on an imported cell.

    An agent's name opens its cells throughout an org, so a person's cells arrive in their own name.
    """
    if tx.runtime.local or placement.header.of == "org":
        return {}
    own = {"created_by": tx.caller.name}
    if placement.shares:
        return own
    if record.owner_type == "agent" or record.owner_id in placement.members:
        own["owner_id"] = tx.caller.name
    return own | {"public": False, "readable_by": [], "writable_by": []}
