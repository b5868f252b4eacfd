"""Ranks cells by the protocol's formula."""

from collections.abc import Sequence
from datetime import UTC, datetime
from uuid import UUID

import numpy as np

from wellworn_app.cells import rules
from wellworn_app.cells.models import CellRow
from wellworn_app.llm.embed import Vectors
from wellworn_app.search.index import SpaceIndex
from wellworn_app.search.matrix import Rows


class RankedCell(CellRow):
    episode: bytes
    """`episode_id`, as the index holds it."""


class Candidates:
    """Candidate cells with their passages, ready to rank. Only `best` needs the query's vector."""

    def __init__(self, cells: Sequence[RankedCell], index: SpaceIndex, passages: Rows) -> None:
        self._cells, self._index = cells, index
        self._scores = rules.scores(cells, datetime.now(UTC))
        places = {cell["episode"]: place for place, cell in enumerate(cells)}
        # The second half of an id is random, so it rules out nearly all other passages in one pass.
        halves = np.sort(np.frombuffer(b"".join(places), np.int64)[1::2])
        theirs = index.episode.view(np.int64)[2 * passages + 1]
        self._passages = passages[halves.searchsorted(theirs) < halves.searchsorted(theirs, "right")]
        self._places = np.array([places.get(each, -1) for each in index.episode[self._passages].tolist()], np.intp)

    def best(self, vector: Vectors, count: int) -> list[tuple[float, UUID]]:
        """Return the top cells' ranks and ids.

        A cell is as close as its closest passage; in a tie the older comes first.
        """
        closeness = np.zeros(len(self._cells) + 1, np.float32)
        np.maximum.at(closeness, self._places, self._index.vectors.cosines(self._passages, vector))
        ranks = rules.rank(closeness[:-1], self._scores)
        least = np.partition(ranks, -count)[-count] if count < len(ranks) else -np.inf
        leading = [(float(ranks[at]), self._cells[at]["id"]) for at in np.flatnonzero(ranks >= least).tolist()]
        return sorted(leading, key=lambda each: (-each[0], each[1]))[:count]
