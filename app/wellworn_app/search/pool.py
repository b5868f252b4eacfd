"""One space's candidates, and how each matches the question."""

import numpy as np
from numpy.typing import NDArray

from wellworn_app.llm.embed import Vectors
from wellworn_app.search.decay import strength
from wellworn_app.search.entries import Trait
from wellworn_app.search.keywords import Mask, Matches
from wellworn_app.search.question import Question

# A message of this many terms is no longer small talk.
FULL_MESSAGE = 40
DAY = 86_400


class Pool:
    """Each array has a slot for each of `rows`; slot 0 is no passage."""

    cosine: Vectors
    embedded: Mask
    # Whether there is any reason to return the passage.
    answering: Mask

    def __init__(self, matches: Matches, chosen: Mask, question: Question) -> None:
        index = self.index = matches.index
        self.statistics = matches.statistics
        rows = self.rows = np.concatenate(([0], np.flatnonzero(chosen)))
        slot_of = np.zeros(index.size, np.int32)
        slot_of[rows] = np.arange(len(rows))
        # The slots of each passage's neighbours, as `SpaceIndex.around` orders them.
        self.around = slot_of[index.around(rows)].astype(np.intp)
        self.neighbours = np.count_nonzero(self.around, axis=0).astype(np.float32)
        self.thread = np.unique(index.thread[rows], return_inverse=True)[1]
        self._score_keywords(matches, chosen, slot_of)

        traits = index.traits[rows]
        message = traits & Trait.MESSAGE.value > 0
        self.asks = traits & Trait.ASKS.value > 0
        fullness = np.log1p(np.minimum(index.length[rows], FULL_MESSAGE)) / np.log1p(FULL_MESSAGE)
        # The signals that depend on no other passage.
        self.own: dict[str, NDArray[np.generic]] = {
            "time": np.exp(-question.distance(index.occurred[rows])).astype(np.float32),
            "speaker": index.postings.having(question.speakers, index.size)[rows],
            "tells_when": (traits & Trait.TELLS_TIME.value > 0) & question.asks_when,
            "substance": message * (fullness - 1),
            "opens_thread": message & (index.before[rows] == 0),
            "only_asks": traits & Trait.ENDS_ASKING.value > 0,
            "strength": strength(index.importance[rows], (question.now - index.used[rows]) / DAY),
        }

    def compare(self, vector: Vectors | None) -> None:
        self.cosine = self.index.vectors.cosines(self.rows, vector)
        self.embedded = (self.index.vectors.scales[self.rows] > 0) & (vector is not None)
        self.answering = self.embedded | (self.window > 0) | (self.own["time"] == 1)
        self.answering[0] = False

    def _score_keywords(self, matches: Matches, chosen: Mask, slot_of: NDArray[np.int32]) -> None:
        statistics, found, around = self.statistics, matches.found.within(chosen), self.around
        # How often each term that counts is in each candidate.
        counted = np.flatnonzero(statistics.idf)
        line_of = np.full(len(statistics.idf), len(counted))
        line_of[counted] = np.arange(len(counted))
        counts = np.zeros((len(counted) + 1, len(self.rows)), np.float32)
        counts[line_of[found.which], slot_of[found.rows]] = found.counts
        counts, idf = counts[:-1], statistics.idf[counted]

        length = self.index.length[self.rows]
        self.keyword = self.window = idf @ statistics.saturated(counts, length)
        if around.any():
            window_length = (length + length[around].sum(axis=0)) / (1 + self.neighbours)
            self.window = idf @ statistics.saturated(counts + counts.take(around, axis=1).sum(axis=1), window_length)
        # The share of the query's terms that the passage has, the rarer weighing more.
        self.share = idf @ (counts > 0) / statistics.total_idf
