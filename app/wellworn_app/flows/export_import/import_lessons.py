"""Importing lessons and their evidence. What the first format mined is learned again, unless a person touched it."""

from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from wellworn.projects import normalise
from wellworn_app.access.caller import Space
from wellworn_app.context import Tx
from wellworn_app.flows.export_import import records
from wellworn_app.flows.export_import.placement import Placement, columns
from wellworn_app.lessons import store
from wellworn_app.lessons.advice.jobs import embed_lessons
from wellworn_app.lessons.evidence import consolidation, intake
from wellworn_app.lessons.kinds.base import Statement
from wellworn_app.lessons.kinds.registry import all_kinds
from wellworn_app.lessons.models import Edit, columns_of
from wellworn_app.lessons.serializers import FirstTrigger
from wellworn_app.lessons.tables import evidence, lessons
from wellworn_app.sessions.models import SessionRow


def check(record: records.Lesson | records.Evidence) -> None:
    """Validate a record's kind and payload, raising `ValueError` for what could not be read back."""
    if record.kind and record.kind not in all_kinds():
        raise ValueError(f"there is no kind of lesson {record.kind!r}")
    if isinstance(record, records.Evidence):
        _payload(record)
    else:
        for delivery in (record.delivery, *(edit.delivery for edit in record.edits)):
            msgspec.convert((delivery or {}) | {"text": ""}, Statement)


async def add_lessons(tx: Tx, placement: Placement, space: Space, taught: Sequence[records.Lesson]) -> int:
    shared, rows = {**space.columns, "generation": await store.next_generation(tx, space)}, []
    for lesson in taught:
        is_touched = lesson.curated or lesson.pinned or lesson.state == "paused"
        is_first = lesson.delivery is None
        if is_first and lesson.source == "mined" and lesson.scope == "mine" and not is_touched:
            continue
        statement = _statement(lesson)
        row = columns(lesson, lessons, **shared, **columns_of(statement), id=placement.id(lesson.id))
        row["author_id"] = lesson.author and placement.author(lesson.author)
        edits = [
            Edit(who, edit.before, edit.delivery) for edit in lesson.edits for who in placement.known([edit.editor])
        ]
        row |= {"edits": msgspec.to_builtins(edits), "earlier": msgspec.to_builtins(lesson.earlier)}
        row["confirmed"] |= is_first and (lesson.curated or lesson.source == "person")
        if lesson.state == "active":
            row |= store.first_state(statement)  # A file cannot approve a dangerous command.
        if placement.header.of == "org":
            row["source"] = "person"  # The sessions that taught it stay behind, so no miner may look for them.
        rows.append(row)
    tx.enqueue(embed_lessons, space.id)
    new = insert(lessons).on_conflict_do_nothing().returning(lessons.c.id)
    return len((await tx.execute(new, rows)).all()) if rows else 0


async def add_evidence(tx: Tx, placement: Placement, shown: records.Evidence, session: SessionRow | None) -> None:
    space, (kind, payload) = placement.space(shown), _payload(shown)
    project = (
        (session.project if session else None)
        if shown.project is msgspec.UNSET
        else shown.project and normalise(shown.project)
    )
    has_lesson = await tx.scalar(select(lessons.c.id).where(store.with_key(lessons, space.id, project, shown.key)))
    if has_lesson or (kind and not await store.is_buried(tx, space, project, [shown.key])):
        row = columns(shown, evidence, **space.columns, project=project, kind=kind, member_id=tx.caller.mine.id)
        row["sealed"] = consolidation.seal(tx, session.id if session else tx.caller.mine.id, payload)
        row["cues"] = intake.cues_of(space, all_kinds()[kind], payload) if kind else []
        await tx.execute(insert(evidence).values(**row, session_id=session and session.id).on_conflict_do_nothing())


def _statement(lesson: records.Lesson) -> Statement:
    if lesson.delivery is not None:
        return msgspec.convert(lesson.delivery | {"when": lesson.when, "text": lesson.text}, Statement)
    statement = (lesson.trigger or FirstTrigger()).statement(lesson.when, lesson.text)
    return msgspec.structs.replace(
        statement, everywhere=not lesson.project and (lesson.source != "mined" or lesson.curated)
    )


def _payload(shown: records.Evidence) -> tuple[str | None, Any]:
    """Decode a piece of evidence into its kind and payload. In format 1, only what a model worded has a kind."""
    kind = shown.kind or (None if shown.source == "mined" else "written")
    return kind, msgspec.convert(shown.candidate, all_kinds()[kind].payload if kind else Any)
