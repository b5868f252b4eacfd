"""Learning from a session. Its new turns are analysed once, for its lessons, its digest and its notes alike."""

import asyncio
from uuid import UUID

from wellworn_app.context import Context
from wellworn_app.episodes import store as episode_store
from wellworn_app.flows.reflection.jobs import ask_for_reflection
from wellworn_app.jobs.job import job
from wellworn_app.lessons import learning
from wellworn_app.lessons.advice import log
from wellworn_app.lessons.advice.visible import visible_in
from wellworn_app.notes import conclusions
from wellworn_app.notes.jobs import write_note
from wellworn_app.sessions import digest, rewards, service, traces
from wellworn_app.sessions.analysis import analyse
from wellworn_app.sessions.digest import Digest, Turn


@job(as_member=True)
async def learn_from_session(ctx: Context, session_id: UUID) -> None:
    """Learn from a session's next batch of turns.

    With none, it still takes up a new rating or a late report of advice.
    """
    async with ctx.transaction() as tx:
        if not (session := await service.get(tx, session_id)):
            return
        is_over = session.ended_at is not None or session.reward is not None
        steps, next_seq = await traces.new_turns(tx, session, unfinished=is_over)
        before, visible = digest.stored(tx, session), await visible_in(tx, session.project)
        logged = {entry.lesson_id for entry in await log.entries(tx, session_id)}

    def read() -> tuple[Digest, list[Turn], learning.Shown]:
        analysis = analyse(steps, session.analysed_seq, before.changed)
        after, turns = digest.extend(before, analysis, session.project, session.started_at)
        return after, turns, learning.read(session, analysis, visible, logged)

    after, turns, shown = await asyncio.to_thread(read)
    concluded = []
    if turns:
        async with ctx.transaction() as tx:
            drafts = await conclusions.drafts(tx, session, turns, traces.seen(steps))
        concluded = await episode_store.prepare(drafts, kind="note")
    async with ctx.finishing() as tx:
        if not (now := await service.get(tx, session_id, lock=True)):
            return
        # Steps that came meanwhile may lie within this stretch.
        is_overtaken = now.step_count - session.step_count > now.next_seq - session.next_seq
        next_seq = now.analysed_seq if is_overtaken else next_seq
        # The fate of a commit may have come meanwhile too.
        after = digest.with_fates(after, digest.fates(digest.stored(tx, now)))
        await rewards.infer(tx, session_id, after.tasks)
        await service.change(tx, session_id, digest=digest.sealed(tx, session_id, after), analysed_seq=next_seq)
        await learning.record(tx, now, shown, await visible_in(tx, now.project), set(after.errors) - set(before.errors))
        if concluded:
            await episode_store.save(tx, concluded, space=ctx.caller.mine)
        if is_overtaken or session.analysed_seq < next_seq < session.next_seq:
            tx.enqueue(learn_from_session, now.space_id, session_id)
        elif is_over:
            tx.enqueue(write_note, now.space_id, session_id)
            ask_for_reflection(tx, now)
