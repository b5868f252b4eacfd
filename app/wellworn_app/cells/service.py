"""Creating, reading, changing and deleting one cell. Reading is a change too: it restarts the cell's decay."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, cast

import asyncpg
import msgspec
from sqlalchemy import insert

from wellworn.redaction import redact_values
from wellworn_app.access import receipts
from wellworn_app.cells import rules, store
from wellworn_app.cells.models import CellRow
from wellworn_app.cells.schemas import (
    MAX_CELL_BYTES,
    AccessDenied,
    Cell,
    CellChange,
    CellEvent,
    CellTooLarge,
    InvalidTransition,
    NewCell,
)
from wellworn_app.cells.serializers import cell_id, document, row_id, without_content
from wellworn_app.cells.tables import cells
from wellworn_app.context import Context, Tx
from wellworn_app.db.schema import new_id
from wellworn_app.errors import Invalid
from wellworn_app.search.decay import DEFAULT_IMPORTANCE, DEFAULT_RATE
from wellworn_app.search.jobs import embed_now

_DEFAULTS: dict[str, Any] = dict.fromkeys(column.name for column in cells.c) | {
    "status": "active",
    "importance": DEFAULT_IMPORTANCE,
    "confidence": 1.0,
    "decay_rate": DEFAULT_RATE,
    "access_count": 0,
    "scoring_edits": [],
    "readable_by": [],
    "writable_by": [],
    "public": False,
}


async def create(ctx: Context, agent: str, draft: NewCell) -> Cell:
    columns = {
        **_DEFAULTS,
        **store.space_of(ctx).columns,
        **_set_fields(
            draft.content, draft.identity, draft.lifecycle, draft.scoring, draft.access_policy, draft.provenance
        ),
        "id": new_id(),
        "home_id": ctx.caller.writable(None).id,
        "type": draft.type,
        "created_by": agent,
        "author_ids": [ctx.caller.member_id],
        "created_at": datetime.now(UTC),
    }

    async def write(tx: Tx) -> CellRow:
        if ctx.idempotency_key:
            # The whole org shares the space. The receipt holds only the id, since deleting a cell does not reach it.
            receipt = store.space_of(ctx), f"{ctx.caller.member_id} {agent!r} {ctx.idempotency_key}"
            if earlier := await receipts.take(tx, *receipt, draft):
                return await _allowed(tx, agent, earlier.decode(), rules.may_read)
            await receipts.keep(tx, *receipt, cell_id(columns["id"]).encode())
        cell = cast(CellRow, dict(columns))
        await _prepare(tx, cell)
        await store.store_text(tx, None, cell)
        await tx.execute(insert(cells), [store.columns(cell)])
        store.schedule_pass(tx, cell["expires_at"])
        tx.audit(CellEvent.CREATED, cell_id(cell["id"]), public=cell["public"])
        return cell

    cell = await store.in_cells_space(ctx).run(write)
    await _embed(ctx, cell)
    return document(cell)


async def read(ctx: Context, agent: str, id: str) -> Cell:
    async with store.in_cells_space(ctx).transaction() as tx:
        cell = await _allowed(tx, agent, id, rules.may_read)
        cell["access_count"] += 1
        cell["last_accessed_at"] = datetime.now(UTC)
        await store.note_read(tx, cell)
    ctx.audit_later(CellEvent.READ, id)
    return document(cell)


async def change(ctx: Context, agent: str, id: str, changes: CellChange) -> Cell:
    async def write(tx: Tx) -> tuple[CellRow, CellRow]:
        old = await _allowed(tx, agent, id, rules.may_write)
        new = _changed(old, agent, changes, datetime.now(UTC))
        if (changes.content or changes.provenance) and ctx.caller.member_id not in old["author_ids"]:
            new["author_ids"] = [*old["author_ids"], ctx.caller.member_id]
        await _prepare(tx, new)
        await store.store_text(tx, old, new)
        await store.save(tx, new)
        store.schedule_pass(tx, new["expires_at"])
        tx.audit(CellEvent.CHANGED, id, public=new["public"], status=new["status"])
        return old, new

    old, new = await store.in_cells_space(ctx).run(write)
    if new["episode_id"] != old["episode_id"]:
        await _embed(ctx, new)
    return document(new if rules.may_read(agent, new) else without_content(new))


async def delete(ctx: Context, agent: str, id: str) -> None:
    async with store.in_cells_space(ctx).transaction() as tx:
        cell = await _allowed(tx, agent, id, rules.may_write)
        if cell["status"] != "archived":
            raise InvalidTransition("Only an archived cell can be deleted. PATCH its status to archived first.")
        await store.set_status(tx, [cell], "deleted", datetime.now(UTC))


async def forget(ctx: Context, agent: str, id: str, owner_id: str) -> None:
    """Delete an owner's cell in one step, though it is not archived."""
    async with store.in_cells_space(ctx).transaction() as tx:
        cell = await _allowed(tx, agent, id, rules.may_write)
        if cell["owner_id"] != owner_id:
            raise AccessDenied
        await store.set_status(tx, [cell], "deleted", datetime.now(UTC))


async def _allowed(tx: Tx, agent: str, id: str, may: Callable[[str, CellRow], bool]) -> CellRow:
    for cell in await store.locked(tx, cells.c.id == row_id(id)):
        if may(agent, cell) and not rules.has_expired(cell, datetime.now(UTC)):
            return cell
    raise AccessDenied


def _changed(old: CellRow, agent: str, changes: CellChange, now: datetime) -> CellRow:
    policy = _set_fields(changes.access_policy)
    if not rules.owns(agent, old) and any(old.get(name) != value for name, value in policy.items()):
        raise AccessDenied  # Or a writer could make itself a reader.
    new = cast(CellRow, {**old, **policy, **_set_fields(changes.lifecycle, changes.scoring, changes.provenance)})
    new["last_updated_at"] = now
    if changes.scoring:
        new["scoring_edits"] = rules.spend_scoring_edit(old["scoring_edits"], now)
    new["status"] = new["status"] or old["status"]
    rules.check_transition(old["status"], new["status"])
    if changes.content:
        new |= {"text": changes.content.text, "metadata": rules.merge_patch(old["metadata"], changes.content.metadata)}
    return new


def _set_fields(*sections: msgspec.Struct | None) -> dict[str, Any]:
    """Flatten the fields that are set in a request's sections into the table's columns."""
    fields = (field for section in sections if section for field in msgspec.structs.asdict(section).items())
    return {name: value for name, value in fields if value is not msgspec.UNSET}


async def _prepare(tx: Tx, cell: CellRow) -> None:
    if expiry := cell["expires_at"]:
        if not 1970 <= expiry.year < 9999:
            raise Invalid("`lifecycle.expires_at` must lie between the years 1970 and 9998.")
        cell["expires_at"] = expiry.replace(tzinfo=expiry.tzinfo or UTC).astimezone(UTC)
    if (size := len(msgspec.json.encode(document(cell)))) > MAX_CELL_BYTES:
        raise CellTooLarge(f"A cell holds at most {MAX_CELL_BYTES:,} bytes of JSON, and this one has {size:,}.")
    written = [cell["text"], cell["metadata"], cell["source_ref"]]
    redacted: Any = await tx.compute(redact_values, written, chars=size)
    cell["text"], cell["metadata"], cell["source_ref"] = redacted


async def _embed(ctx: Context, cell: CellRow) -> None:
    """Embed a cell now. The protocol ranks by meaning alone, so a cell needs its vector before the next search."""
    assert cell["episode_id"]
    # The cell is committed and its job will embed it, so a refusal here would only make the client store it twice.
    with suppress(asyncpg.PostgresError, OSError):
        await embed_now(store.in_cells_space(ctx), cell["space_id"], [cell["episode_id"]])
