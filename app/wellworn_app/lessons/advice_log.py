"""What each session was eligible for, offered and given. The log is its person's."""

from collections.abc import Sequence
from datetime import UTC, datetime
from uuid import UUID

import msgspec
from sqlalchemy import select

from wellworn_app.context import Context, Tx
from wellworn_app.db.rows import Row, to_struct
from wellworn_app.lessons.choosing import Weighed
from wellworn_app.lessons.mining.names import name_hash
from wellworn_app.lessons.relevance import AT_HAND
from wellworn_app.lessons.schemas import AdviceQuery, Delivery, Given, LessonEvent, Moment
from wellworn_app.lessons.tables import advice_log, lessons, trials
from wellworn_app.sessions import lifecycle

# A status only rises: withheld, offered, delivered. A report of delivery keeps the reasons that the offer had.
_RECORD = """
INSERT INTO advice_log (org_id, space_id, session_id, lesson_id, moment, status, score, why, held_out, names, at)
SELECT $1, $2, $3, lesson_id, moment, status, score, why, held_out, names, $5
FROM jsonb_populate_recordset(NULL::advice_log, $4::text::jsonb) WHERE lesson_id IN (SELECT id FROM lessons)
ON CONFLICT (session_id, lesson_id, moment) DO UPDATE
SET status = CASE WHEN advice_log.status = 'delivered' THEN 'delivered' ELSE excluded.status END,
    names = ARRAY(SELECT DISTINCT unnest(advice_log.names || excluded.names))
WHERE excluded.status <> 'withheld'"""


class _Entry(msgspec.Struct):
    lesson_id: UUID
    moment: Moment
    status: str
    score: float
    why: str
    held_out: bool | None = None
    names: Sequence[int] = ()


async def record(tx: Tx, query: AdviceQuery, moment: Moment, weighed: Sequence[Weighed], held_out: bool | None) -> None:
    given = "offered" if query.confirm else "delivered"
    entries = [
        _Entry(
            each.applying.lesson.id,
            moment,
            "withheld" if each.passed_over else given,
            round(each.score, 3),
            ", but ".join(filter(None, [each.applying.why, each.passed_over])),
            held_out,
            [name_hash(name) for name in each.applying.names if not each.passed_over],
        )
        for each in weighed
    ]
    await _write(tx, query.session_id, entries, None)


async def confirm(tx: Tx, session_id: UUID, delivery: Delivery) -> None:
    """A lesson that was never offered here is a fix that the client matched by itself."""
    reported = {(each.id, each.moment) for each in delivery.lessons}
    await _write(tx, session_id, [_Entry(*each, "delivered", 1.0, AT_HAND) for each in reported], delivery.at)


async def delivered_ids(tx: Tx, session_id: UUID) -> set[UUID]:
    query = "SELECT lesson_id FROM advice_log WHERE session_id = $1 AND status = 'delivered'"
    return {row[0] for row in await tx.raw.fetch(query, session_id)}


async def entries(tx: Tx, session_id: UUID) -> Sequence[Row]:
    """Oldest first, each with its lesson's words as they are now."""
    trial = (trials.c.session_id == advice_log.c.session_id) & (trials.c.lesson_id == advice_log.c.lesson_id)
    query = select(
        advice_log, lessons.c.when, lessons.c.text, lessons.c.key, lessons.c.kind, lessons.c.trigger, trials.c.worked
    )
    query = query.join_from(advice_log, lessons, lessons.c.id == advice_log.c.lesson_id).outerjoin(trials, trial)
    return await tx.all(
        query.where(advice_log.c.session_id == session_id).order_by(advice_log.c.at, -advice_log.c.score)
    )


async def of_session(ctx: Context, session_id: UUID) -> list[Given]:
    ctx.audit_later(LessonEvent.READ, session_id)
    async with ctx.transaction() as tx:
        await lifecycle.find(tx, session_id)
        return [to_struct(row, Given) for row in await entries(tx, session_id)]


async def _write(tx: Tx, session_id: UUID | None, rows: Sequence[_Entry], at: datetime | None) -> None:
    mine = tx.caller.mine
    encoded = msgspec.json.encode(rows).decode()
    await tx.raw.execute(_RECORD, mine.org_id, mine.id, session_id, encoded, at or datetime.now(UTC))
