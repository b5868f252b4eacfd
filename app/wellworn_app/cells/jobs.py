"""The lifecycle pass: decay, expiry, and the end of a deleted cell's 30 days."""

from collections import defaultdict
from datetime import UTC, datetime
from uuid import UUID

from sqlalchemy import delete, func, select

from wellworn_app.access.caller import Caller
from wellworn_app.accounts.orgs import cells_space
from wellworn_app.accounts.tables import orgs
from wellworn_app.cells import rules, store
from wellworn_app.cells.models import CellRow
from wellworn_app.cells.schemas import CellEvent, PassReport, Status
from wellworn_app.cells.tables import cells
from wellworn_app.context import Context, Runtime, Tx
from wellworn_app.jobs.job import job

_BATCH = 1000
_CLOCKS = ("created_at", "last_accessed_at", "last_updated_at", "expires_at")
_AGEING = select(*cells.c["id", "status", "importance", "confidence", "decay_rate", *_CLOCKS])


@job(periodic=True)
async def age_cells(ctx: Context, space_id: UUID) -> None:
    async with ctx.finishing() as tx:
        await run_pass(tx, PassReport())


async def run_everywhere(runtime: Runtime) -> PassReport:
    async with runtime.database.connect() as db:
        org_ids = await db.scalars(select(orgs.c.id))
    report = PassReport()
    for org_id in org_ids:
        async with Context(runtime, Caller.within(cells_space(org_id))).transaction() as tx:
            await run_pass(tx, report)
    return report


async def run_pass(tx: Tx, report: PassReport) -> None:
    """Move each of one org's cells at most one step through its lifecycle, and add the counts to `report`."""
    now = datetime.now(UTC)
    kept = cells.c.status != "deleted"
    # Only the cells that seem due are locked, and each is judged again under its lock.
    clocks = map(store.to_cell_row, await tx.all(_AGEING.where(kept)))
    due = [cell["id"] for cell in clocks if _next_status(cell, now) != cell["status"]]
    for start in range(0, len(due), _BATCH):
        await _move(tx, await store.locked(tx, cells.c.id.in_(due[start : start + _BATCH])), now, report)
    purged = await tx.execute(delete(cells).where(~kept, cells.c.last_updated_at <= now - rules.RETENTION))
    report.purged += purged.rowcount
    if due or purged.rowcount:
        tx.audit(CellEvent.AGED, moved=len(due), purged=purged.rowcount)
    remaining, next_expiry = await tx.one(select(func.count(), func.min(cells.c.expires_at).filter(kept)))
    if remaining:
        store.schedule_pass(tx, next_expiry)


def _next_status(cell: CellRow, now: datetime) -> Status:
    if rules.has_expired(cell, now):
        return "deleted"
    return "archived" if cell["status"] == "archived" else rules.status_after_decay(cell, now)


async def _move(tx: Tx, due: list[CellRow], now: datetime, report: PassReport) -> None:
    moved: dict[Status, list[CellRow]] = defaultdict(list)
    for cell in due:
        if (status := _next_status(cell, now)) != cell["status"]:
            moved[status].append(cell)
    for status, group in moved.items():
        await store.set_status(tx, group, status, now)
    report.transitions.active_to_stale += len(moved["stale"])
    report.transitions.stale_to_archived += len(moved["archived"])
    report.transitions.stale_to_active += len(moved["active"])
