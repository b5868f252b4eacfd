"""Lessons in a model's words, the agent's or the server's. Models propose; this decides."""

from collections.abc import Sequence

from sqlalchemy import select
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
    verdicts, kept = [], []
    for each in (prose(proposal.when, proposal.text) for proposal in proposals):
        buried = await tombstones.buried(tx, [settling.grave(tx.caller.mine, session.project, each.key)])
        verdicts.append("it was forgotten" if buried else objection(each, [(said, steps)], served))
        kept += [] if verdicts[-1] else [(each, [session])]
    await record(tx, kept, "agent")
    return verdicts


async def record(tx: Tx, lessons: Sequence[tuple[Prose, Sequence[Row]]], source: str) -> None:
    """Each lesson comes with the sessions that it was drawn from, which share one project and one scope."""
    if not lessons:
        return
    first = lessons[0][1][0]
    for space in spaces_taught(tx.caller, first):
        async with settling.comparing(tx, space) as revision:
            keys = set()
            for lesson, sessions in lessons:
                filed = (
                    await _filed(tx, space, first.project, lesson)
                    if source != "model" or space.scope != "mine"
                    else lesson
                )
                new = insert(candidates).values([candidate_row(tx, each, space, filed, source) for each in sessions])
                key = ["session_id", "space_id", "key"]
                await tx.execute(new.on_conflict_do_update(index_elements=key, set_={"sealed": new.excluded.sealed}))
                keys.add(filed.key)
            await settling.settle(tx, space, revision, first.project, keys)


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
