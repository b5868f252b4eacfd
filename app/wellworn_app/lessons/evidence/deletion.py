"""When sessions or people are forgotten, their lessons go or are rebuilt from what others still show or wrote."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from uuid import UUID

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, delete, select

from wellworn_app.access.caller import Space
from wellworn_app.context import Tx
from wellworn_app.lessons import service, store
from wellworn_app.lessons.evidence import consolidation
from wellworn_app.lessons.kinds.base import Statement
from wellworn_app.lessons.models import EvidenceRow, LessonRow
from wellworn_app.lessons.tables import evidence, lessons, trials
from wellworn_app.lessons.usefulness.trials import measure_lessons, recount
from wellworn_app.search.terms import terms
from wellworn_app.sessions.tables import sessions


async def forget_sessions(tx: Tx, session_ids: Sequence[UUID]) -> None:
    """Withdraw the sessions' evidence and trials. Call it before removing them, with their person's space in reach."""
    # Waits for a job that is learning from them, and keeps later ones out.
    await tx.execute(select(sessions.c.id).where(sessions.c.id.in_(session_ids)).with_for_update())
    theirs = trials.c.session_id.in_(session_ids)
    tried = [_space(tx, each) for each in await tx.scalars(select(trials.c.space_id).where(theirs).distinct())]
    await withdraw(tx, evidence.c.session_id.in_(session_ids), also_lock=tried)
    for space in tried:
        async with store.comparing(tx, space):
            await recount(tx, space, await tx.scalars(delete(trials).where(theirs).returning(trials.c.lesson_id)))
        tx.enqueue(measure_lessons, space.id)


async def withdraw(tx: Tx, which: ColumnElement[bool], also_lock: Sequence[Space] = ()) -> None:
    """Delete some of one person's evidence, in every space, and rebuild or remove the lessons that rested on it."""
    going: dict[tuple[Space, str | None], list[EvidenceRow]] = defaultdict(list)
    for row in await store.read_evidence(tx, select(evidence).where(which)):
        going[_space(tx, row.space_id), row.project].append(row)
    await store.lock_spaces(tx, [*also_lock, *(space for space, _ in going)])
    for (space, project), rows in going.items():
        keys = {row.key for row in rows}
        theirs = (lessons.c.project == project) & lessons.c.key.in_(keys)
        async with store.comparing(tx, space):
            await tx.execute(delete(evidence).where(evidence.c.id.in_([row.id for row in rows])))
            for lesson in await store.read(tx, store.ROWS.where(theirs, lessons.c.source != "person")):
                if await _is_tainted(tx, space, lesson, rows):
                    await store.remove(tx, space, lessons.c.id == lesson.id)
            await consolidation.consolidate(tx, space, project, keys)
            await store.change(tx, space, theirs, earlier=[])


async def proposed(tx: Tx, session_id: UUID) -> dict[UUID, str]:
    """The text of each lesson that an agent or a model proposed in the session, by the id of its evidence."""
    own = select(evidence).where(evidence.c.session_id == session_id, evidence.c.source != "mined")
    said = {row.id: consolidation.unseal(tx, row) for row in await store.read_evidence(tx, own)}
    return {key: f"{each.when} {each.text}" for key, each in said.items() if isinstance(each, Statement)}


async def forget_person(tx: Tx, member_id: UUID, name: str) -> None:
    """Remove a person from all lessons: delete what they wrote, undo their edits, and take their name off pauses."""
    await withdraw(tx, evidence.c.member_id == member_id)
    written, paused = lessons.c.author_id == member_id, lessons.c.reason == service.PAUSED.format(name)
    edited = lessons.c.edits.contains([{"editor_id": member_id}])
    for space_id in sorted(await tx.scalars(select(lessons.c.space_id).where(written | paused | edited).distinct())):
        space = tx.caller.space(space_id)
        async with store.comparing(tx, space):
            await store.remove(tx, space, written)
            await store.change(tx, space, paused, reason=service.PAUSED.format("A former member"))
            for lesson in await store.read(tx, store.ROWS.where(edited)):
                await _undo_edits(tx, space, lesson, member_id)


async def _undo_edits(tx: Tx, space: Space, lesson: LessonRow, editor_id: UUID) -> None:
    """Undo an editor's edits of a lesson. Later edits go too, since they began from this editor's words."""
    first = [edit.editor_id for edit in lesson.edits].index(editor_id)
    this, edit = lessons.c.id == lesson.id, lesson.edits[first]
    when, text = edit.before or ("", "")
    before = replace(lesson, when=when, text=text, delivery=edit.delivery or {}).statement
    values: dict[str, Any] = store.revised(lesson, before) | store.measured_afresh() | {"earlier": []}
    if edit.before is None:
        await store.change(tx, space, this, **values, edits=[], curated=False, confirmed=False)
        await consolidation.consolidate(tx, space, lesson.project, [lesson.key])
        await store.remove(tx, space, this & (lessons.c.text == ""))
    elif await service.has_twin(tx, lesson, key := service.written_key(lesson.origin, before)):
        await store.remove(tx, space, this)
    else:
        await store.change(tx, space, this, **values, edits=msgspec.to_builtins(lesson.edits[:first]), key=key)


async def _is_tainted(tx: Tx, space: Space, lesson: LessonRow, forgotten: Sequence[EvidenceRow]) -> bool:
    """Whether a lesson that will not be reworded holds a word that only the forgotten evidence had."""

    def words(rows: Sequence[EvidenceRow]) -> set[str]:
        return {term for row in rows for term in terms(msgspec.json.encode(consolidation.unseal(tx, row)).decode())}

    theirs = [row for row in forgotten if row.key == lesson.key]
    if not (lesson.curated or lesson.confirmed or any(row.kind is None for row in theirs)):
        return False
    only_theirs = words(theirs) - words(await consolidation.newest(tx, space, lesson.project, lesson.key))
    return not only_theirs.isdisjoint(terms(f"{lesson.when} {lesson.text} {lesson.delivery}"))


def _space(tx: Tx, space_id: UUID) -> Space:
    """Find a space by its id. One that is out of reach is a team that the person has left."""
    return next((each for each in tx.caller.spaces if each.id == space_id), Space(space_id, tx.caller.org_id, "team"))
