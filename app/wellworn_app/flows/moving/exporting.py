"""An export, a page at a time: each kind of record in turn, before those that point to it."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal
from uuid import UUID

import msgspec
from sqlalchemy import ColumnElement, Select, Table, func, literal, select, true

from wellworn_app.access import tombstones as graves
from wellworn_app.access.audit import Event
from wellworn_app.access.policy import Policy
from wellworn_app.access.tables import tombstones
from wellworn_app.accounts import callers, orgs
from wellworn_app.accounts.tables import members
from wellworn_app.context import Context, Tx
from wellworn_app.db.rows import Row, to_struct
from wellworn_app.episodes.tables import episodes
from wellworn_app.errors import Invalid
from wellworn_app.facts import recording
from wellworn_app.facts.tables import claims, mentions, unread
from wellworn_app.flows.moving import records
from wellworn_app.lessons import settling
from wellworn_app.lessons import tables as learning
from wellworn_app.notes import tables as noting
from wellworn_app.sessions import traces, transcripts
from wellworn_app.sessions.reading import scope_space
from wellworn_app.sessions.sealed import unseal
from wellworn_app.sessions.tables import sessions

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


@dataclass(frozen=True)
class _Kind:
    table: Table
    order: ColumnElement[Any]
    size: ColumnElement[int]
    build: Callable[[Tx, Sequence[Row]], Awaitable[Sequence[records.Record]]]
    wanted: ColumnElement[bool] = true()  # noqa: RUF009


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
    kind = _KINDS[stage]
    found = select(kind.order, kind.size).where(kind.wanted).order_by(kind.order).limit(_PAGE_ROWS)
    if after is not None:
        found = found.where(kind.order > after)
    if of == "person" and not ctx.runtime.local:
        own = kind.table.c.space_id == who.mine.id
        found = found.where(own | (kind.table.c.author_id == who.member_id) if "author_id" in kind.table.c else own)
    async with (await whole_org(ctx) if of == "org" else ctx).transaction(snapshot=True) as tx:
        keys, room = [], _PAGE_BYTES
        for key, size in await tx.all(found):
            if room > 0:
                keys.append(key)
                room -= size
        rows = await tx.all(_with_author(kind.table).where(kind.order.in_(keys)).order_by(kind.order))
        items = list(await kind.build(tx, rows))
    if keys:
        return ExportPage(header, items, f"{stage}.{msgspec.json.encode(keys[-1]).hex()}")
    return ExportPage(header, [], f"{stage + 1}." if stage + 1 < len(_KINDS) else None)


def _parsed(cursor: str | None) -> tuple[int, Any]:
    stage, _, key = (cursor or "0.").partition(".")
    try:
        order = dict(enumerate(_KINDS))[int(stage)].order
        return int(stage), msgspec.json.decode(bytes.fromhex(key), type=order.type.python_type) if key else None
    except (KeyError, ValueError, msgspec.DecodeError):
        raise Invalid("This cursor is not one of ours. Pass the `next` of the page before.") from None


def _with_author(table: Table) -> Select[Any]:
    if "author_id" not in table.c:
        return select(table)
    return select(table, select(members.c.name).where(members.c.id == table.c.author_id).label("author"))


def _place(tx: Tx, space_id: UUID) -> dict[str, Any]:
    space = tx.caller.space(space_id)
    return {"scope": space.scope, "team": space.team}


async def _children(tx: Tx, parent: ColumnElement[Any], rows: Sequence[Row]) -> dict[UUID, list[Row]]:
    found = defaultdict(list)
    table = parent.table
    for child in await tx.all(select(table).where(parent.in_([row.id for row in rows])).order_by(*table.primary_key)):
        found[child._mapping[parent]].append(child)
    return found


async def _tombstones(tx: Tx, rows: Sequence[Row]) -> list[records.Tombstone]:
    return [
        to_struct(row, records.Tombstone, digest=graves.unplaced(row.digest), **_place(tx, row.space_id))
        for row in rows
    ]


async def _lessons(tx: Tx, rows: Sequence[Row]) -> list[records.Lesson]:
    return [to_struct(row, records.Lesson, **_place(tx, row.space_id)) for row in rows]


async def _episodes(tx: Tx, rows: Sequence[Row]) -> list[records.Episode]:
    said, named, waiting = [await _children(tx, table.c.episode_id, rows) for table in (claims, mentions, unread)]
    return [
        to_struct(
            row,
            records.Episode,
            **_place(tx, row.space_id),
            occurred_at=recording.said_at(row),
            facts=[_fact(claim) for claim in said[row.id]],
            subjects=[to_struct(mention, records.Subject) for mention in named[row.id]],
            unread_by=next(("rules" if each.stage == "rules" else "model" for each in waiting[row.id]), None),
        )
        for row in rows
    ]


def _fact(claim: Row) -> records.Fact:
    exclusive = claim.slot == recording.slot_of(claim._mapping, claim.attribute_key)
    kept = claim.slot == recording.kept_slot(claim._mapping)
    return to_struct(claim, records.Fact, since=claim.stated_from, exclusive=exclusive, kept=kept)


async def _sessions(tx: Tx, rows: Sequence[Row]) -> list[records.Session]:
    tables = learning.candidates, learning.advice_log, learning.trials, learning.results, learning.judgements
    shown, advised, tried, results, judged = [await _children(tx, table.c.session_id, rows) for table in tables]
    notes, summaries, borrowed = [
        await _children(tx, table.c.session_id, rows) for table in (noting.notes, noting.summaries, noting.borrowings)
    ]
    reachable = {space.id for space in tx.caller.spaces}
    return [
        to_struct(
            row,
            records.Session,
            **_place(tx, scope_space(tx.caller, row).id),
            **{name: unseal(tx, row.id, getattr(row, name)) for name in ("task", "outcome", "reason")},
            steps=await traces.read(tx, row.id),
            evidence=[
                to_struct(each, records.Evidence, candidate=settling.unseal(tx, each), **_place(tx, each.space_id))
                for each in shown[row.id]
                if each.space_id in reachable
            ],
            advice=[to_struct(each, records.Advice) for each in advised[row.id]],
            trials=[to_struct(each, records.Trial) for each in tried[row.id]],
            result=next((to_struct(each, records.Result) for each in results[row.id]), None),
            judgement=next((to_struct(each, records.Judgement) for each in judged[row.id]), None),
            notes=[to_struct(each, records.Note) for each in notes[row.id]],
            summarised=next((_summarised(tx, each) for each in summaries[row.id]), None),
            borrowings=[records.Borrowing(graves.unplaced(each.digest), each.episode_id) for each in borrowed[row.id]],
        )
        for row in rows
    ]


def _summarised(tx: Tx, row: Row) -> records.Summarised:
    return records.Summarised(msgspec.json.decode(unseal(tx, row.session_id, row.sealed) or "{}"), row.next_seq)


async def _transcripts(tx: Tx, rows: Sequence[Row]) -> list[records.TranscriptPart]:
    return [
        to_struct(row, records.TranscriptPart, scope="mine", text=unseal(tx, row.session_id, row.sealed) or "")
        for row in rows
    ]


_lessons_table, _parts = learning.lessons, transcripts.parts
_KINDS = [
    _Kind(tombstones, tombstones.c.digest, literal(100), _tombstones),
    # A project's names are worked out again from the sessions.
    _Kind(_lessons_table, _lessons_table.c.id, literal(4_000), _lessons, _lessons_table.c.kind != "names"),
    _Kind(episodes, episodes.c.seq, func.octet_length(episodes.c.text), _episodes),
    _Kind(sessions, sessions.c.id, sessions.c.trace_bytes + 10_000, _sessions),
    _Kind(_parts, _parts.c.id, _parts.c.bytes, _transcripts, _parts.c.sealed.is_not(None)),
]
