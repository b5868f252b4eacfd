"""Keeps a space's lessons equal to what their evidence supports. All of it runs inside `store.comparing`."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

import msgspec
from msgspec.structs import replace
from sqlalchemy import delete, insert

from wellworn_app.access import tombstones
from wellworn_app.access.caller import Space
from wellworn_app.access.tables import tombstones as tombstones_table
from wellworn_app.context import Tx
from wellworn_app.db.schema import new_id
from wellworn_app.lessons import store
from wellworn_app.lessons.kinds.base import Kind, Statement, Vote
from wellworn_app.lessons.kinds.registry import all_kinds
from wellworn_app.lessons.models import EvidenceRow, LessonRow, columns_of
from wellworn_app.lessons.tables import lessons
from wellworn_app.lessons.triggers import Trigger

HALF_LIFE = timedelta(days=45)
# Of each person, only the newest are read, so that a lesson costs no more in its thousandth session than in its 20th.
_NEWEST = f"""
SELECT e.* FROM members, (VALUES (false, 20), (true, 5)) AS most (echo, rows), LATERAL (
    SELECT {", ".join(EvidenceRow.__struct_fields__)} FROM lesson_evidence
    WHERE (space_id, key, member_id, echo) = ($1, $3, members.id, most.echo) AND project IS NOT DISTINCT FROM $2
    ORDER BY at DESC LIMIT most.rows) e
WHERE members.org_id = $4 AND (members.id = $1 OR $5) ORDER BY e.at DESC, e.id DESC"""


def seal(tx: Tx, owner: UUID, payload: object) -> bytes:
    """Encrypt a payload. `owner` is its session or, with none, its member."""
    return tx.runtime.sealer.seal(msgspec.msgpack.encode(payload), owner.bytes)


def unseal(tx: Tx, row: EvidenceRow) -> Any:
    """Decrypt a payload, as its kind's type or, with no kind, as plain values."""
    opened = tx.runtime.sealer.open(row.sealed, (row.session_id or row.member_id).bytes)
    return msgspec.msgpack.decode(opened, type=all_kinds()[row.kind].payload if row.kind else Any)


async def newest(tx: Tx, space: Space, project: str | None, key: str) -> list[EvidenceRow]:
    """One lesson's evidence, newest first, with each event once."""
    rows = await tx.raw.fetch(_NEWEST, space.id, project, key, space.org_id, space.scope != "mine")
    once = {(row.member_id, row.event or row.id): row for row in [EvidenceRow(*row) for row in rows]}
    return list(once.values())


async def consolidate(tx: Tx, space: Space, project: str | None, keys: Iterable[str]) -> None:
    here = lessons.c.space_id == space.id, lessons.c.project == project, lessons.c.key.in_(keys := sorted(set(keys)))
    known = {lesson.key: lesson for lesson in await store.read(tx, store.ROWS.where(*here))}
    for key in keys:
        lesson, pause = known.get(key), tombstones.digest(space, "pause", project, key)
        values = _supported(tx, space, await newest(tx, space, project, key), lesson)
        if lesson and values is None:
            await store.remove(tx, space, lessons.c.id == lesson.id)
            # A pause holds if the lesson is learned again.
            await tombstones.bury(tx, space, {pause: lesson.id} if lesson.state == "paused" else {})
        elif lesson and values:
            await store.change(tx, space, lessons.c.id == lesson.id, **values)
        elif values:
            if await store.is_buried(tx, space, project, [key]):
                continue
            if await tombstones.buried(tx, [pause]):
                await tx.execute(delete(tombstones_table).where(tombstones_table.c.digest == pause))
                values |= {"state": "paused", "reason": "It was paused before it was learned again."}
            values |= {"id": new_id(), "generation": await store.next_generation(tx, space), **space.columns}
            await tx.execute(insert(lessons).values(project=project, key=key, **values))
            tx.enqueue("embed_lessons", space.id)


def _supported(tx: Tx, space: Space, rows: Sequence[EvidenceRow], lesson: LessonRow | None) -> dict[str, Any] | None:
    """Compute a lesson's columns from its evidence. None if the evidence supports no lesson."""
    is_written = lesson is not None and lesson.source == "person"
    is_frozen = lesson is not None and (is_written or lesson.curated or lesson.confirmed)
    if all(row.echo for row in rows):
        return {"sessions": 0, "people": 0} if is_written else None
    kind = all_kinds()[lesson.kind if lesson else rows[0].kind or "written"]
    # Evidence in doubt has no say in a lesson that stands without it.
    sure = [row for row in rows if not row.doubt]
    agreed = _agreed(tx, space, kind, sure)
    if lesson and is_frozen:
        mended = store.revised(lesson, _mended(kind, lesson, agreed)) if agreed else {}
        counted = _counts(sure, lesson) if sure else {}
        return counted | mended | {"replaces": counted.get("replaces") or lesson.replaces}
    if not agreed and len(sure) < len(rows):
        agreed = _agreed(tx, space, kind, rows)
    else:
        rows = sure
    if not agreed:
        stands = lesson and _is_enough(space, kind, rows) and any(row.kind is None for row in rows)
        return _counts(rows, lesson) if stands else None
    first = next(row for row in rows if row.kind and not row.echo)
    doubt = next((row.doubt for row in rows if row.doubt), None)
    state = {"state": "review", "reason": doubt} if doubt else store.first_state(agreed)
    values = _counts(rows, lesson) | {
        "source": first.source,
        "origin": None if any(row.session_id for row in rows) else first.origin,
        "author_id": first.member_id if space.scope != "mine" and kind.witnesses == 1 else None,
    }
    if lesson:
        return values | store.revised(lesson, agreed) | (state if lesson.state != "paused" else {})
    # A lesson dates from the session that completed its evidence, which for imported history is long ago.
    return values | columns_of(agreed) | state | {"kind": kind.name, "created_at": first.at}


def _agreed(tx: Tx, space: Space, kind: Kind[Any], rows: Sequence[EvidenceRow]) -> Statement | None:
    voting = [row for row in rows if row.kind == kind.name]
    votes = [Vote(unseal(tx, row), row.member_id, row.source, row.echo) for row in voting]
    return kind.agree(votes, space.scope != "mine") if _is_enough(space, kind, voting) else None


def _is_enough(space: Space, kind: Kind[Any], rows: Sequence[EvidenceRow]) -> bool:
    return len({row.member_id for row in rows if not row.echo}) >= (1 if space.scope == "mine" else kind.witnesses)


def _counts(rows: Sequence[EvidenceRow], lesson: LessonRow | None) -> dict[str, Any]:
    fresh = [row for row in rows if not row.echo]
    written_at = lesson.created_at if lesson and lesson.source == "person" else None
    return {
        "sessions": sum(row.session_id is not None for row in fresh),
        "people": len({row.member_id for row in fresh}),
        "seen_at": max(rows[0].at, written_at or rows[0].at),
        # Echoes add no support, but they do show that it is still in use.
        "weight": 2 * bool(written_at) + sum(0.5 ** ((rows[0].at - row.at) / HALF_LIFE) for row in rows),
        "replaces": next((row.replaces for row in rows if row.replaces), None),
    }


def _mended(kind: Kind[Any], lesson: LessonRow, agreed: Statement) -> Statement:
    """Update the trigger of a lesson from new evidence, and keep the words that a person has accepted."""
    held = lesson.statement
    if agreed.on and agreed.on.signature:
        return replace(held, on=replace(held.on or Trigger(), signature=agreed.on.signature))
    if kind.from_people and agreed.on and not (lesson.curated or held.check):
        return replace(held, on=agreed.on, start=held.start or not held.on)
    return held
