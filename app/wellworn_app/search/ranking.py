"""A passage's score is a weighted sum of signals. Pure: indexes and a question in, an order out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wellworn_app.llm.embed import Vectors
from wellworn_app.search.candidates import Candidates
from wellworn_app.search.index import Filter, SpaceIndex
from wellworn_app.search.keywords import match
from wellworn_app.search.pool import Pool
from wellworn_app.search.question import Question

# From `python -m benchmarks.ranking`, but for `strength`, which is chosen to do little more than break ties.
WEIGHTS = {
    "keyword": 1.9,
    "meaning": 2.5,
    "keyword_around": 3.9,
    "meaning_around": 1.5,
    "answers": 2.2,
    "thread": 3.4,
    "time": 4.7,
    "speaker": 2.1,
    "tells_when": 2.3,
    "substance": 2.6,
    "opens_thread": 0.9,
    "only_asks": -0.5,
    "strength": 0.2,
}
# Scaled so that a lone episode that is the best by both keyword and meaning scores 1.
_WEIGHTS = np.array(list(WEIGHTS.values()), np.float32) / sum(
    WEIGHTS[name] for name in ("keyword", "meaning", "keyword_around", "meaning_around", "thread")
)
FAIR_COSINE = 0.2
# How many candidates keyword, meaning and time each put forward, in a space too large to score whole.
BREADTH = 100


class Scored(NamedTuple):
    pool: Pool
    # A row for each of WEIGHTS, and a column for each of the pool's passages.
    signals: Vectors


@dataclass(slots=True)
class Hit:
    """An episode's best passage."""

    pool: Pool
    slot: int
    passage: int
    score: float
    signals: Vectors
    # The episodes that repeat it, as the bytes of their ids.
    repeats: list[bytes] = field(default_factory=list)

    def explained(self) -> dict[str, float]:
        """What each signal adds to the score."""
        parts = dict(zip(WEIGHTS, (self.signals * _WEIGHTS).tolist(), strict=True))
        if not self.pool.embedded[self.slot]:
            for stood_in, missing in (("keyword", "meaning"), ("keyword_around", "meaning_around")):
                parts[stood_in], parts[missing] = parts[stood_in] + parts[missing], 0
        return {name: round(part, 4) + 0.0 for name, part in parts.items()}


class Ranking:
    """The best `count` episodes, in two steps: the first needs no vector, so it runs while the query is embedded."""

    def __init__(
        self, indexes: Sequence[SpaceIndex], question: Question, wanted: Filter, count: int, breadth: int = BREADTH
    ) -> None:
        self._asked = indexes, question, wanted, count
        self._count, self._breadth = count, max(breadth, 2 * count)
        self._spaces = [Candidates(each, question, self._breadth) for each in match(indexes, question, wanted)]

    def scored(self, vector: Vectors | None) -> list[Scored]:
        return _score([space.pool(vector) for space in self._spaces])

    def best(self, vector: Vectors | None) -> list[Hit]:
        if any(space.outgrown for space in self._spaces):
            return Ranking(*self._asked, self._breadth).best(vector)
        hits = _fold(_in_order(self.scored(vector)), self._count)
        if len(hits) == self._count or all(space.complete for space in self._spaces):
            return hits
        # One long document, or one note written many times, can be all of the candidates.
        return Ranking(*self._asked, 8 * self._breadth).best(vector)


def _score(pools: Sequence[Pool]) -> list[Scored]:
    """Keyword and meaning are each scaled by the query's best in any space, which makes them fit to add.

    A poor best is scaled up only so far, or one stray word in common would outrank a paraphrase.
    """
    if not pools:
        return []
    least = pools[0].statistics.fair_match
    keyword = max(least, *(float(pool.keyword.max()) for pool in pools))
    window = max(least, *(float(pool.window.max()) for pool in pools))
    cosine = max(FAIR_COSINE, *(float(pool.cosine.max()) for pool in pools))
    return [Scored(pool, _signals(pool, keyword, window, cosine)) for pool in pools]


def _signals(pool: Pool, top_keyword: float, top_window: float, top_cosine: float) -> Vectors:
    keyword = pool.keyword / top_keyword
    # A passage whose vector is still to come must not lose by it.
    meaning = np.where(pool.embedded, np.maximum(pool.cosine, 0) / top_cosine, keyword)
    both = (keyword + meaning) / 2
    best_in_thread = np.zeros_like(both)
    np.maximum.at(best_in_thread, pool.thread, both)
    # An episode with no neighbours is its own context, so that notes and messages compare fairly.
    alone = pool.neighbours == 0
    signals = pool.own | {
        "keyword": keyword,
        "meaning": meaning,
        "keyword_around": pool.window / top_window,
        "meaning_around": np.where(alone, meaning, meaning[pool.around].sum(axis=0) / (pool.neighbours + alone)),
        "answers": (both * pool.asks)[pool.around[0]],
        "thread": np.where(alone, both, best_in_thread[pool.thread]),
    }
    return np.array([signals[name] for name in WEIGHTS], np.float32)


def _in_order(scored: Sequence[Scored]) -> Iterator[Hit]:
    """Best first; of equals, the newest."""
    if not scored:
        return
    slots: list[NDArray[np.intp]] = [np.flatnonzero(each.pool.answering) for each in scored]
    pairs = list(zip(scored, slots, strict=True))
    # Rounded, so that equal passages are equal wherever they stand in the arrays.
    scores = np.concatenate([(_WEIGHTS @ each.signals)[own] for each, own in pairs]).astype(np.float64).round(5)
    ids = np.concatenate([each.pool.index.id[each.pool.rows[own]] for each, own in pairs])
    source = np.repeat(np.arange(len(scored)), [len(own) for own in slots])
    slot = np.concatenate(slots)
    for at in np.lexsort((-ids, -scores)):
        pool, signals = scored[source[at]]
        yield Hit(pool, int(slot[at]), int(ids[at]), float(scores[at]), signals[:, slot[at]])


def _fold(hits: Iterator[Hit], count: int) -> list[Hit]:
    kept: dict[int, Hit] = {}
    seen = set()
    for hit in hits:
        index, row = hit.pool.index, hit.pool.rows[hit.slot]
        episode, wording = index.episode[row].tobytes(), int(index.wording[row])
        if episode in seen:
            continue
        seen.add(episode)
        if wording in kept:
            kept[wording].repeats.append(episode)
        elif len(kept) < count:
            kept[wording] = hit
        else:
            break
    return list(kept.values())
