"""An export, a page at a time: each kind of record in turn, before those that point to it."""

from datetime import UTC, datetime
from typing import Any, Literal

import msgspec
from sqlalchemy import ColumnElement, false, select

from wellworn_app.access.audit import Event
from wellworn_app.access.policy import Policy
from wellworn_app.accounts import callers, orgs
from wellworn_app.context import Context
from wellworn_app.errors import Invalid
from wellworn_app.flows.moving import records
from wellworn_app.flows.moving.kinds import KINDS

Of = Literal["person", "org"]
_PAGE_ROWS, _PAGE_BYTES = 500, 2_000_000


class MovingEvent(Event):
    EXPORTED = "memory.exported"
    IMPORTED = "memory.imported"


class ExportPage(msgspec.Struct):
    header: records.Header
    items: list[Any]
    """Records, as docs/data.md describes them."""
    next: str | None


async def whole_org(ctx: Context) -> Context:
    """An admin's reach over the org's and every team's space. Nobody's own is among them, not even the admin's."""
    Policy.ADMIN.enforce(ctx.caller)
    async with ctx.transaction() as tx:
        every = await callers.spaces_of(tx, ctx.caller.org_id)
    shared = [space for space in every if space.scope != "mine" and space != orgs.cells_space(space.org_id)]
    return ctx.acting_as(msgspec.structs.replace(ctx.caller, spaces=tuple(shared)))


async def page(ctx: Context, of: Of, cursor: str | None) -> ExportPage:
    who = ctx.caller
    header = records.Header(records.VERSION, of, who.org_id if of == "org" else who.mine.id, datetime.now(UTC))
    ctx.audit_later(MovingEvent.EXPORTED, of=of)
    stage, after = _parsed(cursor)
    kind, reader = KINDS[stage], await whole_org(ctx) if of == "org" else ctx
    exported: ColumnElement[bool] = kind.space.in_([space.id for space in reader.caller.spaces])
    if of == "person" and not ctx.runtime.local:
        exported = (kind.space == who.mine.id) | (false() if kind.author is None else kind.author == who.member_id)
    found = select(kind.order, kind.size).where(exported, kind.wanted).order_by(kind.order).limit(_PAGE_ROWS)
    if after is not None:
        found = found.where(kind.order > after)
    with_cells = msgspec.structs.replace(reader.caller, spaces=(*reader.caller.spaces, orgs.cells_space(who.org_id)))
    async with ctx.acting_as(with_cells).transaction(snapshot=True) as tx:
        keys, room = [], _PAGE_BYTES
        for key, size in await tx.all(found):
            if room > 0:
                keys.append(key)
                room -= size
        rows = await tx.all(select(kind.order.table).where(kind.order.in_(keys)).order_by(kind.order))
        items = list(await kind.build(tx, rows))
    if keys:
        return ExportPage(header, items, f"{stage}.{msgspec.json.encode(keys[-1]).hex()}")
    return ExportPage(header, [], f"{stage + 1}." if stage + 1 < len(KINDS) else None)


def _parsed(cursor: str | None) -> tuple[int, Any]:
    stage, _, key = (cursor or "0.").partition(".")
    try:
        order = dict(enumerate(KINDS))[int(stage)].order
        return int(stage), msgspec.json.decode(bytes.fromhex(key), type=order.type.python_type) if key else None
    except (KeyError, ValueError, msgspec.DecodeError):
        raise Invalid("This cursor is not one of ours. Pass the `next` of the page before.") from None
