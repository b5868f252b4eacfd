"""Where a question's terms are in each space, and what each term weighs in BM25."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wellworn_app.llm.embed import Vectors
from wellworn_app.search.index import Filter, SpaceIndex
from wellworn_app.search.postings import Found
from wellworn_app.search.question import MAX_TERMS, Question

Mask = NDArray[np.bool_]

K1, B = 1.2, 0.5
FAIR_TERMS = 2.5


class Statistics(NamedTuple):
    # How many the search covers, in all spaces.
    passages: int
    idf: Vectors
    total_idf: float
    mean_length: float

    @property
    def fair_match(self) -> float:
        """The score of a passage of usual length that has FAIR_TERMS rare terms of the query, or all that it has."""
        return min(self.total_idf, FAIR_TERMS * math.log1p((self.passages - 0.5) / 1.5)) / (1 + K1)

    def saturated(self, counts: Vectors, lengths: NDArray[Any]) -> Vectors:
        saturated: Vectors = counts / (counts + (K1 * (1 - B) + K1 * B / self.mean_length * lengths))
        return saturated


@dataclass(frozen=True, slots=True)
class Matches:
    index: SpaceIndex
    eligible: Mask
    found: Found
    statistics: Statistics


def match(indexes: Sequence[SpaceIndex], question: Question, wanted: Filter) -> list[Matches]:
    """For each space in which the filter lets anything through."""
    spaces = []
    for index in indexes:
        if index.size > 1 and (eligible := index.eligible(wanted)).any():
            spaces.append((index, eligible, index.postings.find(question.keys).within(eligible)))
    if not spaces:
        return []
    statistics = _statistics(spaces, len(question.keys))
    return [Matches(*space, statistics) for space in spaces]


def _statistics(spaces: list[tuple[SpaceIndex, Mask, Found]], term_count: int) -> Statistics:
    """Over exactly the passages that this search may return: what the caller cannot read never moves a score."""
    count = sum(int(np.count_nonzero(eligible)) for _, eligible, _ in spaces)
    length = sum(float(index.length[: index.size] @ eligible) for index, eligible, _ in spaces)
    having = np.sum([np.bincount(found.which, minlength=term_count) for _, _, found in spaces], axis=0)
    # A term that no passage has weighs as the rarest does.
    spread = np.maximum(having, 1)
    idf = np.log1p((count - spread + 0.5) / (spread + 0.5)).astype(np.float32)
    total = float(idf.sum())
    idf[having == 0] = 0
    idf[np.argsort(-idf, kind="stable")[MAX_TERMS:]] = 0
    return Statistics(count, idf, max(total, 1e-6), max(length / count, 1))
