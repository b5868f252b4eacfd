from datetime import UTC, datetime
from uuid import UUID

import numpy as np
import pytest

from wellworn_app.cells import finding


class Cells:
    """Stands in for the database, and counts the rows that were fetched."""

    def __init__(self, rows):
        self.rows, self.fetched = rows, 0

    async def fetch(self, tail="", episodes=None):
        found = list(self.rows.values()) if episodes is None else [self.rows[e] for e in episodes if e in self.rows]
        self.fetched += len(found)
        return found

    def readable(self, rows):
        return rows


@pytest.mark.parametrize("share", [1, 0.1, 0.002])
@pytest.mark.parametrize("spread", [0.02, 0.15])
async def test_skipping_far_cells_never_changes_the_best(share, spread):
    rng = np.random.default_rng(3)
    episodes = np.frombuffer(rng.bytes(16 * 3000), "V16")
    cosines = np.sort(rng.normal(0.2, spread, 3000).astype(np.float32))[::-1]
    fixed = {"confidence": 1, "decay_rate": 0, "last_accessed_at": datetime.now(UTC)}
    rows = {
        episode.hex(): {"id": UUID(bytes=episode), "episode": episode, "importance": rng.random(), **fixed}
        for episode in episodes.tolist()
        if rng.random() < share
    }
    cosine = dict(zip(episodes.tolist(), cosines.tolist(), strict=True))
    by_formula = sorted(rows.values(), key=lambda row: -0.7 * max(0, cosine[row["episode"]]) - 0.3 * row["importance"])

    cells = Cells(rows)
    best = await finding._best(cells, episodes, cosines, 11, ceiling=1)
    assert [id for _, id in best[:11]] == [row["id"] for row in by_formula[:11]]
    assert cells.fetched < 1000 or spread < 0.1
