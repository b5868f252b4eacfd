"""Which of a space's passages are worth scoring."""

import numpy as np

from wellworn_app.llm.embed import Vectors
from wellworn_app.search.keywords import Mask, Matches
from wellworn_app.search.matrix import best
from wellworn_app.search.pool import Pool
from wellworn_app.search.question import Question

# A space is scored whole while it is at most this many times the breadth.
WHOLE = 8


class Candidates:
    """Made while the query is being embedded, so it does at once all that needs no vector.

    In a large space they are the best by keyword and by meaning, the same again among what the query's dates and names
    select, and the neighbours of all those.
    """

    def __init__(self, matches: Matches, question: Question, breadth: int) -> None:
        self._matches, self._question, self._breadth = matches, question, breadth
        self.complete = bool(np.count_nonzero(matches.eligible) <= WHOLE * breadth)
        if self.complete:
            self._whole = Pool(matches, matches.eligible, question)
        else:
            self._groups = self._selected()
            self._chosen = self._best_by_keyword()

    @property
    def outgrown(self) -> bool:
        """Whether another search has added passages to the index since."""
        return not self.complete and self._matches.index.size != len(self._matches.eligible)

    def pool(self, vector: Vectors | None) -> Pool:
        if vector is not None and len(vector) != self._matches.index.vectors.width:
            vector = None
        pool = self._whole if self.complete else Pool(self._matches, self._with_nearest(vector), self._question)
        pool.compare(vector)
        return pool

    def _selected(self) -> list[Mask]:
        index, eligible = self._matches.index, self._matches.eligible
        groups = [eligible]
        if len(self._question.periods):
            groups.append(eligible & (self._question.distance(index.occurred[: index.size]) <= 1))
        if (named := eligible & index.postings.having(self._question.speakers, index.size)).any():
            groups.append(named & groups[-1])
        return groups

    def _best_by_keyword(self) -> Mask:
        index, found, statistics = self._matches.index, self._matches.found, self._matches.statistics
        parts = statistics.idf[found.which] * statistics.saturated(found.counts, index.length[found.rows])
        keyword = np.bincount(found.rows, parts, index.size)
        chosen = np.zeros(index.size, np.bool_)
        for group in self._groups:
            rows = np.flatnonzero(group & (keyword > 0))
            chosen[rows[best(keyword[rows], 2 * self._breadth)]] = True
        return chosen

    def _with_nearest(self, vector: Vectors | None) -> Mask:
        index, eligible, chosen = self._matches.index, self._matches.eligible, self._chosen
        for group in self._groups:
            if vector is not None:
                chosen[index.vectors.nearest(group, vector, 2 * self._breadth)] = True
            elif group is not eligible:
                chosen[np.flatnonzero(group)[-self._breadth :]] = True
        chosen[index.around(np.flatnonzero(chosen))] = True
        return chosen & eligible
