"""What each session was offered and given. The log is its person's."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import get_args
from uuid import UUID

import msgspec
from sqlalchemy import select

from wellworn.advice.selection import is_held_out
from wellworn.redaction import redact
from wellworn_app.accounts import settings
from wellworn_app.context import Context, Tx
from wellworn_app.db.rows import to_struct
from wellworn_app.lessons import store
from wellworn_app.lessons.advice.cards import situation
from wellworn_app.lessons.models import LessonRow, LogRow
from wellworn_app.lessons.schemas import Delivery, Given, LessonEvent, Moment, Status
from wellworn_app.lessons.tables import advice_log, lessons, trials
from wellworn_app.sessions import service as sessions
from wellworn_app.sessions.models import SessionRow

# A status only rises, and a report of delivery keeps the reasons that the offer had.
_RECORD = """
INSERT INTO advice_log (org_id, space_id, session_id, lesson_id, revision, moment, status, score, why, held_out, at)
SELECT $1, $2, $3, id, coalesce(new.revision, lessons.revision), moment, status, score, why, $5, $6
FROM jsonb_populate_recordset(NULL::advice_log, $4::text::jsonb) new JOIN lessons ON id = lesson_id
ON CONFLICT (session_id, lesson_id, moment) DO UPDATE SET status = excluded.status
WHERE array_position($7::text[], excluded.status) > array_position($7, advice_log.status)"""
_FOLLOW_MOVE = """
UPDATE advice_log old SET lesson_id = $4, revision = $5 WHERE space_id = $1 AND lesson_id = $2 AND revision = $3
AND NOT EXISTS (SELECT FROM advice_log WHERE session_id = old.session_id AND lesson_id = $4)"""


class Entry(msgspec.Struct):
    lesson_id: UUID
    revision: int | None
    moment: Moment
    status: Status
    score: float
    why: str


async def record(tx: Tx, session: SessionRow, new: Sequence[Entry], holdout: float, at: datetime | None = None) -> None:
    once = {(e.lesson_id, e.moment): e for e in sorted(new, key=lambda entry: get_args(Status).index(entry.status))}
    encoded = msgspec.json.encode(list(once.values())).decode()
    held_out = is_held_out(session.external_id, holdout) if holdout else None
    place = session.org_id, session.space_id, session.id
    await tx.raw.execute(_RECORD, *place, encoded, held_out, at or datetime.now(UTC), get_args(Status))


async def confirm(tx: Tx, session: SessionRow, delivery: Delivery) -> None:
    """Log what a client reports that it delivered, including the lessons that it matched by itself."""
    reported = [Entry(e.id, e.revision, e.moment, e.status, 1.0, redact(e.why)) for e in delivery.lessons]
    holdout = (await settings.in_force(tx, session.scope_space(tx.caller).id)).holdout
    await record(tx, session, reported, holdout, delivery.at)


async def follow_move(tx: Tx, old: LessonRow, new: LessonRow) -> None:
    """Point the caller's log at a lesson that has moved. Its earlier wordings do not move, since they were private."""
    if (old.when, old.text) == (new.when, new.text):
        await tx.raw.execute(_FOLLOW_MOVE, tx.caller.mine.id, old.id, old.revision, new.id, new.revision)


async def entries(tx: Tx, session_id: UUID) -> list[LogRow]:
    """A session's log of advice, oldest first."""
    query = select(advice_log).where(advice_log.c.session_id == session_id)
    return [to_struct(row, LogRow) for row in await tx.all(query.order_by(advice_log.c.at, -advice_log.c.score))]


async def of_session(ctx: Context, session_id: UUID) -> list[Given]:
    ctx.audit_later(LessonEvent.READ, session_id)
    async with ctx.transaction() as tx:
        await sessions.find(tx, session_id)
        log = await entries(tx, session_id)
        rows = await store.read(tx, store.ROWS.where(lessons.c.id.in_({entry.lesson_id for entry in log})))
        tried = await tx.all(select(trials.c.lesson_id, trials.c.worked).where(trials.c.session_id == session_id))
    by_id, worked = {row.id: row for row in rows}, {row.lesson_id: row.worked for row in tried}
    given = []
    for entry in log:
        when, text = _words(by_id.get(entry.lesson_id), entry.revision)
        given.append(to_struct(entry, Given, when=when, text=text, worked=worked.get(entry.lesson_id)))
    return given


def _words(lesson: LessonRow | None, revision: int) -> tuple[str, str | None]:
    if lesson and lesson.revision == revision:
        return situation(lesson.statement), lesson.text
    return next(
        ((each.when, each.text) for each in (lesson.earlier if lesson else ()) if each.revision == revision), ("", None)
    )
