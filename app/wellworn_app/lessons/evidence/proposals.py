"""Checks and stores the lessons that an agent or a model proposes."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal
from uuid import UUID

import msgspec

from wellworn.advice.words import content_words
from wellworn.trace.own_words import own_words
from wellworn_app.context import Context, Tx
from wellworn_app.errors import Gone, Unprocessable
from wellworn_app.lessons import service, store
from wellworn_app.lessons.advice import log
from wellworn_app.lessons.advice.visible import Visible, visible_in
from wellworn_app.lessons.evidence import intake, provenance, validation
from wellworn_app.lessons.evidence.intake import Piece
from wellworn_app.lessons.kinds.base import Grounds, Statement
from wellworn_app.lessons.kinds.registry import kind_named
from wellworn_app.lessons.schemas import LessonEvent, LessonRef, Recording
from wellworn_app.lessons.tables import lessons
from wellworn_app.sessions import digest, traces
from wellworn_app.sessions import service as sessions
from wellworn_app.sessions.analysis import analyse
from wellworn_app.sessions.encryption import unseal
from wellworn_app.sessions.models import SessionRow
from wellworn_app.sessions.schemas import Step

FORGOTTEN = "it was forgotten"
_WOULD_REPLACE = "It would replace a lesson that a person confirmed."


@dataclass(frozen=True)
class Proposed:
    kind: str
    statement: Statement
    replaces: UUID | None = None
    confirms: UUID | None = None
    """The lesson that it says again, in whatever words."""


@dataclass(frozen=True)
class Vetted:
    piece: Piece
    refusal: str | None


async def record(ctx: Context, session_id: UUID, asked: Recording) -> LessonRef:
    proposed = Proposed(
        asked.kind, msgspec.structs.replace(service.statement_of(asked), everywhere=asked.everywhere), asked.replaces
    )
    [vetted] = await vet(ctx, session_id, [proposed], "agent")
    if vetted.refusal and asked.late:
        vetted = Vetted(replace(vetted.piece, doubt=f"It was not kept, because {vetted.refusal}."), None)

    async def keep_one(tx: Tx) -> LessonRef:
        [kept] = await keep(tx, session_id, [vetted])
        if isinstance(kept, str):
            raise Unprocessable(f"The lesson was not kept: {kept}.")
        return kept

    return await ctx.once(keep_one, LessonRef, "record_lesson", session_id, asked)


async def vet(
    ctx: Context,
    session_id: UUID,
    proposals: Sequence[Proposed],
    source: Literal["agent", "model"],
    unstored: Sequence[Step] = (),
) -> list[Vetted]:
    """Check each proposal against its session. Call it outside any transaction, then `keep` what it gives."""
    if not proposals:
        return []
    async with ctx.transaction() as tx:
        session = await sessions.find(tx, session_id)
        # A model reads a session when it is over; an agent quotes what it has just seen.
        steps = [*await traces.read(tx, session_id, last=None if source == "model" else traces.STRETCH), *unstored]
        visible, given = await visible_in(tx, session.project), await log.entries(tx, session_id)
        to_team = session.scope_space(tx.caller).scope != "mine"
        private = [
            to_team and await provenance.resembles_private_memory(tx, session, p.statement.text) for p in proposals
        ]
        # An agent without hooks sends no prompts, and gives the person's words as the task and the reason.
        beside = [unseal(tx, session_id, each) or "" for each in (session.task, session.reason)]
        had_read = digest.stored(tx, session).read_outside or (
            len(steps) >= traces.STRETCH and session.analysed_seq < steps[0].seq
        )

    def vet_all() -> list[Vetted]:
        analysis = analyse(steps, 0)
        prompts = [step for step in steps if step.kind == "prompt"]
        said = [own_words(step.text or "") for step in prompts if step.via != "program"] + beside[bool(prompts) :]
        told = [lesson.text for lesson in visible.told(given)]
        # With no trace, nothing shows what the agent has read.
        outside = had_read or not steps or any(map(digest.reads_outside, analysis.steps))
        return [
            _vetted(session, each, Grounds(analysis, said, told, outside or is_private), visible, source)
            for each, is_private in zip(proposals, private, strict=True)
        ]

    return await asyncio.to_thread(vet_all)


async def keep(tx: Tx, session_id: UUID, vetted: Sequence[Vetted], *, share: bool = True) -> list[LessonRef | str]:
    """File the proposals that passed. Returns for each its lesson, or why there is none."""
    passed = [each.piece if share else replace(each.piece, team_payload=None) for each in vetted if not each.refusal]
    filings = []
    if passed:
        if not (session := await sessions.get(tx, session_id, lock=True)):
            raise Gone("This session was forgotten, so nothing more is recorded for it.")
        visible, witness = await visible_in(tx, session.project), intake.witness_of(tx, session)
        await store.lock_spaces(tx, filter(None, [tx.caller.mine, witness.scope]))
        # What one person's word gives to others, it gives to a team and never to the whole org.
        if witness.scope and witness.scope.scope != "team":
            passed = [each if each.kind.witnesses > 1 else replace(each, team_payload=None) for each in passed]
        filings = await intake.file(tx, witness, passed, visible)
    kept: list[LessonRef | str] = []
    for each in vetted:
        if each.refusal or not (filed := filings.pop(0)):
            kept.append(each.refusal or FORGOTTEN)
            continue
        same = store.ROWS.where(lessons.c.key == filed.key, lessons.c.project == filed.project)
        found = [
            service.ref(tx, row) for row in await store.read(tx, same.order_by(lessons.c.space_id == tx.caller.mine.id))
        ]
        kept.append(found[0] if found else "it does not read as a lesson that will last")
        tx.audit(LessonEvent.ADDED, found[0].id if found else None, session=str(session_id))
    return kept


def _vetted(
    session: SessionRow, proposed: Proposed, grounds: Grounds, visible: Visible, source: Literal["agent", "model"]
) -> Vetted:
    kind, steps = kind_named(proposed.kind), grounds.analysis.steps
    commit = next((step.commit for step in reversed(steps) if step.commit), None)
    statement = msgspec.structs.replace(proposed.statement, commit=commit if proposed.statement.paths else None)
    payload = service.payload_of(kind, statement)
    old = visible.lessons.get(proposed.replaces) if proposed.replaces else None
    refusal = validation.too_broad(statement) or validation.ungrounded(kind, statement, grounds)
    if proposed.replaces and not old:
        refusal = refusal or "`replaces` names no lesson of this project"
    if old and old.kind.from_people and not kind.from_people:
        refusal = refusal or "only a person's own words replace a rule"
    overturned = [*filter(None, [old]), *visible.contradicted_by(kind, payload)]
    # A planted instruction must not reach a team, not even when two people's agents have read it.
    is_safe = not grounds.read_outside or validation.is_persons(statement, grounds) or not steps
    # A model is shown its person's own lessons, so one person's word must not carry those to the team.
    if source == "model" and kind.witnesses == 1 and _resembles_private(statement, visible):
        is_safe = False
    confirmed = visible.lessons.get(proposed.confirms) if proposed.confirms else None
    piece = Piece(
        kind,
        payload,
        source,
        min(session.last_step_at or session.started_at, datetime.now(UTC)),
        team_payload=kind.for_team(payload, grounds) if is_safe and not statement.everywhere else None,
        former_keys=[confirmed.row.key] if confirmed else (),
        replaces=old.row.key if old else None,
        doubt=_WOULD_REPLACE if any(each.row.confirmed for each in overturned) else None,
    )
    return Vetted(piece, refusal)


def _resembles_private(statement: Statement, visible: Visible) -> bool:
    """Whether it has half the words of a lesson that only its person has, or the other way about."""
    words, held = content_words(statement.text), visible.lessons.values()
    shared = {each.row.key for each in held if each.space.scope != "mine"}
    private = (content_words(each.row.text) for each in held if each.payload and each.row.key not in shared)
    return any(len(words & each) >= max(2, min(len(words), len(each)) / 2) for each in private)
