"""Reading the audit log."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any
from uuid import UUID

import msgspec
from sqlalchemy import Text, cast, select

from wellworn_app.access.policy import Policy
from wellworn_app.access.tables import audit_log
from wellworn_app.accounts.events import AccountEvent
from wellworn_app.accounts.tables import members
from wellworn_app.context import Context
from wellworn_app.db.pagination import Page, page
from wellworn_app.db.rows import to_struct


class AuditFilter(msgspec.Struct):
    event: str | None = None
    """An event, or the part before its dot."""
    member: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    reads: bool = True
    """Reads outnumber everything else."""


class AuditRow(msgspec.Struct):
    id: int
    at: datetime
    event: str
    member: str | None
    member_id: UUID | None
    credential_id: UUID | None
    credential: str | None
    """What was used: an app by its name, `a key` or `the console`."""
    target: str | None
    request_id: str | None
    details: dict[str, Any]


async def read(ctx: Context, wanted: AuditFilter, cursor: int | None = None, size: int = 100) -> Page[AuditRow]:
    Policy.ADMIN.enforce(ctx.caller)
    await ctx.runtime.audit_batch.flush()
    log = audit_log.c
    query = select(audit_log, members.c.name.label("member")).outerjoin(members, members.c.id == log.member_id)
    query = query.where(log.org_id == ctx.caller.org_id).order_by(log.id.desc()).limit(size + 1)
    if wanted.event:
        # A range, because row-level security keeps LIKE from using an index. The slash follows the dot.
        under = (log.event > f"{wanted.event}.") & (log.event < f"{wanted.event}/")
        query = query.where((log.event == wanted.event) | under)
    if wanted.member:
        query = query.where((members.c.name == wanted.member.lower()) | (cast(log.member_id, Text) == wanted.member))
    if not wanted.reads:
        query = query.where(~log.event.regexp_match(r"\.(read|listed|searched|advised)$"))
    if wanted.since:
        query = query.where(log.at >= wanted.since)
    if wanted.until:
        query = query.where(log.at < wanted.until)
    if cursor is not None:
        query = query.where(log.id < cursor)
    async with ctx.transaction() as tx:
        rows = await tx.all(query)
    return page(rows, size, lambda row: to_struct(row, AuditRow), lambda row: row.id)


async def export(ctx: Context, wanted: AuditFilter) -> AsyncIterator[bytes]:
    """Stream the audit log as JSON Lines, newest first. No connection is held while the reader is slow."""
    cursor = None
    ctx.audit_later(AccountEvent.AUDIT_EXPORTED)
    while True:
        found = await read(ctx, wanted, cursor, 2_000)
        yield msgspec.json.Encoder().encode_lines(found.items)
        if found.next is None:
            return
        cursor = int(found.next)
