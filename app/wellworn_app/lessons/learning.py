"""Mines a session's new turns for evidence, and records how the advice fared in them."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from uuid import UUID

from msgspec.structs import replace

from wellworn_app.context import Tx
from wellworn_app.lessons import store
from wellworn_app.lessons.advice import log
from wellworn_app.lessons.advice.visible import Visible
from wellworn_app.lessons.evidence import intake
from wellworn_app.lessons.evidence.intake import Piece
from wellworn_app.lessons.kinds.registry import all_kinds
from wellworn_app.lessons.usefulness import repeats, trials
from wellworn_app.lessons.usefulness.repeats import Sighting
from wellworn_app.sessions import rewards
from wellworn_app.sessions.analysis import Analysis
from wellworn_app.sessions.models import SessionRow

_MOST_OF_A_KIND = 40


@dataclass(frozen=True)
class Shown:
    pieces: Sequence[Piece]
    tried: dict[UUID, bool]
    """For each lesson that was put to the test, whether it held."""
    errors: Sequence[Sighting]


def read(session: SessionRow, analysis: Analysis, visible: Visible, logged: Collection[UUID]) -> Shown:
    """Mine the new turns, and see how the lessons fared in them. It is pure, so that it can run off the event loop."""
    pieces, said_again = [], []
    first_call = min((step.seq for step in analysis.steps if step.kind == "tool"), default=math.inf)
    for kind in all_kinds().values():
        found = [each for each in kind.mine(analysis) if each.step.seq >= analysis.first_seq]
        for each in list({kind.key(each.payload): each for each in found}.values())[-_MOST_OF_A_KIND:]:
            step = each.step
            piece = Piece(
                kind,
                each.payload,
                "mined",
                session.time_of(step),
                team_payload=each.payload,
                catching_up=step.seq < session.catch_up_seq,
                # A fork's transcript repeats its parent's steps, times and all.
                event=intake.number(f"{step.at.timestamp()} {step.text or step.args}") if step.at else None,
                former_keys=each.former_keys,
            )
            pieces.append(piece)
            if kind.from_people and step.seq > first_call and (rule := visible.lesson_for(kind, each.payload)):
                said_again += [rule.row.id] * (rule.row.id in logged and rule.row.created_at < session.started_at)
    heads = {run.command.head for run in analysis.runs}
    watched = [each for each in visible.watched if each.row.created_at < session.started_at and each.is_tried_by(heads)]
    watched += [visible.lessons[each] for each in logged if each in visible.lessons]
    tried = {each.row.id: each.kind.tried(each.statement, analysis) for each in watched}
    held = {key: held for key, held in tried.items() if held is not None}
    # A rule that the agent had, and that its person still had to say, was not kept.
    return Shown(pieces, held | dict.fromkeys(said_again, False), repeats.errors_in(session, analysis))


async def record(tx: Tx, session: SessionRow, shown: Shown, visible: Visible, new_errors: Collection[str]) -> None:
    """File what was `read`, and bring the session's trials and result up to date with its log and rewards."""
    given = await log.entries(tx, session.id)
    told = visible.told(given)
    witness, rewarded = intake.witness_of(tx, session, told), await rewards.of_session(tx, session)
    is_counted = session.analysed_seq >= session.catch_up_seq
    tried = shown.tried if is_counted else {}
    changes = await trials.changes(tx, session, visible, given, tried, rewards.for_lessons(rewarded))
    taught = [tx.caller.mine, witness.scope] if shown.pieces else []
    await store.lock_spaces(tx, filter(None, [*taught, *(change.lesson.space for change in changes)]))
    filings = await intake.file(tx, witness, shown.pieces, visible) if shown.pieces else []
    await trials.record(tx, session, changes)
    said = [(piece, each) for piece, each in zip(shown.pieces, filings, strict=True) if each and piece.kind.from_people]
    seen = [*shown.errors, *(Sighting("correction", each.key, 0, piece.at) for piece, each in said)]
    earlier = (each for each in visible.served if each.row.created_at < session.started_at) if seen else ()
    known = {key for each in earlier for key in (each.row.key, each.on.signature)}
    space = session.scope_space(tx.caller) if is_counted else tx.caller.mine
    await repeats.record(tx, space, session, [replace(each, known=each.key in known) for each in seen])
    if is_counted:
        said_again = known.intersection(each.key for _, each in said if each.is_new)
        counts = len(new_errors), len(known.intersection(new_errors)), len(said_again)
        await trials.record_result(tx, session, given, rewards.overall(rewarded), *counts)
