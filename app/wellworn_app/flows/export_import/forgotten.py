"""An import leaves out what was forgotten here, unless it is asked to restore it."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal
from uuid import UUID

from sqlalchemy import delete, select

from wellworn_app.access import tombstones
from wellworn_app.access.tables import tombstones as tombstones_table
from wellworn_app.context import Tx
from wellworn_app.episodes import documents
from wellworn_app.flows.export_import import records
from wellworn_app.flows.export_import.placement import Placement, buried
from wellworn_app.lessons import store
from wellworn_app.notes.tables import notes
from wellworn_app.sessions.tables import transcript_parts
from wellworn_app.sessions.transcripts import numbered

Restore = list[UUID] | Literal["all"]
Thing = records.Lesson | records.Episode | records.Session | records.TranscriptPart | records.Cell | records.Pack


async def select_new(tx: Tx, placement: Placement, given: Sequence[records.Record], restore: Restore) -> list[Thing]:
    """Select the records to import: those that are neither present nor forgotten.

    Those to restore lose their tombstones.
    """
    things = [each for each in given if isinstance(each, Thing)]
    named = None if restore == "all" else set(restore)
    asked = {each.id: each for each in things if _is_asked(placement, each, named)}
    await _unbury_parts(tx, placement, asked.values())
    new = [each for each in things if _is_new(placement, each)]
    ids = [{each for exported in _ids_of(thing) for each in placement.aliases(exported)} for thing in new]
    marks = [_content_tombstone(placement, thing) for thing in new]
    gone = await buried(tx, [each for some in ids for each in some])
    marked = await tx.all(
        select(tombstones_table).where(tombstones_table.c.digest.in_([mark[0] for mark in marks if mark]))
    )
    buried_at, withdrawn = {row.digest: row.created_at for row in marked}, await _withdrawn(tx, placement, new)
    kept = []
    for thing, its_ids, mark in zip(new, ids, marks, strict=True):
        # What was written after the same words were forgotten was written on purpose.
        by_content = mark and mark[0] in buried_at and (mark[1] is None or buried_at[mark[0]] > mark[1])
        if not (by_content or its_ids & gone or thing.id in withdrawn):
            kept.append(thing)
        elif thing.id in asked and thing.id not in withdrawn:
            own = tombstones_table.c.target_id.in_(placement.aliases(thing.id))
            await tx.execute(
                delete(tombstones_table).where(own | (tombstones_table.c.digest == mark[0]) if mark else own)
            )
            kept.append(thing)
        else:
            placement.left_out["forgotten"] += 1
    return kept


def _is_new(placement: Placement, thing: Thing) -> bool:
    if isinstance(thing, records.Episode) and thing.kind == "note" and thing.scope != placement.space(thing).scope:
        return False  # A team's note is part of its person's own, which is here too.
    # A forgotten part keeps its row, so its session is asked.
    return isinstance(thing, records.TranscriptPart) or placement.id(thing.id) not in placement.in_use


def _ids_of(thing: Thing) -> list[UUID]:
    """The ids whose tombstones exclude a record: its own, and its session's or its moved episode's."""
    if isinstance(thing, records.TranscriptPart) or (isinstance(thing, records.Episode) and thing.kind != "text"):
        return [thing.id, thing.session_id] if thing.session_id else [thing.id]
    return [thing.id, thing.moved_to] if isinstance(thing, records.Episode) and thing.moved_to else [thing.id]


def _is_asked(placement: Placement, thing: Thing, named: set[UUID] | None) -> bool:
    if placement.header.of == "org" and isinstance(thing, records.Episode) and thing.kind == "note":
        return False  # Only its person has a say over a note.
    return named is None or any(named.intersection(placement.aliases(each)) for each in _ids_of(thing))


def _content_tombstone(placement: Placement, thing: Thing) -> tuple[bytes, datetime | None] | None:
    """The digest of a record's tombstone by content, which holds under any id, and when the record was written."""
    match thing:
        case records.Episode(document=str(document), moved_to=None):
            return documents.tombstone(placement.space(thing), thing.project, document, thing.text), thing.created_at
        case records.Lesson():
            return store.tombstone(placement.space(thing), thing.project, thing.key), thing.created_at
        case records.Session():
            return tombstones.digest(placement.caller.mine, "session", thing.harness, thing.external_id), None
    return None


async def _withdrawn(tx: Tx, placement: Placement, things: Sequence[Thing]) -> set[UUID]:
    """The ids of the imported notes that their sessions here have withdrawn."""
    wanted = {
        each.id: (placement.id(each.session_id), each.scope != "mine")
        for each in things
        if isinstance(each, records.Episode) and each.kind == "note" and each.session_id
    }
    emptied = notes.c.session_id.in_({session_id for session_id, _ in wanted.values()}), notes.c.episode_id.is_(None)
    found = set(map(tuple, await tx.all(select(notes.c.session_id, notes.c.shared).where(*emptied))))
    return {episode_id for episode_id, key in wanted.items() if key in found}


async def _unbury_parts(tx: Tx, placement: Placement, asked: Iterable[Thing]) -> None:
    for part in asked:
        if isinstance(part, records.TranscriptPart) and part.text:
            emptied = numbered(placement.id(part.session_id), part.part), transcript_parts.c.sealed.is_(None)
            await tx.execute(delete(transcript_parts).where(*emptied))
