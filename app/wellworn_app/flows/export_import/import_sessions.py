"""Importing a session, with what was learned from it."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from math import ceil
from typing import Any
from uuid import UUID

import msgspec
from sqlalchemy import Table, select, update
from sqlalchemy.dialects.postgresql import insert

from wellworn_app.access import tombstones
from wellworn_app.context import Context, Tx
from wellworn_app.db.rows import to_struct
from wellworn_app.episodes.tables import episodes
from wellworn_app.errors import Forbidden
from wellworn_app.flows.export_import import import_lessons, records
from wellworn_app.flows.export_import.placement import Placement, buried, columns, in_use
from wellworn_app.flows.learn import learn_from_session
from wellworn_app.lessons import tables as learning
from wellworn_app.lessons.usefulness.trials import measure_lessons, recount
from wellworn_app.notes import tables as noting
from wellworn_app.sessions import digest, rewards, service, traces, transcripts, working
from wellworn_app.sessions.encryption import seal
from wellworn_app.sessions.models import SessionRow
from wellworn_app.sessions.tables import sessions, steps, transcript_parts, working_items


async def add_sessions(tx: Tx, placement: Placement, given: Sequence[records.Session]) -> int:
    added = 0
    for record in given:
        if (session := await _add_session(tx, placement, record)) is not None:
            added += 1
            await _add_learning(tx, placement, session, record)
            await _add_notes(tx, placement, session, record)
            for item in record.working:
                await _add_item(tx, placement, session, item)
    wanted = {placement.id(trial.lesson_id) for record in given for trial in record.trials}
    tried = await tx.all(select(*learning.lessons.c["id", "space_id"]).where(learning.lessons.c.id.in_(wanted)))
    for space_id in {row.space_id for row in tried}:
        await recount(tx, tx.caller.space(space_id), [row.id for row in tried if row.space_id == space_id])
    return added


async def _add_session(tx: Tx, placement: Placement, record: records.Session) -> SessionRow | None:
    mine, session_id = tx.caller.mine, placement.id(record.id)
    sealed = {name: await seal(tx, session_id, getattr(record, name)) for name in ("task", "outcome", "reason")}
    sealed["digest"] = digest.sealed(tx, session_id, record.digest)
    row = columns(record, sessions, **mine.columns, **sealed, id=session_id, scope_space_id=placement.space(record).id)
    if (new := await tx.first(insert(sessions).values(row).on_conflict_do_nothing().returning(sessions))) is None:
        return None
    session = await traces.append(tx, to_struct(new, SessionRow), record.steps, make_room=True)
    # New steps count as activity, and these are not new.
    kept = {name: getattr(record, name) for name in ("active_at", "ended_at", "last_step_at", "analysed_seq")}
    next_seq = max([session.next_seq, *(seq + 1 for seq in record.dropped_steps)])
    if dropped := set(record.dropped_steps) - {step.seq for step in record.steps}:
        await tx.execute(insert(steps), [{**mine.columns, "session_id": session_id, "seq": seq} for seq in dropped])
    if record.analysed_seq < next_seq:
        tx.enqueue(learn_from_session, mine.id, session_id)
    counts = {"step_count": session.step_count + len(dropped), "next_seq": next_seq}
    return await service.change(
        tx, session_id, **kept, **counts, catch_up_seq=next_seq * (placement.header.wellworn_export < 2)
    )


async def _add_item(tx: Tx, placement: Placement, session: SessionRow, item: records.Item) -> None:
    cited, now = [placement.id(each) for each in item.episode_ids], datetime.now(UTC)
    if await buried(tx, [alias for each in item.episode_ids for alias in placement.aliases(each)]):
        placement.left_out["forgotten"] += 1
    elif item.expires_at > now:
        expires_at = min(item.expires_at, now + timedelta(seconds=working.LONGEST))
        await working.store(
            tx, session.id, item.key, working.NewItem(item.text, ceil((expires_at - now).total_seconds()))
        )
        stored = update(working_items).filter_by(session_id=session.id, key=item.key)
        await tx.execute(stored.values(expires_at=expires_at, episode_ids=cited))


async def add_part(ctx: Context, placement: Placement, record: records.TranscriptPart) -> bool:
    session_id, parts = placement.id(record.session_id), transcript_parts
    kept = {"id": placement.id(record.id), "updated_at": record.updated_at}
    async with ctx.transaction() as tx:
        number = transcripts.numbered(session_id, record.part)
        if here := await tx.first(select(parts.c.sealed.is_(None).label("forgotten")).where(number)):
            placement.left_out["forgotten"] += bool(here.forgotten and record.text)
            return False
        if await in_use(tx, [placement.id(record.id)]) or not await service.get(tx, session_id, lock=True):
            return False
        if record.text is None:
            await _put(tx, parts, record, {**tx.caller.mine.columns, "session_id": session_id, "bytes": 0, **kept})
            return False
    try:
        await transcripts.store(ctx, session_id, record.part, record.text, **kept)
    except Forbidden:
        placement.left_out["transcript_parts"] += 1
        return False
    return True


async def _add_learning(tx: Tx, placement: Placement, session: SessionRow, record: records.Session) -> None:
    own = {
        **tx.caller.mine.columns,
        "session_id": session.id,
        "member_id": session.space_id,
        "project": session.project,
    }
    wanted = [placement.id(each.lesson_id) for each in record.trials]
    lessons = learning.lessons.c
    homes = {
        row.id: row.space_id for row in await tx.all(select(lessons.id, lessons.space_id).where(lessons.id.in_(wanted)))
    }
    for shown in record.evidence:
        await import_lessons.add_evidence(tx, placement, shown, session)
    for advice in record.advice:
        await _put(tx, learning.advice_log, advice, own, lesson_id=placement.id(advice.lesson_id))
    for trial in record.trials:
        if (lesson_id := placement.id(trial.lesson_id)) in homes:
            weight = rewards.WEIGHTS["model"] if trial.judged else trial.weight
            await _put(tx, learning.trials, trial, own, lesson_id=lesson_id, space_id=homes[lesson_id], weight=weight)
            tx.enqueue(measure_lessons, homes[lesson_id])
    if record.result:
        await _put(tx, learning.results, record.result, own, space_id=session.scope_space_id)
    for seen in record.sightings:
        space_id = session.scope_space_id if seen.shared else session.space_id
        await _put(tx, learning.sightings, seen, own, space_id=space_id)
    judged = record.judgement.reward if record.judgement else None
    for reward in record.rewards if judged is None else [records.SourcedReward("model", judged)]:
        await rewards.record(tx, session.id, reward.source, reward.value)


async def _add_notes(tx: Tx, placement: Placement, session: SessionRow, record: records.Session) -> None:
    mine = tx.caller.mine
    own = {**mine.columns, "session_id": session.id}
    named = {each.episode_id for each in record.notes} | {each.episode_id for each in record.borrowings}
    wanted = [placement.id(each) for each in named if each]
    here = {row.id: row for row in await tx.all(select(episodes).where(episodes.c.id.in_(wanted)))}
    for note in record.notes:
        episode_id: UUID | None = note.episode_id and placement.id(note.episode_id)
        # Forgetting the session deletes its notes with the owner's rights, so they must be the importer's own.
        if not episode_id or (episode_id in here and here[episode_id].author_id == tx.caller.member_id):
            space_id = here[episode_id].space_id if episode_id else session.scope_space_id if note.shared else mine.id
            await _put(tx, noting.notes, note, own, episode_id=episode_id, note_space_id=space_id)
    for name in record.borrowings:
        episode_id = name.episode_id and placement.id(name.episode_id)
        if not episode_id or episode_id in here:
            await _put(
                tx, noting.borrowings, name, own, episode_id=episode_id, digest=tombstones.with_space(mine, name.digest)
            )
    if summarised := record.summarised:
        sealed = await seal(tx, session.id, msgspec.json.encode(summarised.summary).decode())
        await _put(tx, noting.summaries, summarised, own, sealed=sealed)


async def _put(tx: Tx, table: Table, record: msgspec.Struct, own: dict[str, Any], **others: object) -> None:
    row = columns(record, table, **{name: value for name, value in own.items() if name in table.c}) | others
    await tx.execute(insert(table).values(row).on_conflict_do_nothing())
