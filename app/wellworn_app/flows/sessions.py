"""A session's start, steps and end, with what each sets off."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated
from uuid import UUID

import msgspec
from msgspec import Meta

from wellworn.fence import fence, strip_served
from wellworn_app import limits
from wellworn_app.access.caller import Ability, Scope
from wellworn_app.context import Context, Tx, idempotent
from wellworn_app.episodes.schemas import Result
from wellworn_app.facts import service as stated
from wellworn_app.facts.queries import key_facts
from wellworn_app.facts.schemas import KeyFact, KeyFactsQuery, ProposedFact
from wellworn_app.flows import recall
from wellworn_app.flows.learn import learn_from_session
from wellworn_app.jobs.job import Postpone, job
from wellworn_app.lessons.advice import log
from wellworn_app.lessons.advice.service import advise
from wellworn_app.lessons.evidence import proposals
from wellworn_app.lessons.kinds import written
from wellworn_app.lessons.kinds.base import Statement
from wellworn_app.lessons.schemas import Advice, AdviceQuery, Delivery, MaxChars, Proposal
from wellworn_app.lessons.service import clean
from wellworn_app.lessons.usefulness import trials
from wellworn_app.sessions import service, traces
from wellworn_app.sessions.digest import starts_turn
from wellworn_app.sessions.models import SessionRow
from wellworn_app.sessions.schemas import Ending, NewSession, NewSteps, Rating, SessionRef, Step, StepsAdded

MOST_PROPOSALS = 5
_KEY_FACTS = 8


class Opening(NewSession):
    max_chars: MaxChars = 4000
    """For the advice, and as much again for what is recalled."""


class Started(SessionRef):
    scope: Scope
    advice: Advice
    recalled: list[Result]
    facts: list[KeyFact]
    next_seq: int
    last_step_at: datetime | None

    @property
    def text(self) -> str:
        """Render the session's id, advice and memories for a model."""
        memory = filter(None, [*(fact.line for fact in self.facts), recall.cited(self.recalled)])
        return "\n".join(filter(None, [f"Session {self.id}", self.advice.text, fence("\n".join(memory))]))


class Closing(Ending):
    lessons: Annotated[list[Proposal], Meta(max_length=MOST_PROPOSALS)] = []
    """What the agent itself has learned."""
    facts: Annotated[list[ProposedFact], Meta(max_length=stated.MOST_PROPOSALS)] = []


class Ended(SessionRef):
    lessons: list[str]
    """For each proposed lesson, `kept` or why it was not."""
    facts: list[str]
    """Likewise."""


async def start(ctx: Context, opening: Opening) -> Started:
    session = await ctx.run(lambda tx: service.open_session(tx, opening))
    scope = session.scope_space(ctx.caller).scope
    started = Started(session.id, scope, Advice(), [], [], session.next_seq, session.last_step_at)
    if opening.quiet or not opening.max_chars or Ability.READ not in ctx.caller.abilities:
        return started
    task, project, room = (opening.task or "")[: limits.QUERY_CHARS], session.project, opening.max_chars
    started.advice = await advise(ctx, AdviceQuery(task, session.id, moment="start", max_chars=room))
    started.recalled = await recall.unasked(ctx, task, project, session.id, room)
    started.facts = (await key_facts(ctx, KeyFactsQuery(project, k=_KEY_FACTS))).facts
    while (last := started.facts or started.recalled) and len(started.text.encode()) > limits.CONTEXT_BYTES:
        last.pop()
    return started


async def add_steps(ctx: Context, session_id: UUID, sent: NewSteps) -> StepsAdded:
    steps = await traces.prepare(sent.steps)
    async with ctx.transaction() as tx:
        before = await service.find(tx, session_id, lock=True)
        after = await traces.append(tx, before, steps, make_room=sent.make_room)
        added = after.step_count - before.step_count
        # A session may stay open all day, so each finished turn teaches the others. An interrupted one has no answer.
        was_open = before.analysed_seq < before.next_seq
        ends_turn = added and (steps[-1].kind == "answer" or any(map(starts_turn, steps[not was_open :])))
        if ends_turn or (added and after.next_seq - after.analysed_seq >= traces.STRETCH):
            tx.enqueue(learn_from_session, after.space_id, session_id)
        return StepsAdded(added)


@idempotent
async def delivered(tx: Tx, session_id: UUID, delivery: Delivery) -> SessionRef:
    session = await service.find(tx, session_id, lock=True)
    await log.confirm(tx, session, delivery)
    if delivery.context_bytes is not None:
        await trials.record_context(tx, session, delivery.context_bytes)
    if session.ended_at and delivery.lessons:
        tx.enqueue(learn_from_session, session.space_id, session_id)
    return SessionRef(session_id)


async def end(ctx: Context, session_id: UUID, closing: Closing, last_steps: Sequence[Step] = ()) -> Ended:
    """End a session. `last_steps` are for a caller that keeps no count: they are numbered after the stored ones."""
    steps = await traces.prepare(last_steps)
    proposed = [proposals.Proposed(written.KIND.name, _statement(each)) for each in closing.lessons]
    vetted = await proposals.vet(ctx, session_id, proposed, "agent", steps)

    async def close(tx: Tx) -> Ended:
        session = await service.find(tx, session_id, lock=True)
        if numbered := [msgspec.structs.replace(step, seq=seq) for seq, step in enumerate(steps, session.next_seq)]:
            await traces.append(tx, session, numbered, make_room=True)
        session = await _end(tx, session_id, closing)
        kept = [each if isinstance(each, str) else "kept" for each in await proposals.keep(tx, session_id, vetted)]
        return Ended(session_id, kept, await stated.propose(tx, session, closing.facts))

    return await ctx.once(close, Ended, "end", session_id, closing, last_steps)


def _statement(proposal: Proposal) -> Statement:
    """Turn a proposal into a statement, without served memory.

    If nothing is left, it is refused like any empty lesson.
    """
    when, text = (" ".join(strip_served(words).split()) for words in (proposal.when, proposal.text))
    return clean(Statement(text * bool(when), when))


@idempotent
async def rate(tx: Tx, session_id: UUID, rating: Rating) -> SessionRef:
    session = await service.rate(tx, session_id, rating)
    tx.enqueue(learn_from_session, session.space_id, session_id)
    return SessionRef(session_id)


@job(as_member=True, periodic=True)
async def end_idle_session(ctx: Context, session_id: UUID) -> None:
    async with ctx.finishing() as tx:
        if idle_at := await service.idle_at(tx, session_id):
            if idle_at > datetime.now(UTC):
                raise Postpone(idle_at)
            answers = [step.text for step in await traces.read(tx, session_id, last=200) if step.kind == "answer"]
            outcome = answers[-1] and answers[-1][-limits.QUERY_CHARS :] if answers else None
            await _end(tx, session_id, Ending(outcome, ended_at=(await service.find(tx, session_id)).last_step_at))


async def _end(tx: Tx, session_id: UUID, ending: Ending) -> SessionRow:
    session = await service.end(tx, session_id, ending)
    tx.enqueue(learn_from_session, session.space_id, session_id)
    return session
