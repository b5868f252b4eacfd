"""What people do to lessons: write, edit, pin, pause, approve, share and forget."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

import msgspec
from msgspec import UNSET
from msgspec.structs import replace
from sqlalchemy import delete, func, literal, null, select
from sqlalchemy.dialects.postgresql import insert

from wellworn.fence import strip_served
from wellworn.projects import normalise
from wellworn.redaction import redact, redact_values
from wellworn_app.access import tombstones
from wellworn_app.access.caller import Space
from wellworn_app.context import Tx, idempotent
from wellworn_app.db.schema import new_id
from wellworn_app.errors import Conflict, Forbidden, Invalid, Unprocessable
from wellworn_app.lessons import queries, store
from wellworn_app.lessons.advice import log
from wellworn_app.lessons.advice.visible import visible_in
from wellworn_app.lessons.evidence import consolidation, validation
from wellworn_app.lessons.kinds import written
from wellworn_app.lessons.kinds.base import Kind, Statement, digest
from wellworn_app.lessons.kinds.registry import all_kinds, kind_named
from wellworn_app.lessons.models import Edit, LessonRow, columns_of
from wellworn_app.lessons.schemas import Approval, LessonChange, LessonEvent, LessonRef, NewLesson, Quoted, Sharing
from wellworn_app.lessons.tables import evidence, lessons
from wellworn_app.lessons.triggers import Check, Trigger
from wellworn_app.lessons.usefulness.suggestions import keeps_being_breached
from wellworn_app.lessons.usefulness.trials import HARMFUL, STALE

PAUSED = "{} paused it."
_IDENTITY = ["space_id", "key", "project"]


@idempotent
async def add(tx: Tx, draft: NewLesson) -> LessonRef:
    project, kind, statement = draft.project and normalise(draft.project), kind_named(draft.kind), statement_of(draft)
    if kind is written.KIND and not draft.when:
        raise Invalid("A written lesson needs `when`. For a rule or a finding, give its `kind`.")
    space, payload = tx.caller.writable(draft.scope, project), payload_of(kind, _workable(statement))
    # To write a rule that was learned is to confirm it, in these words.
    known = (await visible_in(tx, project)).lesson_for(kind, payload) if kind.from_people else None
    is_here = known and known.is_own and (known.space, known.row.project) == (space, project)
    if known and is_here and not known.row.curated:
        lesson_id = known.row.id
    else:
        [lesson_id] = await add_lessons(tx, space, project, [(kind.name, statement)])
    lesson = await store.find(tx, lesson_id)
    if space.scope == "mine" or lesson.author_id == tx.caller.member_id:
        values = _edited(tx, lesson, replace(statement, everywhere=project is None))
        await store.change(tx, space, lessons.c.id == lesson_id, **values | _by_hand(tx))
    return ref(tx, await store.find(tx, lesson_id))


async def add_lessons(
    tx: Tx, space: Space, project: str | None, drafts: Sequence[tuple[str, Statement]], origin: str | None = None
) -> list[UUID]:
    """Store written lessons, each a kind and its words. Writing the same words again gives the same lesson."""
    if not drafts:
        return []
    shared: dict[str, Any] = {**space.columns, "project": project, "source": "person", "origin": origin}
    shared |= {"author_id": tx.caller.member_id, "generation": await store.next_generation(tx, space)}
    # A pack's checks are a stranger's, so they only remind until someone confirms them.
    shared["confirmed"] = not origin and not tx.caller.is_service
    rows = [
        {"id": new_id(), "kind": kind, "key": written_key(origin, each), **shared, **store.first_state(each)}
        | columns_of(replace(each, everywhere=project is None))
        for kind, each in drafts
    ]
    await tx.execute(insert(lessons).on_conflict_do_nothing(), rows)
    stored = select(lessons.c.key, lessons.c.id).filter_by(space_id=space.id, project=project)
    ids = {row.key: row.id for row in await tx.all(stored.where(lessons.c.key.in_([row["key"] for row in rows])))}
    added = [ids[row["key"]] for row in rows]
    tx.audit(LessonEvent.ADDED, added[0], lessons=len(added), origin=origin)
    tx.enqueue("embed_lessons", space.id)
    return added


@idempotent
async def change(tx: Tx, lesson_id: UUID, asked: LessonChange) -> LessonRef:
    lesson = await _for_change(tx, lesson_id, asked.revision)
    given = {name: getattr(asked, name) for name in ("on", "check") if getattr(asked, name) is not UNSET}
    statement = clean(
        replace(lesson.statement, when=asked.when or lesson.when, text=asked.text or lesson.text, **given)
    )
    values = _edited(tx, lesson, _workable(statement) if given else statement)
    if "text" in values and lesson.source == "person":
        if await has_twin(tx, lesson, key := written_key(lesson.origin, statement)):
            raise Conflict("Another lesson already says exactly this. Forget one of the two.")
        values["key"] = key
    if asked.pinned is not None:
        values["pinned"] = asked.pinned
    if asked.paused:
        values |= {"state": "paused", "reason": PAUSED.format(tx.caller.name)}
    elif asked.paused is False and lesson.state == "paused":
        # To resume what the measurements paused is to overrule them.
        values |= store.first_state(statement) | (store.measured_afresh() if lesson.reason in (STALE, HARMFUL) else {})
    await store.change(tx, tx.caller.space(lesson.space_id), lessons.c.id == lesson_id, **values)
    tx.audit(LessonEvent.CHANGED, lesson_id, edited="text" in values, pinned=asked.pinned, paused=asked.paused)
    return ref(tx, await store.find(tx, lesson_id))


@idempotent
async def approve(tx: Tx, lesson_id: UUID, approval: Approval) -> LessonRef:
    """Confirm a lesson: it leaves the inbox, its words stay, and its check may stop a call."""
    lesson = await _for_change(tx, lesson_id, approval.revision)
    if tx.caller.is_service:
        raise Forbidden("Only a person may approve a lesson, not a service key.")
    if lesson.state == "paused":
        raise Conflict("This lesson is paused, not waiting for review. Resume it first.")
    if lesson.state == "review" and not tx.caller.governs(lesson.space_id):
        raise Forbidden("A shared lesson with a dangerous command needs the approval of an admin of its team or org.")
    values = {"state": "active", "reason": None, "confirmed": True} | _breaches_answered(lesson)
    await store.change(tx, tx.caller.space(lesson.space_id), lessons.c.id == lesson_id, **values)
    tx.audit(LessonEvent.APPROVED, lesson_id, revision=lesson.revision)
    return ref(tx, await store.find(tx, lesson_id))


@idempotent
async def share(tx: Tx, lesson_id: UUID, sharing: Sharing) -> LessonRef:
    """Share a lesson, or take it back.

    A written lesson moves. A learned one is copied with its evidence, so that forgetting still reaches it.
    """
    lesson = await store.find(tx, lesson_id)
    source, target = tx.caller.space(lesson.space_id), tx.caller.writable(sharing.scope, lesson.project)
    if source == target:
        return ref(tx, lesson)
    is_taken_back = target.scope == "mine"
    if source.scope != "mine" and (
        lesson.author_id != tx.caller.member_id if is_taken_back else lesson.source != "person"
    ):
        raise Forbidden("This lesson is not yours alone. Share your own copy, or write it anew.")
    await store.lock_spaces(tx, [source, target])
    lesson = await _for_change(tx, lesson_id, sharing.revision)
    kept = "project key kind source origin sessions people weight seen_at created_at"
    copy = {name: getattr(lesson, name) for name in kept.split()} | {"edits": msgspec.to_builtins(lesson.edits)}
    copy |= {**target.columns, **columns_of(lesson.statement), "generation": await store.next_generation(tx, target)}
    keeps_state = lesson.state == "paused" or (lesson.state == "active" and tx.caller.governs(target.id))
    copy |= {"state": lesson.state, "reason": lesson.reason} if keeps_state else store.first_state(lesson.statement)
    copy |= _by_hand(tx) | {"author_id": lesson.author_id or tx.caller.member_id}
    there = insert(lessons).values(copy).on_conflict_do_update(index_elements=_IDENTITY, set_={"key": lesson.key})
    shared_id = await tx.scalar(there.returning(lessons.c.id))
    moved = {"id": func.gen_random_uuid(), "space_id": literal(target.id), "replaces": null(), "doubt": null()}
    rows = select(*(moved.get(column.name, column) for column in evidence.c))
    rows = rows.where(store.with_key(evidence, source.id, lesson.project, lesson.key))
    await tx.execute(insert(evidence).from_select(list(evidence.c), rows).on_conflict_do_nothing())
    if is_taken_back or lesson.source == "person":
        await log.follow_move(tx, lesson, await store.find(tx, shared_id))
        await _remove(tx, source, lesson, for_good=lesson.source != "person")
    else:
        await store.change(tx, source, lessons.c.id == lesson_id, confirmed=not tx.caller.is_service)
    tx.audit(LessonEvent.SHARED, shared_id, scope=target.scope)
    tx.enqueue("embed_lessons", target.id)
    return ref(tx, await store.find(tx, shared_id))


@idempotent
async def forget(tx: Tx, lesson_id: UUID) -> None:
    """Delete a lesson, with tombstones so that it is not mined again. A person may still write it anew."""
    lesson = await store.find(tx, lesson_id)
    # Whoever forgets a lesson wants neither their own copy served in its place, nor one that went out in their name.
    alike = (lessons.c.key == lesson.key) & (lessons.c.project == lesson.project)
    sent = await tx.scalars(
        select(lessons.c.space_id).where(alike, lessons.c.author_id == tx.caller.member_id, ~lessons.c.curated)
    )
    spaces = {tx.caller.mine, *map(tx.caller.space, [lesson.space_id, *sent])}
    await store.lock_spaces(tx, spaces)
    await _for_change(tx, lesson_id)
    for space in spaces:
        await _remove(tx, space, lesson, for_good=True)
    tx.audit(LessonEvent.FORGOTTEN, lesson_id)


def ref(tx: Tx, lesson: LessonRow) -> LessonRef:
    return LessonRef(lesson.id, tx.caller.space(lesson.space_id).scope, lesson.state)


def statement_of(draft: NewLesson | Quoted) -> Statement:
    paths = tuple(path.removeprefix("./") for path in draft.paths)
    if isinstance(draft, NewLesson):
        return clean(Statement(draft.text, draft.when or "", draft.on, draft.check, paths=paths))
    if not strip_served(draft.quote).strip():
        raise Unprocessable("The lesson was not kept: its quote is empty, or only repeats served memory.")
    return clean(Statement(draft.text, "", draft.on, draft.check, quote=draft.quote, paths=paths))


def clean(statement: Statement) -> Statement:
    """Remove secrets and served memory from a statement, and drop an empty trigger or check."""
    words = {name: redact(strip_served(getattr(statement, name))).strip() for name in ("when", "text", "quote")}
    for name in ("when", "text"):
        if getattr(statement, name) and not words[name]:
            raise Invalid(f"`{name}` is empty, or only repeats served memory. Say it in your own words.")
    on, check = (redact_values(msgspec.to_builtins(each)) or None for each in (statement.on, statement.check))
    typed = {"on": msgspec.convert(on, Trigger | None), "check": msgspec.convert(check, Check | None)}
    return replace(statement, **words, **typed, paths=tuple(map(redact, statement.paths)))


def payload_of(kind: Kind[Any], statement: Statement) -> Any:
    if (payload := kind.stated(statement)) is None:
        stated = [name for name, each in all_kinds().items() if each.stated(statement)]
        raise Invalid(f"A {kind.name} is only mined from traces. Give one of the kinds {', '.join(stated)}.")
    return payload


def written_key(origin: str | None, statement: Statement) -> str:
    return digest("person", origin or "", statement.when, statement.text)


async def has_twin(tx: Tx, lesson: LessonRow, key: str) -> bool:
    twin = store.with_key(lessons, lesson.space_id, lesson.project, key) & (lessons.c.id != lesson.id)
    return bool(await tx.scalar(select(lessons.c.id).where(twin)))


def _workable(statement: Statement) -> Statement:
    if why := validation.too_broad(statement):
        raise Unprocessable(f"The lesson was not saved: {why}.")
    return statement


def _edited(tx: Tx, lesson: LessonRow, statement: Statement) -> dict[str, Any]:
    """The columns that a person's edit changes."""
    if not (values := store.revised(lesson, statement)):
        return {}
    # An admin approved a dangerous command for the occasions that it had then.
    if lesson.state == "active" and not tx.caller.governs(lesson.space_id):
        values |= store.first_state(statement)
    edits, editor_id = list(lesson.edits), tx.caller.member_id
    if editor_id and editor_id not in (lesson.author_id, *(edit.editor_id for edit in edits)):
        before = ((lesson.when, lesson.text), lesson.delivery) if lesson.source == "person" else (None, None)
        edits.append(Edit(editor_id, *before))
    values |= _by_hand(tx) | {"edits": msgspec.to_builtins(edits)}
    return values | (store.measured_afresh() if statement.text != lesson.text else _breaches_answered(lesson))


def _by_hand(tx: Tx) -> dict[str, Any]:
    """The miners leave its words alone from now on. Only a person's say confirms it."""
    return {"curated": True, "confirmed": not tx.caller.is_service}


def _breaches_answered(lesson: LessonRow) -> dict[str, Any]:
    """Reset the counts of a rule that kept being breached, so that only new breaches bring it back to its person."""
    return store.measured_afresh() if keeps_being_breached(lesson) else {}


async def _for_change(tx: Tx, lesson_id: UUID, revision: int | None = None) -> LessonRow:
    await store.lock_spaces(tx, [tx.caller.space((await store.find(tx, lesson_id)).space_id)])
    lesson = await store.find(tx, lesson_id)
    if not queries.may_change(tx.caller, lesson, await queries.own_evidence(tx, lesson)):
        raise Forbidden("Only its author, those whose sessions taught it, or an admin may change a shared lesson.")
    if revision not in (None, lesson.revision):
        raise Conflict("The lesson has changed since you read it. Read it again.")
    return lesson


async def _remove(tx: Tx, space: Space, lesson: LessonRow, *, for_good: bool) -> None:
    """Delete a lesson and its evidence. `for_good` adds a tombstone for every key that could bring it back."""
    kind = all_kinds()[lesson.kind]
    async with store.comparing(tx, space):
        rows = await consolidation.newest(tx, space, lesson.project, lesson.key)
        payloads = [consolidation.unseal(tx, row) for row in rows if row.kind == kind.name]
        payloads.append(kind.stated(lesson.statement))
        keys = {lesson.key, written.KIND.key(lesson.statement), *map(kind.key, filter(None, payloads))}
        await tx.execute(delete(evidence).where(store.with_key(evidence, space.id, lesson.project, lesson.key)))
        await store.remove(tx, space, store.with_key(lessons, space.id, lesson.project, lesson.key))
        if for_good:
            await tombstones.bury(tx, space, {store.tombstone(space, lesson.project, key): lesson.id for key in keys})
