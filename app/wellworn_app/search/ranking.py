"""A passage's score is a weighted sum of signals. Pure: indexes and a question in, an order out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wellworn_app.llm.embed import Vectors
from wellworn_app.search.candidates import Pool, Question, gather
from wellworn_app.search.decay import strength
from wellworn_app.search.entries import Trait
from wellworn_app.search.index import Filter, SpaceIndex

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
# A message of this many terms is no longer small talk.
FULL_MESSAGE = 40
# How many candidates keyword, meaning and time each put forward, in a space too large to score whole.
BREADTH = 100
DAY = 86_400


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


def rank(
    indexes: Sequence[SpaceIndex], question: Question, wanted: Filter, count: int, breadth: int = BREADTH
) -> list[Hit]:
    """The best `count` episodes."""
    breadth = max(breadth, 2 * count)
    while True:
        pools = gather(indexes, question, wanted, breadth)
        hits = _fold(_in_order(score(pools, question)), count)
        # One long document, or one note written many times, can be all of the candidates.
        if len(hits) == count or all(pool.complete for pool in pools):
            return hits
        breadth *= 8


def score(pools: Sequence[Pool], question: Question) -> list[Scored]:
    """Keyword and meaning are each scaled by the query's best in any space, which makes them fit to add.

    A poor best is scaled up only so far, or one stray word in common would outrank a paraphrase.
    """
    if not pools:
        return []
    least = pools[0].fair_match
    keyword = max(least, *(float(pool.keyword.max()) for pool in pools))
    window = max(least, *(float(pool.window.max()) for pool in pools))
    cosine = max(FAIR_COSINE, *(float(pool.cosine.max()) for pool in pools))
    return [Scored(pool, _signals(pool, question, keyword, window, cosine)) for pool in pools]


def _signals(pool: Pool, question: Question, top_keyword: float, top_window: float, top_cosine: float) -> Vectors:
    index, rows = pool.index, pool.rows
    keyword = pool.keyword / top_keyword
    # A passage whose vector is still to come must not lose by it.
    meaning = np.where(pool.embedded, np.maximum(pool.cosine, 0) / top_cosine, keyword)
    match = (keyword + meaning) / 2
    traits = index.traits[rows]
    message = traits & Trait.MESSAGE.value > 0
    beside = np.count_nonzero(pool.around, axis=0)
    threads, thread = np.unique(index.thread[rows], return_inverse=True)
    best_in_thread = np.zeros(len(threads), np.float32)
    np.maximum.at(best_in_thread, thread, match)
    # An episode with no neighbours is its own context, so that notes and messages compare fairly.
    signals = {
        "keyword": keyword,
        "meaning": meaning,
        "keyword_around": pool.window / top_window,
        "meaning_around": np.where(beside, meaning[pool.around].sum(axis=0) / np.maximum(beside, 1), meaning),
        "answers": (match * (traits & Trait.ASKS.value > 0))[pool.around[0]],
        "thread": np.where(beside, best_in_thread[thread], match),
        "time": pool.timely,
        "speaker": pool.named,
        "tells_when": (traits & Trait.TELLS_TIME.value > 0) & question.asks_when,
        "substance": message * (np.log1p(np.minimum(index.length[rows], FULL_MESSAGE)) / np.log1p(FULL_MESSAGE) - 1),
        "opens_thread": message & (index.before[rows] == 0),
        "only_asks": traits & Trait.ENDS_ASKING.value > 0,
        "strength": strength(index.importance[rows], (question.now - index.used[rows]) / DAY),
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
