"""A model's verdict on a session. It is not told what advice the session had, and a person's reward outranks it."""

from uuid import UUID

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from wellworn_app.accounts.model_use import ask, count_rejected, has_model, room
from wellworn_app.context import Context, Tx
from wellworn_app.jobs.messages.lessons import JudgeSession, LearnFromSession
from wellworn_app.lessons.prompts import JUDGE, shown
from wellworn_app.lessons.tables import judgements
from wellworn_app.sessions import lifecycle, reading, traces
from wellworn_app.sessions.tables import sessions

_REWARDS = {"success": 1.0, "failure": -1.0}
_A_SWEEP = 200


async def judge(ctx: Context, session_id: UUID) -> None:
    async with ctx.transaction() as tx:
        row = await lifecycle.hold(tx, session_id)
        judged = await tx.scalar(select(judgements.c.trace_bytes).where(judgements.c.session_id == session_id))
        if row is None or judged == row.trace_bytes or not has_model(ctx.runtime):
            return
        session, steps = reading.view(tx, row), await traces.read(tx, session_id)
    kind, reward, ungrounded = "other", None, False
    if steps or session.reason:
        lines = shown(steps, room(ctx.runtime) // 2, results=True)
        material = {
            "task": (session.task or "")[:1000],
            "steps": lines,
            "agent's summary": (session.outcome or "")[:500],
        }
        reply = await ask(ctx, JUDGE, material)
        quote = " ".join(reply.evidence.split())
        # The agent's own words are no evidence.
        sources = (" ".join(text.split()) for line in lines for name, text in line.items() if name != "agent")
        ungrounded = reply.verdict != "unclear" and not (quote and any(quote in source for source in sources))
        kind, reward = reply.kind, None if ungrounded else _REWARDS.get(reply.verdict)
    async with ctx.finishing() as tx:
        if await lifecycle.hold(tx, session_id):
            verdict = {"task_kind": kind, "reward": reward, "trace_bytes": row.trace_bytes, "reflected_at": None}
            new = insert(judgements).values(**ctx.caller.mine.columns, session_id=session_id, **verdict)
            await tx.execute(new.on_conflict_do_update(index_elements=["session_id"], set_=verdict))
            await count_rejected(tx, ungrounded)
            tx.enqueue(LearnFromSession(row.space_id, session_id))


async def catch_up(tx: Tx, space_id: UUID) -> None:
    """Sessions that ended before there was a model, newest first."""
    if has_model(tx.runtime):
        ended = select(sessions.c.id).where(sessions.c.space_id == space_id, sessions.c.ended_at.is_not(None))
        waiting = ended.outerjoin(judgements, judgements.c.session_id == sessions.c.id).where(
            judgements.c.session_id.is_(None)
        )
        for session_id in await tx.scalars(waiting.order_by(sessions.c.started_at.desc()).limit(_A_SWEEP)):
            tx.enqueue(JudgeSession(space_id, session_id))
