"""A session's steps: sealed, read in Python and never queried."""

from collections.abc import Sequence
from uuid import UUID

import msgspec
from sqlalchemy import BigInteger, ColumnElement, any_, insert, literal, select, tuple_, update
from sqlalchemy.dialects.postgresql import ARRAY

from wellworn.redaction import redact
from wellworn.trace.own_words import own_words
from wellworn_app import limits
from wellworn_app.compute import compute
from wellworn_app.context import Tx
from wellworn_app.errors import Conflict, TooLarge
from wellworn_app.sessions import service
from wellworn_app.sessions.digest import starts_turn
from wellworn_app.sessions.encryption import captured, seal
from wellworn_app.sessions.models import SessionRow
from wellworn_app.sessions.schemas import SessionEvent, Step
from wellworn_app.sessions.tables import steps

STRETCH = 400  # steps that are learned from at once
_CONTEXT = 40
_FULL = "A trace holds at most 2 MB. Shorten the steps, or send `make_room` to let the oldest give way."


async def prepare(sent: Sequence[Step]) -> list[Step]:
    """Check the size of steps and redact them for storage. Call it outside any transaction."""
    if (size := sum(map(_size, sent))) > limits.TRACE_BYTES:
        raise TooLarge(_FULL)
    return await compute(all_captured, sent, chars=size)


def all_captured(sent: Sequence[Step]) -> list[Step]:
    def redacted(step: Step) -> Step:
        texts = {name: captured(getattr(step, name)) for name in ("text", "args", "result", "folder", "agent")}
        return msgspec.structs.replace(step, **texts, paths=tuple(map(redact, step.paths)))

    return list(map(redacted, sent))


async def append(tx: Tx, session: SessionRow, prepared: Sequence[Step], *, make_room: bool) -> SessionRow:
    """Add the steps that are new to a session that the transaction has locked."""
    stored = await tx.all(select(steps.c.seq, steps.c.sealed).where(_among(session.id, [s.seq for s in prepared])))
    known = {seq: sealed and _open(tx, session.id, sealed) for seq, sealed in stored}
    new = []
    for step in prepared:
        if step.seq not in known:
            known[step.seq] = step
            new.append(step)
        elif (earlier := known[step.seq]) and msgspec.structs.replace(earlier, at=step.at) != step:
            raise Conflict(f"Step {step.seq} is stored with other content. Number new steps after the last one.")
    if not new:
        return session
    size = session.trace_bytes + sum(map(_size, new))
    if size > limits.TRACE_BYTES:
        if not make_room:
            raise TooLarge(_FULL)
        size -= await _make_room(tx, session, size - limits.TRACE_BYTES * 9 // 10)
    columns = {"org_id": session.org_id, "space_id": session.space_id, "session_id": session.id}
    sealer = tx.runtime.sealer
    rows = [{**columns, "seq": s.seq, "sealed": sealer.seal(msgspec.json.encode(s), session.id.bytes)} for s in new]
    await tx.execute(insert(steps), rows)
    last = max(new, key=lambda step: step.seq)
    tx.audit(SessionEvent.STEPS_ADDED, session.id, steps=len(new))
    return await service.touch(
        tx,
        session,
        task=session.task or await seal(tx, session.id, _first_prompt(new)),
        trace_bytes=size,
        step_count=session.step_count + len(new),
        next_seq=max(session.next_seq, last.seq + 1),
        # A step that comes out of order is learned from too.
        analysed_seq=min(session.analysed_seq, *(step.seq for step in new)),
        last_step_at=service.not_after_now(last.at) if last.seq >= session.next_seq else session.last_step_at,
    )


async def read(tx: Tx, session_id: UUID, *, last: int | None = None, before: int | None = None) -> list[Step]:
    """Read a session's steps, oldest first."""
    kept = select(steps.c.sealed).where(steps.c.session_id == session_id, steps.c.sealed.is_not(None))
    kept = kept if before is None else kept.where(steps.c.seq < before)
    newest = await tx.scalars(kept.order_by(steps.c.seq.desc()).limit(last))
    return [_open(tx, session_id, each) for each in reversed(newest)]


async def read_each(tx: Tx, places: Sequence[tuple[UUID, int]]) -> list[tuple[UUID, Step]]:
    """Read single steps of many sessions, each named by its session and its number."""
    kept = select(steps).where(tuple_(steps.c.session_id, steps.c.seq).in_(places), steps.c.sealed.is_not(None))
    return [(row.session_id, _open(tx, row.session_id, row.sealed)) for row in await tx.all(kept)]


async def new_turns(tx: Tx, session: SessionRow, *, unfinished: bool) -> tuple[list[Step], int]:
    """Read a batch of unlearned turns, after a few earlier steps.

    Returns them and the step at which the next begins.
    """
    later = select(steps.c.sealed).where(
        steps.c.session_id == session.id, steps.c.seq >= session.analysed_seq, steps.c.sealed.is_not(None)
    )
    new = [_open(tx, session.id, each) for each in await tx.scalars(later.order_by(steps.c.seq).limit(STRETCH))]
    is_all = len(new) < STRETCH
    if not is_all or not (unfinished or (new and new[-1].kind == "answer")):
        whole = max((at for at, step in enumerate(new) if starts_turn(step)), default=0)
        new = new[:whole] if whole or is_all else new
        is_all = False
    end = max(session.next_seq if is_all else session.analysed_seq, new[-1].seq + 1 if new else 0)
    context = await read(tx, session.id, last=_CONTEXT, before=session.analysed_seq) if new else []
    return context + new, end


def seen(trace: Sequence[Step]) -> str:
    """The text that the agent got from its person and its tools."""
    return " ".join(step.result or (step.kind == "prompt" and step.text) or "" for step in trace)


async def _make_room(tx: Tx, session: SessionRow, needed: int) -> int:
    """Drop steps from a full trace.

    What has been learned from goes first. Prompts, failures and what followed a failure go last.
    """
    trace = await read(tx, session.id)
    eventful = {
        step.seq
        for at, step in enumerate(trace)
        if step.kind == "prompt" or any(near.ok is False for near in trace[max(at - 6, 0) : at + 1])
    }
    freed, dropped = 0, []
    for step in sorted(trace, key=lambda step: (step.seq >= session.analysed_seq, step.seq in eventful)):
        if freed >= needed:
            break
        freed += _size(step)
        dropped.append(step.seq)
    await tx.execute(update(steps).where(_among(session.id, dropped)).values(sealed=None))
    return freed


def _first_prompt(new: list[Step]) -> str | None:
    prompts = (own_words(step.text or "") or step.text for step in new if step.kind == "prompt")
    return next((text[: limits.QUERY_CHARS] for text in prompts if text), None)


def _among(session_id: UUID, seqs: list[int]) -> ColumnElement[bool]:
    return (steps.c.session_id == session_id) & (steps.c.seq == any_(literal(seqs, ARRAY(BigInteger))))


def _size(step: Step) -> int:
    return len(msgspec.json.encode(step))


def _open(tx: Tx, session_id: UUID, sealed: bytes) -> Step:
    return msgspec.json.decode(tx.runtime.sealer.open(sealed, session_id.bytes), type=Step)
