"""Export, a page at a time. `KINDS` says how each kind of record is made, and comes before those that point to it."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal
from uuid import UUID

import msgspec
from sqlalchemy import Column, ColumnElement, false, func, literal, select, true, union_all

from wellworn_app import limits
from wellworn_app.access.audit import Event
from wellworn_app.access.policy import Policy
from wellworn_app.access.tables import former_projects, tombstones
from wellworn_app.access.tombstones import without_space
from wellworn_app.accounts import callers, orgs
from wellworn_app.accounts.settings import SettingsChange
from wellworn_app.accounts.tables import members, shares, spaces, teams
from wellworn_app.accounts.tables import orgs as orgs_table
from wellworn_app.cells.schemas import MAX_CELL_BYTES
from wellworn_app.cells.tables import cells
from wellworn_app.context import Context, Tx
from wellworn_app.db.rows import Row, to_struct
from wellworn_app.episodes.models import said_at
from wellworn_app.episodes.tables import episodes
from wellworn_app.errors import Invalid
from wellworn_app.facts import store
from wellworn_app.facts.tables import claims, mentions, unread
from wellworn_app.flows.export_import import records
from wellworn_app.flows.export_import.placement import in_use
from wellworn_app.lessons import tables as learning
from wellworn_app.lessons.evidence import consolidation
from wellworn_app.lessons.models import Edit, EvidenceRow
from wellworn_app.notes import tables as noting
from wellworn_app.registry import service as registry_service
from wellworn_app.registry.tables import pack_creators, pack_keys, packs
from wellworn_app.search.tables import passages
from wellworn_app.sessions import digest, traces, working
from wellworn_app.sessions.encryption import unseal
from wellworn_app.sessions.models import SessionRow
from wellworn_app.sessions.tables import rewards, sessions, steps, transcript_parts, working_items

Of = Literal["person", "org"]
_PAGE_ROWS, _PAGE_BYTES = 500, 2_000_000


class TransferEvent(Event):
    EXPORTED = "memory.exported"
    IMPORTED = "memory.imported"


class ExportPage(msgspec.Struct):
    header: records.Header
    items: list[Any]
    """Records, as docs/data.md describes them."""
    next: str | None


async def whole_org(ctx: Context) -> Context:
    """An admin's context over the org's and every team's space. It has no private space, not even the admin's."""
    Policy.ADMIN.enforce(ctx.caller)
    async with ctx.transaction() as tx:
        every = await callers.spaces_of(tx, ctx.caller.org_id)
    shared = [space for space in every if space.scope != "mine" and space != orgs.cells_space(space.org_id)]
    return ctx.acting_as(msgspec.structs.replace(ctx.caller, spaces=tuple(shared)))


async def page(ctx: Context, of: Of, cursor: str | None) -> ExportPage:
    who = ctx.caller
    header = records.Header(records.VERSION, of, who.org_id if of == "org" else who.mine.id, datetime.now(UTC))
    ctx.audit_later(TransferEvent.EXPORTED, of=of)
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


@dataclass(frozen=True)
class Kind:
    order: Column[Any]
    space: ColumnElement[Any]
    size: ColumnElement[int]
    """Roughly, in bytes."""
    build: Callable[[Tx, Sequence[Row]], Awaitable[Sequence[records.Record]]]
    author: ColumnElement[Any] | None = None
    wanted: ColumnElement[bool] = true()  # noqa: RUF009


async def _names(tx: Tx, rows: Sequence[Row]) -> dict[UUID, str]:
    """Map the org's member ids to names. An empty page skips the query."""
    named = select(members.c.id, members.c.name).where(members.c.org_id == tx.caller.org_id)
    return {member.id: member.name for member in await tx.all(named)} if rows else {}


def _named(names: dict[UUID, str], member_ids: Iterable[UUID] | None) -> list[str]:
    return [names[each] for each in member_ids or () if each in names]


def _place(tx: Tx, space_id: UUID) -> dict[str, Any]:
    space = tx.caller.space(space_id)
    return {"scope": space.scope, "team": space.team}


async def _children(
    tx: Tx, parent: Column[Any], ids: Sequence[UUID], *only: ColumnElement[bool]
) -> dict[UUID, list[Row]]:
    found = defaultdict(list)
    table = parent.table
    for child in await tx.all(select(table).where(parent.in_(ids), *only).order_by(*table.primary_key)):
        found[child._mapping[parent]].append(child)
    return found


async def _settings(tx: Tx, rows: Sequence[Row]) -> list[records.Settings]:
    ids = [row.id for row in rows]
    either = [select(table.c.id, table.c.settings).where(table.c.id.in_(ids)) for table in (orgs_table, teams)]
    values = {row.id: msgspec.convert(row.settings, SettingsChange) for row in await tx.all(union_all(*either))}
    shared = await _children(tx, shares.c.team_id, ids)
    return [
        records.Settings(values[each], sorted(share.pattern for share in shared[each]), **_place(tx, each))
        for each in ids
    ]


async def _former_projects(tx: Tx, rows: Sequence[Row]) -> list[records.FormerProject]:
    found = await _children(tx, former_projects.c.space_id, [row.id for row in rows])
    return [to_struct(each, records.FormerProject, **_place(tx, row.id)) for row in rows for each in found[row.id]]


async def _tombstones(tx: Tx, rows: Sequence[Row]) -> list[records.Tombstone]:
    """Export tombstones, except imported ones for things that still exist here: the next import would drop those
    things.
    """
    living = await in_use(tx, [row.target_id for row in rows])
    return [
        to_struct(row, records.Tombstone, digest=without_space(row.digest), **_place(tx, row.space_id))
        for row in rows
        if row.target_id not in living
    ]


async def _lessons(tx: Tx, rows: Sequence[Row]) -> list[records.Lesson]:
    names = await _names(tx, rows)
    return [
        to_struct(
            row,
            records.Lesson,
            **_place(tx, row.space_id),
            author=names.get(row.author_id),
            edits=[
                records.Edit(names[edit.editor_id], edit.before, edit.delivery)
                for edit in msgspec.convert(row.edits, list[Edit])
                if edit.editor_id in names
            ],
        )
        for row in rows
    ]


async def _episodes(tx: Tx, rows: Sequence[Row]) -> list[records.Episode]:
    ids, names = [row.id for row in rows], await _names(tx, rows)
    said, named, waiting = [await _children(tx, table.c.episode_id, ids) for table in (claims, mentions, unread)]
    of_used = passages.c.episode_id.in_(ids), passages.c.used_at > passages.c.occurred_at
    used = {
        row.episode_id: row.used_at
        for row in await tx.all(select(*passages.c["episode_id", "used_at"]).where(*of_used))
    }
    return [
        to_struct(
            row,
            records.Episode,
            **_place(tx, row.space_id),
            author=names.get(row.author_id),
            coauthors=_named(names, row.coauthor_ids),
            occurred_at=said_at(row),
            used_at=used.get(row.id),
            facts=[_fact(claim) for claim in said[row.id]],
            subjects=[to_struct(mention, records.Subject) for mention in named[row.id]],
            unread_by=next(("rules" if each.stage == "rules" else "model" for each in waiting[row.id]), None),
        )
        for row in rows
    ]


def _fact(claim: Row) -> records.Fact:
    exclusive = claim.slot == store.slot_of(claim._mapping, claim.attribute_key)
    kept = claim.kept_until is not None
    return to_struct(claim, records.Fact, since=claim.stated_from, exclusive=exclusive, kept=kept)


async def _sessions(tx: Tx, rows: Sequence[Row]) -> list[records.Session]:
    ids = [row.id for row in rows]
    tables = learning.evidence, learning.advice_log, learning.trials, learning.results, rewards
    shown, advised, tried, results, rewarded = [await _children(tx, table.c.session_id, ids) for table in tables]
    notes, summaries, borrowed = [
        await _children(tx, table.c.session_id, ids) for table in (noting.notes, noting.summaries, noting.borrowings)
    ]
    seen = await _children(tx, learning.sightings.c.session_id, ids)
    items = await _children(tx, working_items.c.session_id, ids)
    dropped = await _children(tx, steps.c.session_id, ids, steps.c.sealed.is_(None))
    reachable = {space.id for space in tx.caller.spaces}
    return [
        to_struct(
            row,
            records.Session,
            **_place(tx, to_struct(row, SessionRow).scope_space(tx.caller).id),
            **{name: unseal(tx, row.id, getattr(row, name)) for name in ("task", "outcome", "reason")},
            digest=digest.stored(tx, to_struct(row, SessionRow)),
            steps=await traces.read(tx, row.id),
            dropped_steps=[step.seq for step in dropped[row.id]],
            working=[to_struct(item, records.Item, text=working.text_of(tx.ctx, item)) for item in items[row.id]],
            evidence=[_evidence(tx, each) for each in shown[row.id] if each.space_id in reachable],
            advice=[to_struct(each, records.Advice) for each in advised[row.id]],
            trials=[to_struct(each, records.Trial) for each in tried[row.id]],
            result=next((to_struct(each, records.Result) for each in results[row.id]), None),
            rewards=[to_struct(each, records.SourcedReward) for each in rewarded[row.id]],
            sightings=[to_struct(e, records.Sighting, shared=e.space_id != row.space_id) for e in seen[row.id]],
            notes=[to_struct(each, records.Note) for each in notes[row.id]],
            summarised=next((_summarised(tx, each) for each in summaries[row.id]), None),
            borrowings=[records.Borrowing(without_space(each.digest), each.episode_id) for each in borrowed[row.id]],
        )
        for row in rows
    ]


def _evidence(tx: Tx, row: Row) -> records.Evidence:
    payload = msgspec.to_builtins(consolidation.unseal(tx, to_struct(row, EvidenceRow)))
    return to_struct(row, records.Evidence, candidate=payload, **_place(tx, row.space_id))


async def _document_evidence(tx: Tx, rows: Sequence[Row]) -> list[records.DocumentEvidence]:
    return [records.DocumentEvidence(_evidence(tx, row), **_place(tx, row.space_id)) for row in rows]


def _summarised(tx: Tx, row: Row) -> records.Summarised:
    return records.Summarised(msgspec.json.decode(unseal(tx, row.session_id, row.sealed) or "{}"), row.next_seq)


async def _transcripts(tx: Tx, rows: Sequence[Row]) -> list[records.TranscriptPart]:
    return [
        to_struct(row, records.TranscriptPart, scope="mine", text=unseal(tx, row.session_id, row.sealed))
        for row in rows
    ]


async def _cells(tx: Tx, rows: Sequence[Row]) -> list[records.Cell]:
    names = await _names(tx, rows)
    written = select(episodes).where(episodes.c.id.in_([row.episode_id for row in rows]))
    texts = {episode.id: episode for episode in await tx.all(written)}
    return [
        to_struct(
            row,
            records.Cell,
            **_place(tx, row.home_id),
            cell_type=row.type,
            text=(episode := texts[row.episode_id]).text,
            author=names.get(episode.author_id),
            written_at=episode.created_at,
            authors=_named(names, row.author_ids),
        )
        for row in rows
    ]


async def _creators(tx: Tx, rows: Sequence[Row]) -> list[records.Creator]:
    names, keys = await _names(tx, rows), await _children(tx, pack_keys.c.member_id, [row.member_id for row in rows])
    return [
        records.Creator(
            names[row.member_id],
            row.creator,
            [to_struct(key, records.SigningKey) for key in keys[row.member_id]],
            scope="org",
        )
        for row in rows
    ]


async def _packs(tx: Tx, rows: Sequence[Row]) -> list[records.Pack]:
    names = await _names(tx, rows)
    return [
        records.Pack(
            row.id, names[row.member_id], registry_service.files_of(row.archive), row.published_at, scope="org"
        )
        for row in rows
    ]


_lesson, _shown, _part, _creator = learning.lessons.c, learning.evidence.c, transcript_parts.c, pack_creators.c
_working = select(func.coalesce(func.sum(working_items.c.bytes), 0)).where(working_items.c.session_id == sessions.c.id)
_renamed = spaces.c.id.in_(select(former_projects.c.space_id))
_EPISODES = Kind(
    episodes.c.seq,
    episodes.c.space_id,
    func.octet_length(episodes.c.text),
    _episodes,
    episodes.c.author_id,
    (episodes.c.kind != "cell") & episodes.c.moved_to.is_(None),
)
KINDS = [
    Kind(spaces.c.id, spaces.c.id, literal(1_000), _settings, wanted=spaces.c.scope != "mine"),
    Kind(spaces.c.id, spaces.c.id, literal(1_000), _former_projects, wanted=_renamed),
    Kind(tombstones.c.digest, tombstones.c.space_id, literal(100), _tombstones),
    Kind(_lesson.id, _lesson.space_id, literal(4_000), _lessons, _lesson.author_id),
    Kind(_shown.id, _shown.space_id, literal(2_000), _document_evidence, _shown.member_id, _shown.session_id.is_(None)),
    _EPISODES,
    replace(_EPISODES, wanted=episodes.c.moved_to.is_not(None)),
    Kind(sessions.c.id, sessions.c.space_id, sessions.c.trace_bytes + _working.scalar_subquery() + 10_000, _sessions),
    Kind(_part.id, _part.space_id, _part.bytes, _transcripts),
    Kind(cells.c.id, cells.c.home_id, literal(MAX_CELL_BYTES // 4), _cells, wanted=cells.c.episode_id.is_not(None)),
    Kind(_creator.member_id, _creator.org_id, literal(4_000), _creators, _creator.member_id),
    Kind(packs.c.id, packs.c.org_id, literal(limits.REQUEST_BYTES), _packs, packs.c.member_id),
]
