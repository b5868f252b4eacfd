"""How a session went, by each source that can tell. A person's rating outranks all the others."""

from collections.abc import Sequence
from statistics import fmean
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert

from wellworn_app.context import Tx
from wellworn_app.db.rows import to_struct
from wellworn_app.sessions.models import SessionRow
from wellworn_app.sessions.schemas import Fate, RewardSource, SourcedReward, Task
from wellworn_app.sessions.tables import rewards

# As a share of a person's rating.
WEIGHTS: dict[RewardSource, float] = {"person": 1.0, "model": 0.3, "branch": 0.25, "pushback": 0.15, "commit": 0.05}
_WORTH: dict[Fate, float] = {"merged": 0.5, "survived": 1, "reverted": -1}


async def record(tx: Tx, session_id: UUID, source: RewardSource, value: float) -> None:
    """Store a session's reward from one source, in place of that source's earlier one."""
    values = {"value": value, "weight": WEIGHTS[source], "at": func.now()}
    new = insert(rewards).values(**tx.caller.mine.columns, session_id=session_id, source=source, **values)
    await tx.execute(new.on_conflict_do_update(index_elements=rewards.primary_key.columns, set_=values))


async def infer(tx: Tx, session_id: UUID, tasks: Sequence[Task]) -> None:
    """Infer rewards from a session's tasks. That nobody objected, or that nothing was committed, shows nothing."""
    if any(task.pushed_back for task in tasks):
        await record(tx, session_id, "pushback", -fmean(task.pushed_back for task in tasks))
    if any(task.committed for task in tasks):
        await record(tx, session_id, "commit", 1)
    if fates := [_WORTH[each.fate] for task in tasks for each in task.commits if each.fate]:
        await record(tx, session_id, "branch", fmean(fates))


async def of_session(tx: Tx, session: SessionRow) -> list[SourcedReward]:
    """List a session's rewards, the person's rating first."""
    rows = await tx.all(select(rewards).where(rewards.c.session_id == session.id).order_by(rewards.c.at))
    rated = [] if session.reward is None else [SourcedReward("person", session.reward, WEIGHTS["person"])]
    return rated + [to_struct(row, SourcedReward) for row in rows]


def for_lessons(given: list[SourcedReward]) -> SourcedReward | None:
    """The reward by which lessons are withheld and paused.

    Inferred rewards may temper a judgement, but never stand for one. Nearly every session has them, and they tell more
    of how hard its task was than of its advice.
    """
    return overall(given) if any(each.source in ("person", "model") for each in given) else None


def overall(given: list[SourcedReward]) -> SourcedReward | None:
    """The person's rating or else the others' weighted mean, which weighs as much as the best of them."""
    if not given or given[0].source == "person":
        return given[0] if given else None
    best = max(given, key=lambda each: each.weight)
    mean = sum(each.value * each.weight for each in given) / sum(each.weight for each in given)
    return SourcedReward(best.source, mean, best.weight)
