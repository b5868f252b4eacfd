"""Answering a request for advice: no model call, and the only write is the session's own log."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

import asyncpg
import msgspec
from sqlalchemy import exists

from wellworn.advice.cards import Cards
from wellworn.advice.selection import WITHHELD, Due, select
from wellworn.advice.triggers import Situation
from wellworn.fence import fence, strip_served
from wellworn.projects import normalise
from wellworn.redaction import redact
from wellworn_app import limits
from wellworn_app.access.caller import Ability
from wellworn_app.accounts import settings
from wellworn_app.context import Context, Tx
from wellworn_app.errors import TooLarge
from wellworn_app.jobs.tables import jobs
from wellworn_app.lessons.advice import cards, log, situations
from wellworn_app.lessons.advice.cards import CachedLesson
from wellworn_app.lessons.advice.visible import Visible, visible_in
from wellworn_app.lessons.kinds.registry import all_kinds
from wellworn_app.lessons.schemas import (
    Advice,
    AdviceQuery,
    Advised,
    LessonEvent,
    LocalCopy,
    Moment,
    PassedOver,
    Preview,
    Status,
)
from wellworn_app.search.relevance import is_trustworthy_match
from wellworn_app.search.terms import terms
from wellworn_app.sessions import service as sessions
from wellworn_app.sessions import traces
from wellworn_app.sessions.encryption import unseal
from wellworn_app.sessions.models import SessionRow
from wellworn_app.sessions.schemas import Step

_MOST_COPIED = 500
_SESSION_LINE = 50  # bytes that the session's id takes beside the advice
_HEADING = "Advice from earlier work. Follow it unless the evidence says otherwise."


@dataclass(frozen=True)
class _Decision:
    due: list[tuple[Due, Advised]]
    advice: Advice
    moment: Moment
    held: Cards
    session: SessionRow | None
    visible: Visible
    situation: Situation


async def advise(ctx: Context, query: AdviceQuery) -> Advice:
    decision = await _decide(ctx, query)
    given: Status = "offered" if query.confirm else "delivered"
    moment = decision.moment
    entries = [
        log.Entry(each.id, due.card["revision"], moment, "withheld" if due.passed_over else given, each.score, each.why)
        for due, each in decision.due
        if due.passed_over in (None, WITHHELD)
    ]
    if decision.session and entries and Ability.RECORD in ctx.caller.abilities:
        # The session may have been forgotten in the meantime.
        with contextlib.suppress(asyncpg.ForeignKeyViolationError):
            async with ctx.transaction() as tx:
                await log.record(tx, decision.session, entries, decision.held["holdout"])
    ctx.audit_later(LessonEvent.ADVISED, query.session_id, lessons=len(decision.advice.lessons))
    return decision.advice


async def preview(ctx: Context, query: AdviceQuery, *, by_topic: bool = True) -> Preview:
    """What an agent would be given, and what it would not and why. It counts as no use of any lesson.

    Hooks ask the server for lessons `by_topic` only at a prompt.
    """
    decision = await _decide(ctx, query, by_topic)
    visible, passed = decision.visible, [(due.passed_over, each) for due, each in decision.due if due.passed_over]
    unserved = [each for each in visible.lessons.values() if each not in visible.served]
    others = decision.held | {"lessons": [visible.card(each) for each in unserved], "threshold": 0}
    for due in select(others, decision.situation, room=limits.CONTEXT_BYTES):
        row = visible.lessons[UUID(due.card["id"])].row
        because = {"review": "it waits for review", "paused": "it is paused"}.get(row.state)
        passed.append((because or "another lesson stands in for it", _advised(visible, due, None)))
    ctx.audit_later(LessonEvent.READ)
    reasons = [PassedOver(**msgspec.structs.asdict(each), because=because) for because, each in passed]
    return Preview(decision.advice.text, decision.advice.lessons, decision.moment, decision.held["threshold"], reasons)


async def local_copy(ctx: Context, project: str | None) -> LocalCopy:
    """Build the copy of a project's lessons against which hooks match triggers with no round trip."""
    project = project and normalise(project)
    async with ctx.transaction() as tx:
        # Asked first, so that the lessons hold all that a finished job has learned.
        learning = await _is_learning(tx)
        visible = await visible_in(tx, project)
        in_force = await settings.in_force(tx, ctx.caller.writable(None, project).id)
    ctx.audit_later(LessonEvent.READ)
    # Past the limit, what only a topic makes due gives way first: the server still finds it at a prompt.
    ranked = sorted(visible.served, key=lambda each: (not each.row.pinned, not each.kind.from_people, each.is_topical))
    kept = set(ranked[:_MOST_COPIED])
    copied = [dict(visible.card(each)) for each in visible.served if each in kept]
    return LocalCopy(copied, _budgets(), in_force.holdout, in_force.advice_threshold, learning)


async def _is_learning(tx: Tx) -> bool:
    of_caller = (jobs.c.space_id == tx.caller.mine.id) & (jobs.c.kind == "learn_from_session")
    return bool(await tx.scalar(exists().where(of_caller, jobs.c.state != "failed").select()))


async def _decide(ctx: Context, query: AdviceQuery, by_topic: bool = True) -> _Decision:
    if len(query.question or "") > limits.QUERY_CHARS:
        raise TooLarge(f"A question holds at most {limits.QUERY_CHARS:,} characters. Shorten it.")
    asked, question = await situations.read(query), strip_served(query.question or "")
    moment, told, recent = asked.moment, set[str](), list[Step]()
    async with ctx.transaction() as tx:
        session = await sessions.find(tx, query.session_id) if query.session_id else None
        project = (query.project and normalise(query.project)) or (session.project if session else None)
        space = session.scope_space(ctx.caller) if session else ctx.caller.writable(None, project)
        in_force, visible = await settings.in_force(tx, space.id), await visible_in(tx, project)
        checked = [card for card in visible.triggered if "check" in card] if moment in ("before", "done") else []
        if session and moment == "start" and not question:
            question = (unseal(tx, session.id, session.task) or "")[: limits.QUERY_CHARS]
        # Someone who asks gets an answer; what is offered unasked is offered once.
        if session and visible.served and moment != "start" and not query.question:
            told = {str(each.lesson_id) for each in await log.entries(tx, session.id) if each.reached_agent}
        if session and checked:
            recent = await traces.read(tx, session.id, last=100)
    situation = asked.situation(question)
    related = await _related(ctx, visible, asked.text(question), moment) if by_topic else {}
    if moment == "prompt" or not query.question:
        related = {lesson: found for lesson, found in related.items() if found[0] >= lesson.least_relevance}
    breaches = situations.breaches(checked, situation, recent)
    # The fix at hand and a breach are worth saying twice, and what has been run is no longer owed.
    told -= {card["id"] for card in visible.triggered if card["on"].get("signature", "") == asked.signature}
    told -= {key for key, wrong in breaches.items() if wrong}
    if moment == "done" and recent:
        told |= {card["id"] for card in checked if set(card["check"]) == {"ran"} and not breaches.get(card["id"])}
    held = Cards(
        lessons=visible.triggered + [visible.card(lesson) for lesson in related if lesson.is_topical],
        budgets=_budgets(),
        holdout=in_force.holdout,
        threshold=in_force.advice_threshold if query.threshold is None else query.threshold,
    )
    room = min(query.max_chars, limits.CONTEXT_BYTES - _SESSION_LINE) - len(fence(" ")) + 2
    due = select(
        held,
        situation,
        room=room,
        told=told | set(map(str, query.exclude)),
        session=session.external_id if session else None,
        related={str(lesson.row.id): found for lesson, found in related.items()},
    )
    advised = [(each, _advised(visible, each, breaches.get(each.card["id"]))) for each in due]
    served = [each for was, each in advised if not was.passed_over]
    return _Decision(advised, Advice(_text(served, room), served), moment, held, session, visible, situation)


async def _related(ctx: Context, visible: Visible, text: str, moment: Moment) -> dict[CachedLesson, tuple[float, str]]:
    """The lessons whose topics match, by words or meaning: how well, and why."""
    by_meaning = text.strip() and any(matcher.has_vectors for matcher in visible.matchers)
    vector = await ctx.runtime.embedder.embed_query(redact(text)) if by_meaning else None
    found = {}
    for match in (each for matcher in visible.matchers for each in matcher.match(set(terms(text)), vector, moment)):
        lesson = visible.lessons.get(match.lesson_id)
        topic = lesson and lesson.on.prompt
        if lesson in visible.served and topic and is_trustworthy_match(text, f"{topic} {lesson.row.text}"):
            found[lesson] = match.relevance, match.why
    return found


def _advised(visible: Visible, due: Due, wrong: str | None) -> Advised:
    lesson = visible.lessons[UUID(due.card["id"])]
    row, when = lesson.row, cards.situation(lesson.row.statement)
    return Advised(
        row.id, when, row.text, due.card["line"], row.kind, lesson.space.scope, round(due.score, 3), due.why, wrong
    )


def _text(served: Sequence[Advised], room: int) -> str:
    """Render the served lessons, with the heading and the breaches if there is room for them."""
    lines = "\n".join(each.line for each in served)
    full = "\n".join([_HEADING, *(each.line + f" Now {each.breach}." * bool(each.breach) for each in served)])
    return fence(full if served and len(full.encode()) < room else lines)


def _budgets() -> dict[str, int]:
    return {name: kind.budget for name, kind in all_kinds().items()}
