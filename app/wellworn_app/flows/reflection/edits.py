"""A model's edits of lessons, as proposals that are checked like anyone's."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from wellworn_app.context import Tx
from wellworn_app.errors import Problem
from wellworn_app.flows.reflection.prompts import Edit
from wellworn_app.lessons import service, store
from wellworn_app.lessons.evidence import validation
from wellworn_app.lessons.evidence.proposals import Proposed
from wellworn_app.lessons.kinds.registry import kind_named
from wellworn_app.lessons.models import LessonRow
from wellworn_app.lessons.schemas import LessonEvent, Quoted
from wellworn_app.lessons.tables import lessons
from wellworn_app.lessons.triggers import Check, Trigger
from wellworn_app.sessions.models import SessionRow

_RETIRED = "A model found that a later session overturned it."
_TRIGGERS = {"command": "command", "path": "path", "error": "error", "topic": "prompt"}


def proposal(edit: Edit, old: LessonRow | None) -> Proposed | str:
    """Turn a model's edit into a proposed lesson, or return why it cannot be one."""
    if edit.action != "add" and not old:
        return "it names no lesson that was shown"
    confirmed = old if edit.action == "confirm" else None
    # A finding that was only seen again keeps its words: the model was shown no more than their beginning.
    kept = confirmed if confirmed and not (edit.text and kind_named(confirmed.kind).from_people) else None
    words = {"kind": (confirmed or edit).kind, "text": kept.text[:600] if kept else edit.text, "quote": edit.quote}
    fields = words | {"on": trigger_in(edit.on), "check": check_in(edit.check), "paths": edit.paths[:10]}
    try:
        quoted = msgspec.convert(fields, Quoted)
        statement = service.statement_of(quoted)
    except (msgspec.ValidationError, Problem):
        return "its text or its quote is empty or too long"
    if kept:
        statement = replace(kept.statement, quote=statement.quote)
    elif statement.check and validation.too_broad(statement):
        statement = replace(statement, check=None)
    if kind_named(quoted.kind).from_people and not kept:
        # People ask for a habit before the agent gets to its step, so these come at the start too.
        on = statement.on or Trigger()
        statement = replace(statement, start=bool(on.command or on.finish), everywhere=edit.everywhere, paths=())
    replaces = old.id if old and edit.action == "replace" else None
    return Proposed(quoted.kind, statement, replaces, confirmed.id if confirmed else None)


def may_retire(lesson: LessonRow, session: SessionRow) -> bool:
    """Whether a model may retire a lesson: only a model's or an agent's finding from before the session.

    What a person gave or kept is theirs to drop.
    """
    is_persons = kind_named(lesson.kind).from_people or lesson.confirmed or lesson.curated or lesson.pinned
    return not is_persons and lesson.seen_at <= (session.last_step_at or session.active_at)


async def retire(tx: Tx, retired: Sequence[LessonRow]) -> None:
    """Pause the caller's own copies of these lessons, and those that went to a team in their name.

    They can resume either.
    """
    theirs = (lessons.c.space_id == tx.caller.mine.id) | (lessons.c.author_id == tx.caller.member_id)
    for lesson in retired:
        copies = theirs & (lessons.c.key == lesson.key) & (lessons.c.project == lesson.project) & ~lessons.c.confirmed
        for copy in await store.read(tx, store.ROWS.where(copies)):
            space = tx.caller.space(copy.space_id)
            await store.change(tx, space, lessons.c.id == copy.id, state="paused", reason=_RETIRED)
            tx.audit(LessonEvent.PAUSED, copy.id)


def trigger_in(words: str) -> dict[str, object] | None:
    name, text = _parts(words)
    return {"finish": True} if name == "finish" else {_TRIGGERS[name]: text} if name in _TRIGGERS and text else None


def check_in(words: str) -> dict[str, str] | None:
    name, text = _parts(words)
    return {name: text} if name in Check.__struct_fields__ and text else None


def _parts(words: str) -> tuple[str, str]:
    name, _, text = words.strip().partition(" ")
    return name.lower().rstrip(":"), text.strip(" `")
