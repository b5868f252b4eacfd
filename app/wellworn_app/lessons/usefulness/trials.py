"""How each lesson fared in each session, and its tallies and effect from that. What harms or is stale is paused."""

import asyncio
import operator
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby
from uuid import UUID

import msgspec
from msgspec.structs import astuple
from sqlalchemy import bindparam, func, select, update
from sqlalchemy.dialects.postgresql import insert

from wellworn_app.access.caller import Space
from wellworn_app.context import Context, Tx
from wellworn_app.db.rows import Row, to_struct
from wellworn_app.jobs.job import job
from wellworn_app.lessons import store
from wellworn_app.lessons.advice.cards import CachedLesson
from wellworn_app.lessons.advice.visible import Visible
from wellworn_app.lessons.kinds.registry import all_kinds
from wellworn_app.lessons.models import LessonRow, LogRow, TrialRow
from wellworn_app.lessons.schemas import LessonEvent
from wellworn_app.lessons.tables import lessons, results, trials
from wellworn_app.lessons.usefulness.effects import Rated, estimate
from wellworn_app.lessons.usefulness.staleness import is_stale
from wellworn_app.sessions.models import SessionRow
from wellworn_app.sessions.schemas import SourcedReward

STALE = "Its command has been failing."
HARMFUL = "Sessions that were given it went worse."
_MOST_TRIALS = 20_000
# Rewards that nobody gave come with every session, so they share one regression.
_UNHURRIED = timedelta(minutes=15)

_RECORD = """
WITH tallied AS (
    UPDATE lessons SET generation = $13, chances = chances + $14, delivered = delivered + $15,
        followed = followed + $16, failed = failed + $17
    WHERE id = $3 AND measured_since <= $12)
INSERT INTO lesson_trials (
    org_id, space_id, lesson_id, session_id, member_id, served, delivered, worked, reward, weight, baseline, at)
SELECT $1, $2, id, $4, $5, $6, $7, $8, $9, $10, $11, $12 FROM lessons WHERE id = $3
ON CONFLICT (session_id, lesson_id) DO UPDATE SET (served, delivered, worked, reward, weight) = ($6, $7, $8, $9, $10)"""
_RECOUNT = """
UPDATE lessons SET generation = $2, (chances, delivered, followed, failed) = (
    SELECT count(served), count(*) FILTER (WHERE delivered), count(worked) FILTER (WHERE delivered),
        count(*) FILTER (WHERE NOT worked)
    FROM lesson_trials WHERE lesson_id = lessons.id AND at >= measured_since)
WHERE id = ANY($1)"""


@dataclass(frozen=True)
class Change:
    lesson: CachedLesson
    before: TrialRow
    after: TrialRow


async def changes(
    tx: Tx,
    session: SessionRow,
    visible: Visible,
    log: Sequence[LogRow],
    tried: Mapping[UUID, bool],
    reward: SourcedReward | None,
) -> list[Change]:
    """Work out how the session's trials have changed.

    A private session tells other people nothing, not even numbers.
    """
    rows = await tx.all(select(trials).where(trials.c.session_id == session.id))
    stored, scope = {row.lesson_id: to_struct(row, TrialRow) for row in rows}, session.scope_space(tx.caller)
    found = []
    for lesson in filter(None, map(visible.lessons.get, sorted({*stored, *tried, *(each.lesson_id for each in log)}))):
        if lesson.space not in (tx.caller.mine, scope) and (scope.scope == "mine" or lesson.space.scope != "org"):
            continue
        before, own = stored.get(lesson.row.id, TrialRow()), [each for each in log if each.lesson_id == lesson.row.id]
        worked = tried.get(lesson.row.id, before.worked)
        # One breach is enough for a rule, where a command may work at the second try.
        if lesson.kind.from_people and (
            before.worked is False or any(e.status in ("reminded", "stopped") for e in own)
        ):
            worked = False
        served, delivered = own[0].reached_agent if own else None, any(each.reached_agent for each in own)
        after = TrialRow(served, delivered, worked, *((reward.value, reward.weight) if reward else ()))
        if after != before:
            found.append(Change(lesson, before, after))
    return found


async def record(tx: Tx, session: SessionRow, new: Sequence[Change]) -> None:
    """Store changed trials. Tallies move by the difference, so a trial costs the same however many came before."""
    baseline = zlib.crc32(str(session.project).encode())
    for space in {each.lesson.space for each in new}:
        generation, here = await store.next_generation(tx, space), [each for each in new if each.lesson.space == space]
        rows = []
        for each in here:
            ids = space.org_id, space.id, each.lesson.row.id, session.id, session.space_id
            moves = map(operator.sub, _tallies(each.after), _tallies(each.before))
            rows.append((*ids, *astuple(each.after), baseline, session.started_at, generation, *moves))
        await tx.raw.executemany(_RECORD, rows)
        tried = (each for each in here if each.after.worked != each.before.worked)
        doubtful = [e.lesson.row.id for e in tried if e.after.worked is False or e.lesson.row.reason == STALE]
        await _pause_stale(tx, space, doubtful)
        weights = {each.after.weight for each in here if each.after.reward is not None}
        if 1 in weights:
            tx.enqueue(measure_lessons, space.id)
        elif weights:
            tx.enqueue(measure_lessons_later, space.id, delay=_UNHURRIED)


async def recount(tx: Tx, space: Space, lesson_ids: Sequence[UUID]) -> None:
    """Recompute the lessons' tallies, after trials were removed or imported."""
    await tx.raw.execute(_RECOUNT, lesson_ids, await store.next_generation(tx, space))
    await _pause_stale(tx, space, lesson_ids)


async def record_result(
    tx: Tx,
    session: SessionRow,
    log: Sequence[LogRow],
    reward: SourcedReward | None,
    errors: int,
    recurred: int,
    repeated: int,
) -> None:
    """Store the session's numbers in the space of its scope. Its counts only ever add what new turns showed."""
    added = {"errors": errors, "recurred": recurred, "repeated": repeated}
    values = {
        "advice": len({entry.lesson_id for entry in log if entry.reached_agent}),
        # Only the start is the same for both arms: what applies later depends on the advice given so far.
        "held_out": next((entry.held_out for entry in log if entry.moment == "start"), None),
        "reward": reward and reward.value,
        "judged": reward is not None and reward.source != "person",
        **{status: len({e.lesson_id for e in log if e.status == status}) for status in ("reminded", "stopped")},
    }
    raised = {name: results.c[name] + count for name, count in added.items()}
    await _put_result(tx, session, values | added, values | raised)


async def record_context(tx: Tx, session: SessionRow, total: int) -> None:
    """Store how many bytes of context a session has had in all. A report that comes twice or late changes nothing."""
    first = {"advice": 0, "errors": 0, "recurred": 0, "judged": False, "context_bytes": total}
    await _put_result(tx, session, first, {"context_bytes": func.greatest(results.c.context_bytes, total)})


async def _put_result(tx: Tx, session: SessionRow, first: Mapping[str, object], later: Mapping[str, object]) -> None:
    if not (await tx.execute(update(results).filter_by(session_id=session.id).values(**later))).rowcount:
        # A result in a team that its person has left is out of their reach, and stands as it was.
        about = {"session_id": session.id, "project": session.project, "at": session.started_at}
        new = insert(results).values(**session.scope_space(tx.caller).columns, **about, **first)
        await tx.execute(new.on_conflict_do_nothing())


@job(periodic=True)
async def measure_lessons_later(ctx: Context, space_id: UUID) -> None:
    """Measure lessons once for many sessions that no person rated. It waits for the clock, so it is no backlog."""
    await measure_lessons.run(ctx, space_id)


@job()
async def measure_lessons(ctx: Context, space_id: UUID) -> None:
    space = ctx.caller.space(space_id)
    rated = trials.c.space_id == space_id, trials.c.reward.is_not(None), trials.c.served.is_not(None)
    query = select(trials).join(lessons, lessons.c.id == trials.c.lesson_id)
    query = query.where(*rated, trials.c.at >= lessons.c.measured_since)
    async with ctx.transaction() as tx:
        rows = await tx.all(query.order_by(trials.c.at.desc(), trials.c.session_id.desc()).limit(_MOST_TRIALS))
        shared = await _is_shared(tx, space)
    effects = await asyncio.to_thread(lambda: estimate(_sessions(rows[::-1]), shared=shared))
    async with ctx.finishing() as tx:
        await store.change(tx, space, lessons.c.effect.is_not(None), effect=None)
        if effects:
            each = update(lessons).where(lessons.c.id == bindparam("lesson"))
            measured = [{"lesson": key, "effect": msgspec.to_builtins(effect)} for key, effect in effects.items()]
            await tx.execute(each.values(generation=await store.next_generation(tx, space)), measured)
        harmful = [key for key, effect in effects.items() if effect.verdict == "harms"]
        for lesson in await store.read(tx, store.ROWS.where(lessons.c.id.in_(harmful))):
            await _pause(tx, space, lesson, HARMFUL)


def _tallies(trial: TrialRow) -> tuple[bool, ...]:
    return (
        trial.served is not None,
        trial.delivered,
        trial.delivered and trial.worked is not None,
        trial.worked is False,
    )


async def _pause_stale(tx: Tx, space: Space, lesson_ids: Sequence[UUID]) -> None:
    """Pause the lessons that have gone stale, and resume those that work again."""
    for lesson in await store.read(tx, store.ROWS.where(lessons.c.id.in_(lesson_ids))) if lesson_ids else ():
        its = trials.c.lesson_id == lesson.id, trials.c.at >= lesson.measured_since, trials.c.worked.is_not(None)
        tries = await tx.all(
            select(trials.c.member_id, ~trials.c.worked).where(*its).order_by(trials.c.at.desc()).limit(200)
        )
        if is_stale([(row[0], row[1]) for row in reversed(tries)], shared=await _is_shared(tx, space)):
            await _pause(tx, space, lesson, STALE)
        elif lesson.reason == STALE:
            await store.change(tx, space, lessons.c.id == lesson.id, **store.first_state(lesson.statement))


def _sessions(rows: Sequence[Row]) -> list[Rated[UUID]]:
    sessions = []
    for _, group in groupby(rows, key=lambda row: row.session_id):
        own = list(group)
        served = {row.lesson_id for row in own if row.served}
        failed = {row.lesson_id for row in own if row.worked is False}
        eligible, first = {row.lesson_id for row in own}, own[0]
        rated = Rated(first.member_id, first.baseline, first.reward, served, eligible, first.weight)
        sessions.append(rated.without_recoveries(failed))
    return sessions


async def _is_shared(tx: Tx, space: Space) -> bool:
    """Whether more than one person's sessions use this space's lessons."""
    people = "(SELECT member_id FROM lesson_trials WHERE space_id = $1 ORDER BY member_id {} LIMIT 1)"
    return bool(await tx.raw.fetchval(f"SELECT {people.format('ASC')} <> {people.format('DESC')}", space.id))


async def _pause(tx: Tx, space: Space, lesson: LessonRow, reason: str) -> None:
    if lesson.state == "active" and not lesson.pinned and not all_kinds()[lesson.kind].from_people:
        await store.change(tx, space, lessons.c.id == lesson.id, state="paused", reason=reason)
        tx.audit(LessonEvent.PAUSED, lesson.id, reason=reason)
