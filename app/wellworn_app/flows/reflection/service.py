"""Preparing the request about a session's unread turns, and applying a model's reply to it."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import msgspec
from sqlalchemy import Select, exists, func, select

from wellworn.advice.words import content_words
from wellworn.trace.own_words import own_words
from wellworn_app.accounts import model_use
from wellworn_app.context import Context, Tx
from wellworn_app.db.rows import to_struct
from wellworn_app.errors import Conflict, Unprocessable
from wellworn_app.facts import service as facts
from wellworn_app.facts.schemas import ProposedFact
from wellworn_app.facts.wording import attribute_key, name_key, word_runs
from wellworn_app.flows.reflection import edits, material
from wellworn_app.flows.reflection.prompts import MOST_FACTS, MOST_LESSONS, MOST_LINES, PROMPT, Edit, Reflection
from wellworn_app.flows.reflection.schemas import Answer, Applied, ModelRequest, Prepared, Ticket, Unread, UnreadSession
from wellworn_app.jobs.job import JobFailure
from wellworn_app.lessons import store
from wellworn_app.lessons.advice.visible import visible_in
from wellworn_app.lessons.evidence import proposals, provenance, validation
from wellworn_app.lessons.evidence.proposals import Proposed
from wellworn_app.lessons.models import LessonRow
from wellworn_app.llm.chat import MOST_ROOM
from wellworn_app.llm.prompts import Prompt
from wellworn_app.notes import summaries
from wellworn_app.notes.summaries import Line, Summary
from wellworn_app.notes.tables import notes
from wellworn_app.notes.tables import summaries as summaries_table
from wellworn_app.sessions import queries, rewards, traces
from wellworn_app.sessions import service as sessions
from wellworn_app.sessions.analysis import analyse
from wellworn_app.sessions.models import SessionRow
from wellworn_app.sessions.schemas import SessionEvent, Step
from wellworn_app.sessions.tables import sessions as sessions_table

NOTHING = Reflection([], [], [], "", "unclear")
_REWARDS = {"success": 1.0, "failure": -1.0}
_LONGEST_LINE, _LINES_KEPT = 400, 24
_USUAL_REPLY = 250  # tokens


@dataclass(frozen=True)
class _Trace:
    session: SessionRow
    steps: list[Step]
    told: list[Step]
    """An agent without hooks sends few steps, and says the rest as its task and its outcome."""
    first_seq: int


def unread_sessions(space_id: UUID) -> Select[*tuple[Any, ...]]:
    """A query for a person's ended sessions with turns that no model has read, newest first.

    One whose note was forgotten is left out.
    """
    own = sessions_table.c
    read_to = select(summaries_table.c.next_seq).where(summaries_table.c.session_id == own.id).scalar_subquery()
    forgotten = exists().where(notes.c.session_id == own.id, ~notes.c.shared, notes.c.episode_id.is_(None))
    found = select(own.id, own.project, own.started_at).where(own.space_id == space_id, own.ended_at.is_not(None))
    return found.where(func.coalesce(read_to, -1) < own.next_seq, ~forgotten).order_by(own.started_at.desc())


async def unread(ctx: Context, limit: int) -> Unread:
    query = unread_sessions(ctx.caller.mine.id)
    async with ctx.transaction() as tx:
        items = [to_struct(row, UnreadSession) for row in await tx.all(query.limit(limit))]
        return Unread(items, await tx.scalar(select(func.count()).select_from(query.subquery())))


async def prepare(ctx: Context, session_id: UUID, room: int) -> tuple[Ticket, object | None]:
    """Build the ticket and the material for `PROMPT`, of about `room` characters at most.

    The material is None if there is nothing to learn.
    """
    async with ctx.transaction() as tx:
        trace = await _read(tx, session_id)
        served = (await visible_in(tx, trace.session.project)).served
    worded = [each.row for each in served if each.row.kind in ("rule", "finding")]

    def show() -> tuple[list[material.Json], list[LessonRow]]:
        steps = sorted([*trace.steps, *trace.told], key=lambda step: step.seq)
        turns = material.turns_of(analyse(steps, trace.first_seq or -1), room * 3 // 4)
        return turns, material.nearest(worded, turns, room // 4)

    turns, known = await asyncio.to_thread(show)
    ticket = Ticket(trace.first_seq, trace.session.next_seq, [each.id for each in known])
    numbered = {str(n): material.known(each) for n, each in enumerate(known, 1)}
    return ticket, {"known": numbered, "turns": turns} if turns else None


async def prepare_for_client(ctx: Context, session_id: UUID) -> Prepared:
    ticket, shown = await prepare(ctx, session_id, MOST_ROOM)
    ctx.audit_later(SessionEvent.READ, session_id)
    return Prepared(ticket, request_of(PROMPT, shown) if shown else None)


def request_of(prompt: Prompt[Any], shown: object) -> ModelRequest:
    """Render a prompt as a request for a client that has a model of its own."""
    instructions, text = (message["content"] for message in prompt.messages(shown))
    return ModelRequest(instructions, text, prompt.schema, len(f"{instructions}{text}".encode()) // 4 + _USUAL_REPLY)


async def answer(ctx: Context, session_id: UUID, given: Answer) -> Applied:
    try:
        reply = NOTHING if given.reply is None else PROMPT.read(given.reply)
    except JobFailure:
        raise Unprocessable("The reply is not JSON of the request's schema. Ask the model again.") from None
    return await apply(ctx, session_id, given.ticket, reply, share=given.share)


async def apply(ctx: Context, session_id: UUID, ticket: Ticket, reply: Reflection, *, share: bool) -> Applied:
    """Store the parts of a model's reply that the session supports, and mark the ticket's turns as read."""
    asked = reply.lessons[:MOST_LESSONS]
    async with ctx.transaction() as tx:
        trace = await _read(tx, session_id)
        session, steps = trace.session, [*trace.told, *trace.steps]
        visible = (await visible_in(tx, session.project)).lessons
    grounded = await asyncio.to_thread(_grounded_lines, reply, steps)
    async with ctx.transaction() as tx:
        lines = await _new_lines(tx, session, grounded)
    shown = {n: visible[each].row for n, each in enumerate(ticket.lessons, 1) if each in visible}
    decided = await asyncio.to_thread(lambda: [_decided(each, shown.get(each.n), session, steps) for each in asked])
    stated, reward = await asyncio.to_thread(lambda: (_grounded_facts(reply, steps), _reward(reply, trace.steps)))
    proposed = [each for each in decided if isinstance(each, Proposed)]
    retired = [each for each in decided if isinstance(each, LessonRow)]
    vetted = await proposals.vet(ctx, session_id, proposed, "model", trace.told)
    async with ctx.finishing() as tx:
        session = await sessions.find(tx, session_id, lock=True)
        before, read_to = await summaries.stored(tx, session_id)
        if (read_to or 0) != ticket.first_seq or not ticket.first_seq <= ticket.next_seq <= session.next_seq:
            raise Conflict("These turns have been read meanwhile. Ask for the session's request again.")
        await store.lock_spaces(tx, tx.caller.spaces if retired else [])
        kept = await proposals.keep(tx, session_id, vetted, share=share and ticket.first_seq >= session.catch_up_seq)
        await edits.retire(tx, retired)
        known = (await facts.propose(tx, session, stated, found_by="model")).count("kept")
        all_lines = [*before.lines, *(each for each in lines if each not in before.lines)]
        await summaries.save(tx, session_id, Summary(all_lines[-_LINES_KEPT:]), ticket.next_seq)
        if reward:
            await rewards.record(tx, session_id, "model", reward)
        if lines or reward or proposed:
            tx.enqueue("learn_from_session", session.space_id, session_id)
        results = [kept.pop(0) if isinstance(each, Proposed) else each for each in decided]
        if ctx.claim:
            refused = sum(isinstance(each, str) for each in results) + len(reply.note) - len(lines)
            await model_use.count_rejected(tx, refused + len(reply.facts) - known)
    verdicts = [each if isinstance(each, str) else "retired" if each in retired else "kept" for each in results]
    return Applied(verdicts, len(lines), known)


async def _read(tx: Tx, session_id: UUID) -> _Trace:
    row = await sessions.find(tx, session_id)
    session, (_, read_to) = queries.view(tx, row), await summaries.stored(tx, session_id)
    steps = [step for step in await traces.read(tx, session_id) if (read_to or 0) <= step.seq < row.next_seq]
    kinds = {step.kind for step in steps} if read_to is None else {"prompt", "answer"}
    told = [Step(-1, "prompt", session.task), Step(row.next_seq, "answer", session.outcome)]
    return _Trace(row, steps, [each for each in told if each.text and each.kind not in kinds], read_to or 0)


def _decided(
    edit: Edit, old: LessonRow | None, session: SessionRow, steps: Sequence[Step]
) -> Proposed | LessonRow | str:
    """Judge a model's edit. Returns a proposal, a lesson to retire, or why it is neither."""
    if edit.action != "retire" or not old:
        return edits.proposal(edit, old)
    if not edits.may_retire(old, session):
        return "only its person drops a rule or a lesson that they confirmed, and no session drops a later one"
    is_shown = validation.is_quoted(
        edit.quote, (text for step in steps for text in (step.text, step.args, step.result))
    )
    return old if is_shown else "its quote is not in this session"


def _grounded_lines(reply: Reflection, steps: Sequence[Step]) -> list[Line]:
    """The reply's note, without lines that invent a name or a number, or that pass on what only a tool printed."""
    if not reply.note:
        return []
    seen = content_words(" ".join(f"{step.text} {step.args} {step.result}" for step in steps))
    printed, kept = facts.printed_only_by_tools(steps), []
    for line in reply.note[:MOST_LINES]:
        text, words = " ".join(line.text.split()), content_words(line.text)
        invents = words.isdisjoint(seen) or not all(word.isalpha() for word in words - seen)
        if not invents and len(text) <= _LONGEST_LINE and not word_runs([text]) & printed:
            kept.append(Line(line.kind, text))
    return kept


async def _new_lines(tx: Tx, session: SessionRow, lines: Sequence[Line]) -> list[Line]:
    new = await provenance.without_repeats_of_memory(tx, session, [line.text for line in lines])
    return [line for line in lines if line.text in new]


def _grounded_facts(reply: Reflection, steps: Sequence[Step]) -> list[ProposedFact]:
    """The reply's facts whose subject and value the person or the agent gave together."""
    said, found = [(step.text or "").casefold() for step in steps], []
    for fact in reply.facts[:MOST_FACTS]:
        value, subject = fact.value.strip().casefold(), content_words(fact.subject)
        is_whole = value and name_key(fact.subject) and attribute_key(fact.attribute)
        if is_whole and any(value in text and subject & content_words(text) for text in said):
            with suppress(msgspec.ValidationError):
                found.append(msgspec.convert(fact, ProposedFact, from_attributes=True))
    return found


def _reward(reply: Reflection, steps: Sequence[Step]) -> float | None:
    """The reward for the model's verdict, if it quotes a person's reaction or a command's output.

    Neither the agent's own words nor the first request are evidence of how the work went.
    """
    reactions = (own_words(step.text or "") for step in steps[1:] if step.kind == "prompt" and step.via != "program")
    outputs = (step.result for step in steps if not step.action or step.action == "shell")
    return _REWARDS.get(reply.verdict) if validation.is_quoted(reply.evidence, [*reactions, *outputs]) else None
