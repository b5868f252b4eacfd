"""Serving: no model call, and the only write is the session's own log."""

import contextlib
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID

import asyncpg
import msgspec

from wellworn.fence import strip_served
from wellworn.projects import normalise
from wellworn.redaction import redact
from wellworn.shell import is_shell, parse
from wellworn.signatures import failure
from wellworn_app import limits
from wellworn_app.access.caller import Ability
from wellworn_app.accounts import settings
from wellworn_app.context import Context, Tx
from wellworn_app.db.rows import Row
from wellworn_app.errors import TooLarge
from wellworn_app.lessons import advice_log
from wellworn_app.lessons.choosing import Choice, choose, line
from wellworn_app.lessons.mining.runs import read_runs
from wellworn_app.lessons.relevance import AT_HAND, Situation, applying, leading, ruled
from wellworn_app.lessons.schemas import (
    Advice,
    AdviceQuery,
    AskedStep,
    KnownFix,
    KnownFixes,
    LessonEvent,
    Moment,
    PassedOver,
    Preview,
)
from wellworn_app.lessons.shelf import Held, Shelves
from wellworn_app.lessons.usefulness.policy import is_held_out
from wellworn_app.sessions import lifecycle, reading, traces
from wellworn_app.sessions.sealed import unseal

_MOST_FIXES = 500


@dataclass(frozen=True)
class _Decision:
    choice: Choice
    moment: Moment
    threshold: float
    held_out: bool | None  # None when no holdout is running

    @property
    def advice(self) -> Advice:
        return Advice(self.choice.text, [each.advised for each in self.choice.served])


async def advise(ctx: Context, query: AdviceQuery, session: Row | None = None) -> Advice:
    decision = await _decide(ctx, query, session)
    eligible = [each for each in decision.choice.weighed if each.eligible]
    if query.session_id and eligible and Ability.RECORD in ctx.caller.abilities:
        # The session or a lesson may have been forgotten in the meantime.
        with contextlib.suppress(asyncpg.ForeignKeyViolationError):
            async with ctx.transaction() as tx:
                await advice_log.record(tx, query, decision.moment, eligible, decision.held_out)
    ctx.audit_later(LessonEvent.ADVISED, query.session_id, lessons=len(decision.choice.served))
    return decision.advice


async def preview(ctx: Context, query: AdviceQuery) -> Preview:
    """What an agent would be given, and what it would not and why. It counts as no use of any lesson."""
    decision = await _decide(ctx, query, None)
    passed = [
        PassedOver(**msgspec.structs.asdict(each.advised), because=each.passed_over)
        for each in sorted(decision.choice.weighed, key=lambda each: -each.score)
        if each.passed_over
    ]
    ctx.audit_later(LessonEvent.READ)
    return Preview(decision.advice.text, decision.advice.lessons, decision.moment, decision.threshold, passed)


async def known_fixes(ctx: Context, project: str | None) -> KnownFixes:
    """For hooks, which match a failure against these without a round trip."""
    now = datetime.now(UTC)
    async with ctx.transaction() as tx:
        shelves = await ctx.runtime.shared(Shelves).current(tx, ctx.caller.readable())
    rivals: dict[str, dict[str, Held]] = {}
    for lesson in sorted(ruled(shelves, project and normalise(project)), key=lambda each: each.space.scope == "mine"):
        if lesson.trigger.signature:
            rivals.setdefault(lesson.trigger.signature, {}).setdefault(lesson.key, lesson)
    fixes = [(lesson, signature) for signature, group in rivals.items() for lesson in leading([*group.values()], now)]
    fixes.sort(key=lambda fix: -fix[0].weight)
    ctx.audit_later(LessonEvent.READ)
    return KnownFixes([KnownFix(lesson.id, line(lesson, lesson.text), key) for lesson, key in fixes[:_MOST_FIXES]])


async def _decide(ctx: Context, query: AdviceQuery, session: Row | None) -> _Decision:
    if len(query.question or "") > limits.QUERY_CHARS:
        raise TooLarge(f"A question holds at most {limits.QUERY_CHARS:,} characters. Shorten it.")
    async with ctx.transaction() as tx:
        if query.session_id and session is None:
            session = await lifecycle.find(tx, query.session_id)
        situation = await _situation(tx, query, session)
        space = reading.scope_space(ctx.caller, session) if session else ctx.caller.writable(None, situation.project)
        in_force = await settings.in_force(tx, space.id)
        shelves = await ctx.runtime.shared(Shelves).current(tx, ctx.caller.readable())
        skip: set[UUID] = set(query.exclude)
        # Someone who asks gets an answer; what is offered unasked is offered once.
        if session and shelves and situation.moment != "start" and not query.question:
            told = await advice_log.delivered_ids(tx, session.id)
        else:
            told = set()
    matchers = [shelf.worded[key] for shelf in shelves for key in (situation.project, None) if key in shelf.worded]
    by_meaning = situation.context.strip() and any(matcher.has_vectors for matcher in matchers)
    vector = await ctx.runtime.embedder.embed_query(redact(situation.context)) if by_meaning else None
    found = [
        each
        for each in applying(shelves, situation, vector)
        if each.lesson.id not in skip and (each.lesson.id not in told or each.why == AT_HAND)
    ]
    threshold = in_force.advice_threshold if query.threshold is None else query.threshold
    seed = str(session.id) if session else None
    held_out = is_held_out(seed, in_force.holdout) if seed and in_force.holdout else None
    choice = choose(found, threshold, query.max_chars, seed, bool(held_out))
    return _Decision(choice, situation.moment, threshold, held_out)


async def _situation(tx: Tx, query: AdviceQuery, session: Row | None) -> Situation:
    step = query.step or AskedStep()
    # Redacted like the steps that lessons were mined from, so that the signatures agree.
    args, result = redact(step.args or "")[: limits.QUERY_CHARS], redact(strip_served(step.result or ""))
    ok = False if step.ok is None and query.moment == "stuck" else step.ok
    failed = failure(parse(args), result, ok) if is_shell(step.tool) else None
    moment = query.moment or ("stuck" if failed or ok is False else "next" if query.step else "start")
    question = strip_served(query.question or "")
    if session and moment == "start" and not question:
        question = (unseal(tx, session.id, session.task) or "")[: limits.QUERY_CHARS]
    return Situation(
        moment,
        project=(query.project and normalise(query.project)) or (session.project if session else None),
        now=datetime.now(UTC),
        question=question,
        context="\n".join(filter(None, [question, args[:300], result[-500:] if moment == "stuck" else ""])),
        signature=failed.signature if failed else None,
        failed=failed.command if failed else None,
        unchecked=await _unchecked(tx, session.id) if session and moment == "done" else frozenset(),
        max_chars=query.max_chars,
    )


async def _unchecked(tx: Tx, session_id: UUID) -> frozenset[str]:
    runs = read_runs(await traces.read(tx, session_id, last=100))
    since = {run.command.purpose or "" for run in runs.commands if run.edits == runs.edits}
    return frozenset({"test", "lint", "format"} - since if runs.edits else ())
