"""Each turn's conclusion as a private episode, so that its person can search for it."""

from collections.abc import Sequence

from wellworn_app.context import Tx
from wellworn_app.episodes.schemas import NewEpisode
from wellworn_app.facts.sentences import sentences
from wellworn_app.lessons.evidence import provenance
from wellworn_app.sessions.digest import Turn, shortened
from wellworn_app.sessions.models import SessionRow

# An episode's `source` says whether its turn began a task.
TASK, TURN = "task", "turn"
_LONGEST, _MOST_SENTENCES = 900, 14
_SHORTEST = 30  # "Done." concludes nothing


async def conclusion(tx: Tx, session: SessionRow, answer: str) -> str:
    """Shorten an answer, without the sentences that only repeat memory.

    The transaction must not have written anything.
    """
    said = [text[:_LONGEST] for text, _ in sentences(answer[: 8 * _LONGEST])][:_MOST_SENTENCES]
    return shortened(" ".join(await provenance.without_repeats_of_memory(tx, session, said)), _LONGEST)


async def drafts(tx: Tx, session: SessionRow, turns: Sequence[Turn], seen: str) -> list[NewEpisode]:
    """Make an episode of each turn's request and outcome.

    `seen` is what prompts and tools showed the agent. A sentence with a name from memory alone is left out.
    """
    found = []
    for turn in (each for each in turns if each.opens_task or len(each.answer.text or "") >= _SHORTEST):
        text = await conclusion(tx, session, turn.answer.text or "")
        borrowed = {
            name for name, sources in (await provenance.sources_of_names(tx, session, text, seen)).items() if sources
        }
        if borrowed:
            text = " ".join(each for each, _ in sentences(text) if borrowed.isdisjoint(provenance.code_names(each)))
        lines = [f"{label}: {words}" for label, words in (("Asked", turn.asked), ("Outcome", text)) if words]
        if text or (lines and turn.opens_task):
            draft = NewEpisode(
                "\n".join(lines),
                project=session.project,
                occurred_at=min(turn.answer.at or session.last_step_at or session.started_at, session.active_at),
                source=TASK if turn.opens_task else TURN,
                document=f"turn:{session.id}:{turn.answer.seq}",
                agent=session.harness,
                session_id=session.id,
                origin=f"session:{session.id}",  # By this, a trigger forgets it with its session.
            )
            found.append(draft)
    return found
