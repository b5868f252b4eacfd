"""Import, a batch at a time. A record that is here already is left alone, with all that belongs to it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import MAXYEAR, MINYEAR, datetime
from typing import Any, TypeVar
from uuid import UUID

import msgspec

from wellworn.projects import normalise
from wellworn.redaction import redact_values
from wellworn_app import limits
from wellworn_app.access import former_projects, tombstones
from wellworn_app.access.caller import Space
from wellworn_app.access.policy import Policy
from wellworn_app.access.tables import tombstones as tombstones_table
from wellworn_app.cells.schemas import MAX_CELL_BYTES
from wellworn_app.compute import compute
from wellworn_app.context import Context, Tx
from wellworn_app.errors import Forbidden, Invalid, TooLarge
from wellworn_app.flows.export_import import exporter, import_lessons, import_settings, records
from wellworn_app.flows.export_import.forgotten import Restore, Thing, select_new
from wellworn_app.flows.export_import.import_cells import add_cells
from wellworn_app.flows.export_import.import_episodes import add_episodes, link_left_behind
from wellworn_app.flows.export_import.import_packs import ReadPack, add_creator, add_pack, read_pack
from wellworn_app.flows.export_import.import_sessions import add_part, add_sessions
from wellworn_app.flows.export_import.placement import Placement
from wellworn_app.lessons.store import lock_spaces

R = TypeVar("R", bound=records.Record)


class Batch(limits.Input):
    header: records.Header
    records: list[Any]
    """Up to 1,000, as docs/data.md describes them."""
    keep_scopes: bool = False
    """Put a person's shared memory in this org's spaces of the same name, not in `mine`."""
    restore: Restore = []
    """The ids of things to bring back though they were forgotten here, or `all`."""


class Imported(msgspec.Struct):
    added: dict[str, int]
    left_out: dict[str, int]
    """What was `forgotten` here, and the `transcript_parts`, `settings` and `packs` that cannot be taken."""


async def add(ctx: Context, batch: Batch) -> Imported:
    if batch.header.wellworn_export > records.VERSION:
        raise Invalid(f"This export is of format {batch.header.wellworn_export}, from a newer Wellworn. Upgrade.")
    if len(batch.records) > limits.BATCH_EPISODES:
        raise TooLarge(f"A batch holds at most {limits.BATCH_EPISODES:,} records. Send it in parts.")
    Policy.RECORD.enforce(ctx.caller)
    if ctx.caller.is_service:
        raise Forbidden("An import speaks for a person, so a service key cannot make one. Use a personal key.")
    given = await compute(_decoded, batch.records, chars=len(msgspec.json.encode(batch.records)))
    left_out = Counter[str]()
    if batch.header.of == "org" and not ctx.runtime.local:
        given = await import_settings.create_teams(ctx, given, bool(batch.restore), left_out)
        ctx = await exporter.whole_org(ctx)
    packs = {pack.id: await read_pack(pack) for pack in _only(given, records.Pack)}
    placement, new, added = await ctx.run(lambda tx: _store(tx, batch, given, packs))
    for part in _only(new, records.TranscriptPart):
        added["transcript_parts"] += await add_part(ctx, placement, part)
    return Imported(dict(+added), dict(left_out + placement.left_out))


async def _store(
    tx: Tx, batch: Batch, given: Sequence[records.Record], packs: Mapping[UUID, ReadPack | None]
) -> tuple[Placement, list[Thing], Counter[str]]:
    """Store all but the parts of transcripts. Returns the records that were new, and how many were added."""
    added = Counter[str]()
    placement = Placement(tx, batch.header, batch.keep_scopes)
    await lock_spaces(
        tx, tx.caller.spaces if any(isinstance(each, records.Lesson | records.Session) for each in given) else ()
    )
    await placement.prepare(tx, given)
    await import_settings.add_settings(tx, placement, _only(given, records.Settings))
    for space, marks in _by_space(placement, given, records.Tombstone):
        if tx.caller.governs(space.id):
            await _add_tombstones(tx, placement, space, marks)
    for space, renames in _by_space(placement, given, records.FormerProject):
        if tx.caller.governs(space.id):
            await former_projects.add_missing(tx, space, {each.name: each.now for each in renames})
    new = await select_new(tx, placement, given, batch.restore)
    for space, taught in _by_space(placement, new, records.Lesson):
        added["lessons"] += await import_lessons.add_lessons(tx, placement, space, taught)
    for shown in _only(given, records.DocumentEvidence) if batch.header.of == "person" else ():
        await import_lessons.add_evidence(tx, placement, shown.evidence, None)
    for space, written in _by_space(placement, new, records.Episode):
        added["episodes"] += await add_episodes(tx, placement, space, written)
    await link_left_behind(tx, placement, _only(new, records.Episode))
    added["sessions"] += await add_sessions(tx, placement, _only(new, records.Session))
    for creator in _only(given, records.Creator):
        added["signing_keys"] += await add_creator(tx, placement, creator)
    for pack in _only(new, records.Pack):
        added["packs"] += await add_pack(tx, placement, pack, packs[pack.id])
    added["cells"] += await add_cells(tx, placement, _only(new, records.Cell))
    if added.total():
        tx.audit(exporter.TransferEvent.IMPORTED, **+added, restoring=bool(batch.restore))
    return placement, new, added


def _decoded(given: list[Any]) -> list[records.Record]:
    decoded = []
    for number, each in enumerate(given, 1):
        # Redaction would break a signature, so packs are checked for secrets as when they are published.
        signed = isinstance(each, dict) and each.get("type") in ("creator", "pack")
        try:
            decoded.append(record := msgspec.convert(each if signed else redact_values(each), records.AnyRecord))
            _check(record)
        except (msgspec.ValidationError, ValueError) as error:
            raise Invalid(f"Record {number} of the batch is not valid: {str(error)[:200]}.") from None
        if getattr(record, "project", None):
            record.project = normalise(record.project)
    return decoded


def _check(record: records.Record) -> None:
    if isinstance(record, records.Lesson):
        import_lessons.check(record)
    for shown in records.values_in(record, records.Evidence):
        import_lessons.check(shown)
    if isinstance(record, records.Episode) and not 0 < len(record.text.strip().encode()) <= limits.EPISODE_BYTES:
        raise ValueError("an episode holds text, and at most 1 MB")
    # Reading a full cell, and redacting it, can take it past the limit.
    if isinstance(record, records.Cell) and len(msgspec.json.encode(record)) > 2 * MAX_CELL_BYTES:
        raise ValueError(f"a cell holds at most {MAX_CELL_BYTES:,} bytes")
    if isinstance(record, records.Cell) and any(
        not MINYEAR < at.year < MAXYEAR for at in records.values_in(record, datetime)
    ):
        raise ValueError("a cell's times lie between the years 2 and 9998")


def _only(given: Sequence[records.Record], kind: type[R]) -> list[R]:
    return [record for record in given if isinstance(record, kind)]


def _by_space(placement: Placement, given: Sequence[records.Record], kind: type[R]) -> list[tuple[Space, list[R]]]:
    found = defaultdict(list)
    for record in _only(given, kind):
        found[placement.space(record)].append(record)
    return sorted(found.items(), key=lambda each: each[0].id)  # In one order, because each space has locks.


async def _add_tombstones(tx: Tx, placement: Placement, space: Space, marks: Sequence[records.Tombstone]) -> None:
    targets, times = {}, dict[bytes, datetime]()
    for mark in marks:
        digest, at = tombstones.with_space(space, mark.digest), mark.created_at
        targets[digest], times[digest] = placement.id(mark.target_id), max(at, times.get(digest, at))
    await tombstones.bury(tx, space, targets, times)
    for mark in marks:
        if mark.episode_ids:
            its = tombstones_table.c.digest == tombstones.with_space(space, mark.digest)
            await tombstones.link_episodes(tx, its, [placement.id(each) for each in mark.episode_ids])
