"""A session's steps: sealed, read in Python and never queried."""

from uuid import UUID

import msgspec
from sqlalchemy import BigInteger, ColumnElement, any_, insert, literal, select, update
from sqlalchemy.dialects.postgresql import ARRAY

from wellworn_app import limits
from wellworn_app.context import Tx
from wellworn_app.db.rows import Row
from wellworn_app.errors import Conflict, TooLarge
from wellworn_app.sessions import lifecycle
from wellworn_app.sessions.schemas import NewSteps, SessionEvent, Step
from wellworn_app.sessions.sealed import captured, seal
from wellworn_app.sessions.tables import steps

_FULL = "A trace holds at most 2 MB. Shorten the steps, or send `make_room` to let the oldest give way."


async def append(tx: Tx, session_id: UUID, sent: NewSteps) -> int:
    """Returns how many steps were new."""
    if sum(map(_size, sent.steps)) > limits.TRACE_BYTES:
        raise TooLarge(_FULL)
    session = await lifecycle.find(tx, session_id, lock=True)
    stored = await tx.all(select(steps).where(_among(session_id, [step.seq for step in sent.steps])))
    known = {row.seq: _open(tx, row) if row.sealed else None for row in stored}
    new = []
    for step in map(_captured, sent.steps):
        if step.seq not in known:
            known[step.seq] = step
            new.append(step)
        elif (earlier := known[step.seq]) and msgspec.structs.replace(earlier, at=step.at) != step:
            raise Conflict(f"Step {step.seq} is stored with other content. Number new steps after the last one.")
    if not new:
        return 0
    size = session.trace_bytes + sum(map(_size, new))
    if size > limits.TRACE_BYTES:
        if not sent.make_room:
            raise TooLarge(_FULL)
        size -= await _make_room(tx, session_id, size - limits.TRACE_BYTES * 9 // 10)
    columns = {"org_id": session.org_id, "space_id": session.space_id, "session_id": session_id}
    sealer = tx.runtime.sealer
    rows = [
        {**columns, "seq": step.seq, "sealed": sealer.seal(msgspec.json.encode(step), session_id.bytes)} for step in new
    ]
    await tx.execute(insert(steps), rows)
    last = max(new, key=lambda step: step.seq)
    await lifecycle.touch(
        tx,
        session,
        task=session.task or seal(tx, session_id, _first_prompt(new)),
        trace_bytes=size,
        step_count=session.step_count + len(new),
        next_seq=max(session.next_seq, last.seq + 1),
        last_step_at=lifecycle.not_after_now(last.at) if last.seq >= session.next_seq else session.last_step_at,
    )
    tx.audit(SessionEvent.STEPS_ADDED, session_id, steps=len(new))
    return len(new)


async def read(tx: Tx, session_id: UUID, *, last: int | None = None) -> list[Step]:
    kept = select(steps).where(steps.c.session_id == session_id, steps.c.sealed.is_not(None))
    return [_open(tx, row) for row in reversed(await tx.all(kept.order_by(steps.c.seq.desc()).limit(last)))]


async def _make_room(tx: Tx, session_id: UUID, needed: int) -> int:
    """Prompts, failures and what followed a failure are what is learned from, so they go last."""
    trace = await read(tx, session_id)
    eventful = {
        step.seq
        for at, step in enumerate(trace)
        if step.kind == "prompt" or any(near.ok is False for near in trace[max(at - 6, 0) : at + 1])
    }
    freed, dropped = 0, []
    for step in sorted(trace, key=lambda step: step.seq in eventful):
        if freed >= needed:
            break
        freed += _size(step)
        dropped.append(step.seq)
    await tx.execute(update(steps).where(_among(session_id, dropped)).values(sealed=None))
    return freed


def _first_prompt(new: list[Step]) -> str | None:
    prompts = (step.text[: limits.QUERY_CHARS] for step in new if step.kind == "prompt" and step.text)
    return next(prompts, None)


def _among(session_id: UUID, seqs: list[int]) -> ColumnElement[bool]:
    return (steps.c.session_id == session_id) & (steps.c.seq == any_(literal(seqs, ARRAY(BigInteger))))


def _captured(step: Step) -> Step:
    return msgspec.structs.replace(
        step, text=captured(step.text), args=captured(step.args), result=captured(step.result)
    )


def _size(step: Step) -> int:
    return len(msgspec.json.encode(step))


def _open(tx: Tx, row: Row) -> Step:
    return msgspec.json.decode(tx.runtime.sealer.open(row.sealed, row.session_id.bytes), type=Step)
