"""The protocol's rules of access, decay and change, as pure functions."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from wellworn_app.cells.models import CellRow
from wellworn_app.cells.schemas import InvalidTransition, Status
from wellworn_app.errors import Throttled
from wellworn_app.search.decay import Numbers, strength

SIMILARITY_WEIGHT, SCORE_WEIGHT = 0.7, 0.3
STALE_BELOW = 0.3
ARCHIVE_AFTER = timedelta(days=30)
RETENTION = timedelta(days=30)
SCORING_EDITS = 5
SCORING_WINDOW = timedelta(hours=1)


def owns(agent: str, cell: CellRow) -> bool:
    return agent in (cell["created_by"], cell["owner_id"])


def may_read(agent: str, cell: CellRow) -> bool:
    return cell["public"] or owns(agent, cell) or any(fnmatchcase(agent, glob) for glob in cell["readable_by"])


def may_write(agent: str, cell: CellRow) -> bool:
    return owns(agent, cell) or any(fnmatchcase(agent, glob) for glob in cell["writable_by"])


def is_searchable(cell: CellRow) -> bool:
    return cell["public"] and cell["status"] in ("active", "stale")


def has_expired(cell: CellRow, now: datetime) -> bool:
    return cell["expires_at"] is not None and cell["expires_at"] <= now


def score(cell: CellRow, now: datetime) -> float:
    return strength(cell["importance"] * cell["confidence"], _idle_days(cell, now), cell["decay_rate"])


def scores(cells: Sequence[CellRow], now: datetime) -> Numbers:
    weights = np.array([cell["importance"] * cell["confidence"] for cell in cells], float)
    rates = np.array([cell["decay_rate"] for cell in cells], float)
    return strength(weights, np.array([_idle_days(cell, now) for cell in cells], float), rates)


def rank(cosines: Numbers, scores: Numbers) -> Numbers:
    ranks: Numbers = SIMILARITY_WEIGHT * np.maximum(cosines, 0) + SCORE_WEIGHT * scores
    return ranks


def _idle_days(cell: CellRow, now: datetime) -> float:
    since: datetime = cell["last_accessed_at"] or cell["created_at"]
    return (now - since).total_seconds() / 86_400


def status_after_decay(cell: CellRow, now: datetime) -> Status:
    """The status that a lifecycle pass gives an active or stale cell."""
    if score(cell, now) >= STALE_BELOW:
        return "active"
    resting = now - (cell["last_updated_at"] or cell["created_at"])
    return "archived" if cell["status"] == "stale" and resting >= ARCHIVE_AFTER else "stale"


def check_transition(current: Status, wanted: Status) -> None:
    if wanted == "deleted":
        raise InvalidTransition("PATCH cannot delete a cell. Archive it, then send DELETE.")
    if current == "archived" != wanted:
        raise InvalidTransition(f"An archived cell cannot become {wanted}. Create a new cell.")


def spend_scoring_edit(edits: Sequence[datetime], now: datetime) -> list[datetime]:
    counted = [at for at in edits if now - at < SCORING_WINDOW]
    if len(counted) >= SCORING_EDITS:
        wait = max(1, math.ceil((SCORING_WINDOW - (now - counted[0])).total_seconds()))
        raise Throttled(f"A cell's scoring may change {SCORING_EDITS} times an hour. Try again in {wait} s.", wait)
    return [*counted, now]


def merge_patch(old: Any, change: Any) -> Any:
    """JSON Merge Patch: objects merge, anything else is replaced, and null removes a key."""
    if not isinstance(change, dict):
        return change
    kept = old if isinstance(old, dict) else {}
    return {
        key: merge_patch(kept.get(key), change[key]) if key in change else kept[key]
        for key in kept | change
        if key not in change or change[key] is not None
    }
