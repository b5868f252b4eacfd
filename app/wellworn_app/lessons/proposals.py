"""Lessons in a model's words, the agent's or the server's. Models propose; this decides."""

import asyncio
from collections.abc import Sequence

from sqlalchemy import delete, select, update
from sqlalchemy.dialects.postgresql import insert

from wellworn.fence import strip_served
from wellworn.redaction import redact
from wellworn_app.access import tombstones
from wellworn_app.access.caller import Space
from wellworn_app.context import Tx
from wellworn_app.db.rows import Row
from wellworn_app.lessons import advice_log, settling
from wellworn_app.lessons.learning import candidate_row, spaces_taught
from wellworn_app.lessons.mining.agreement import contains
from wellworn_app.lessons.mining.candidates import Prose, prose_key
from wellworn_app.lessons.mining.vetting import objection
from wellworn_app.lessons.schemas import Proposal
from wellworn_app.lessons.shelf import revise
from wellworn_app.lessons.tables import candidates
from wellworn_app.sessions import traces
from wellworn_app.sessions.sealed import unseal

_MOST_COMPARED = 500


def prose(when: str, text: str) -> Prose:
    when, text = (" ".join(redact(strip_served(words)).split()) for words in (when, text))
    return Prose(when, text, prose_key(text))


async def propose(tx: Tx, session: Row, proposals: Sequence[Proposal]) -> list[str | None]:
    """For each of an agent's own proposals, why it was not kept, or None."""
    if not proposals:
        return []
    steps = await traces.read(tx, session.id)
    said = unseal(tx, session.id, session.task) or ""
    served = [entry.text for entry in await advice_log.entries(tx, session.id) if entry.status == "delivered"]
    await take_turns(tx, session)
    verdicts = []
    for each in (prose(proposal.when, proposal.text) for proposal in proposals):
        buried = await tombstones.buried(tx, [settling.tombstone(tx.caller.mine, session.project, each.key)])
        verdicts.append(
            "it was forgotten" if buried else await asyncio.to_thread(objection, each, [(said, steps)], served)
        )
        if not verdicts[-1]:
            await record(tx, each, [session], "agent")
    return verdicts


async def take_turns(tx: Tx, session: Row) -> None:
    """Always in the same order, so that two writers cannot wait for each other."""
    for space in spaces_taught(tx.caller, session):
        await revise(tx, space)


async def record(
    tx: Tx,
    lesson: Prose,
    sessions: Sequence[Row],
    source: str,
    *,
    also_seen: Sequence[Row] = (),
    replacing: str | None = None,
) -> None:
    """The sessions share a project and a scope. Those `also_seen` lend no support, but forgetting one still counts."""
    project = sessions[0].project
    for space in spaces_taught(tx.caller, sessions[0]):
        async with settling.comparing(tx, space) as revision:
            if replacing and space.scope == "mine":
                filed = Prose(lesson.when, lesson.text, replacing)
                await _reword(tx, space, project, filed)
            else:
                filed = await _filed(tx, space, project, lesson)
            rows = [candidate_row(tx, each, space, filed, source) for each in sessions]
            rows += [candidate_row(tx, each, space, filed, source) | {"echo": True} for each in also_seen]
            new = insert(candidates).values(rows)
            again = {"sealed": new.excluded.sealed, "echo": candidates.c.echo & new.excluded.echo}
            await tx.execute(new.on_conflict_do_update(index_elements=["session_id", "space_id", "key"], set_=again))
            await settling.settle(tx, space, revision, project, [filed.key])


async def retract(tx: Tx, session: Row, lesson: Prose) -> None:
    """Take back this person's word for a lesson in the space that the session shares with others."""
    for space in set(spaces_taught(tx.caller, session)) - {tx.caller.mine}:
        async with settling.comparing(tx, space) as revision:
            key = (await _filed(tx, space, session.project, lesson)).key
            cast = settling.cast_for(space.id, session.project, key)
            await tx.execute(delete(candidates).where(cast, candidates.c.member_id == session.space_id))
            await settling.settle(tx, space, revision, session.project, [key])


async def _reword(tx: Tx, space: Space, project: str | None, lesson: Prose) -> None:
    """The sessions behind the old words stay behind the new ones."""
    cast = settling.cast_for(space.id, project, lesson.key)
    for row in await tx.all(select(candidates.c.session_id.label("id")).where(cast)):
        reworded = update(candidates).values(sealed=settling.seal(tx, row, lesson), source="model")
        await tx.execute(reworded.where(cast, candidates.c.session_id == row.id))


async def _filed(tx: Tx, space: Space, project: str | None, lesson: Prose) -> Prose:
    """Under the key of an earlier candidate that says the same, if there is one."""
    earlier = select(candidates).where(
        candidates.c.space_id == space.id,
        settling.in_project(candidates.c.project, project),
        candidates.c.source != "mined",
    )
    for row in await tx.all(earlier.order_by(candidates.c.at.desc()).limit(_MOST_COMPARED)):
        other = settling.unseal(tx, row)
        if isinstance(other, Prose) and (contains(other, lesson) or contains(lesson, other)):
            return Prose(lesson.when, lesson.text, row.key)
    return lesson
