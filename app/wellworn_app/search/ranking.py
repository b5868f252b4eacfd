"""Ranking: indexes and a query in, the best episodes out. Pure functions over arrays.

A `Selection` is what a filter lets through of one space, and `match` finds the query's terms there. `Candidates` picks
the passages worth scoring, a `Pool` measures them, and a passage's score is a weighted sum of those signals.
"""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, proxy

import numpy as np
from numpy.typing import NDArray

from wellworn_app.llm.embed import Vectors
from wellworn_app.search.decay import strength
from wellworn_app.search.index import Filter, Found, SpaceIndex
from wellworn_app.search.matrix import best
from wellworn_app.search.passages import Trait
from wellworn_app.search.query import MAX_TERMS, Query

Mask = NDArray[np.bool_]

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
_LINE = {name: line for line, name in enumerate(WEIGHTS)}
# A space is scored whole while it is at most this many times the breadth.
WHOLE = 8
# A message of this many terms is no longer small talk.
FULL_MESSAGE = 40
DAY = 86_400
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


class Layout:
    """The arrays about some passages that no query changes. Each has a slot for each passage; slot 0 is none."""

    def __init__(self, index: SpaceIndex, chosen: Mask) -> None:
        rows = self.rows = np.concatenate(([0], np.flatnonzero(chosen)))
        self.slot_of = np.zeros(index.size, np.int32)
        self.slot_of[rows] = np.arange(len(rows))
        self.ids, self.length, self.occurred = index.id[rows], index.length[rows], index.occurred[rows]
        self.importance, self.used = index.importance[rows], index.used[rows]
        # The slots of each passage's neighbours, as `SpaceIndex.around` orders them.
        self.around = self.slot_of[index.around(rows)].astype(np.intp)
        neighbours = np.count_nonzero(self.around, axis=0).astype(np.float32)
        self.has_threads = bool(neighbours.any())
        # An episode with no neighbours is its own context, so that notes and messages compare fairly.
        self.alone = neighbours == 0
        self.context_size = neighbours + self.alone
        self.window_length = (self.length + self.length[self.around].sum(axis=0)) / (1 + neighbours)
        self.thread = np.unique(index.thread[rows], return_inverse=True)[1]

        traits = index.traits[rows]
        message = traits & Trait.MESSAGE.value > 0
        self.asks, self.tells_time = traits & Trait.ASKS.value > 0, traits & Trait.TELLS_TIME.value > 0
        fullness = np.log1p(np.minimum(self.length, FULL_MESSAGE)) / np.log1p(FULL_MESSAGE)
        self.signals = np.zeros((len(WEIGHTS), len(rows)), np.float32)
        self.signals[_LINE["substance"]] = message * (fullness - 1)
        self.signals[_LINE["opens_thread"]] = message & (index.before[rows] == 0)
        self.signals[_LINE["only_asks"]] = traits & Trait.ENDS_ASKING.value > 0


class Selection:
    """The passages of an index that a filter lets through."""

    def __init__(self, index: SpaceIndex, wanted: Filter) -> None:
        # Weakly, or `_selections` would keep the index alive.
        self._index, self.key = proxy(index), (index.version, wanted)
        self.eligible = index.eligible(wanted)
        self.count = int(np.count_nonzero(self.eligible))
        self.length = float(index.length[: index.size] @ self.eligible)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self._index, self.eligible)


# The last of each index. A person or an agent searches one project again and again.
_selections = WeakKeyDictionary[SpaceIndex, Selection]()


def _select(index: SpaceIndex, wanted: Filter) -> Selection:
    selection = _selections.get(index)
    if selection is None or selection.key != (index.version, wanted):
        selection = _selections[index] = Selection(index, wanted)
    return selection


@dataclass(frozen=True, slots=True)
class Matches:
    index: SpaceIndex
    selection: Selection
    found: Found
    statistics: Statistics


def match(indexes: Sequence[SpaceIndex], query: Query, wanted: Filter) -> list[Matches]:
    """Find the query's terms in each space in which the filter lets anything through."""
    spaces = []
    for index in indexes:
        if index.size > 1 and (selection := _select(index, wanted)).count:
            spaces.append((index, selection, index.postings.find(query.keys).within(selection.eligible)))
    if not spaces:
        return []
    statistics = _statistics(spaces, len(query.keys))
    return [Matches(*space, statistics) for space in spaces]


def _statistics(spaces: list[tuple[SpaceIndex, Selection, Found]], term_count: int) -> Statistics:
    """BM25's statistics, over only the passages that this search may return, so that no hidden one moves a score."""
    count = sum(selection.count for _, selection, _ in spaces)
    length = sum(selection.length for _, selection, _ in spaces)
    counted = (np.bincount(found.which, minlength=term_count).tolist() for _, _, found in spaces)
    having = [sum(each) for each in zip(*counted, strict=True)]
    # A term that no passage has weighs as the rarest does.
    weights = [math.log1p((count - max(each, 1) + 0.5) / (max(each, 1) + 0.5)) for each in having]
    idf = np.array([weight if each else 0 for weight, each in zip(weights, having, strict=True)], np.float32)
    if term_count > MAX_TERMS:
        idf[np.argsort(-idf, kind="stable")[MAX_TERMS:]] = 0
    return Statistics(count, idf, max(sum(weights), 1e-6), max(length / count, 1))


class Pool:
    """How the passages of a `Layout` match the query."""

    cosine: Vectors
    embedded: Mask
    # Whether there is any reason to return the passage.
    answering: Mask

    def __init__(self, matches: Matches, layout: Layout, found: Found, query: Query) -> None:
        self.index, self.statistics, self.layout, self.rows = matches.index, matches.statistics, layout, layout.rows
        self._score_keywords(found)
        # A line for each of WEIGHTS. Those that are scaled by other passages are filled in by `_score`.
        signals = self.signals = layout.signals.copy()
        signals[_LINE["strength"]] = strength(layout.importance, (query.now.timestamp() - layout.used) / DAY)
        signals[_LINE["speaker"]] = self.index.postings.having(query.speakers, self.index.size)[self.rows]
        if query.asks_when:
            signals[_LINE["tells_when"]] = layout.tells_time
        if len(query.periods):
            signals[_LINE["time"]] = np.exp(-query.distance(layout.occurred))

    def compare(self, vector: Vectors | None) -> None:
        self.cosine = self.index.vectors.cosines(self.rows, vector)
        self.embedded = (self.index.vectors.scales[self.rows] > 0) & (vector is not None)
        self.answering = self.embedded | (self.window > 0) | (self.signals[_LINE["time"]] == 1)
        self.answering[0] = False

    def share(self, slot: int) -> float:
        """The share of the query's terms that a passage has, the rarer weighing more."""
        return float(self._idf @ (self._counts[:, slot] > 0)) / self.statistics.total_idf

    def _score_keywords(self, found: Found) -> None:
        statistics, layout = self.statistics, self.layout
        # How often each term that counts is in each candidate. The other terms share a last line.
        (counted,) = statistics.idf.nonzero()
        line_of = np.full(len(statistics.idf), len(counted))
        line_of[counted] = np.arange(len(counted))
        counts = np.zeros((len(counted) + 1, len(self.rows)), np.float32)
        counts[line_of[found.which], layout.slot_of[found.rows]] = found.counts
        counts, idf = self._counts, self._idf = counts[:-1], statistics.idf[counted]

        self.keyword = self.window = idf @ statistics.saturated(counts, layout.length)
        if layout.has_threads:
            nearby = counts + counts.take(layout.around, axis=1).sum(axis=1)
            self.window = idf @ statistics.saturated(nearby, layout.window_length)


class Candidates:
    """The passages worth scoring. All that needs no vector is done at once, while the query is being embedded.

    In a large space they are the best by keyword and by meaning, the same again among what the query's dates and names
    select, and the neighbours of all those.
    """

    def __init__(self, matches: Matches, query: Query, breadth: int) -> None:
        self._matches, self._query, self._breadth = matches, query, breadth
        self.complete = matches.selection.count <= WHOLE * breadth
        if self.complete:
            self._whole = Pool(matches, matches.selection.layout, matches.found, query)
        else:
            self._groups = self._selected()
            self._chosen = self._best_by_keyword()

    @property
    def outgrown(self) -> bool:
        """Whether another search has added passages to the index since."""
        return not self.complete and self._matches.index.size != len(self._matches.selection.eligible)

    def pool(self, vector: Vectors | None) -> Pool:
        if vector is not None and len(vector) != self._matches.index.vectors.width:
            vector = None
        if self.complete:
            pool = self._whole
        else:
            matches, chosen = self._matches, self._with_nearest(vector)
            pool = Pool(matches, Layout(matches.index, chosen), matches.found.within(chosen), self._query)
        pool.compare(vector)
        return pool

    def _selected(self) -> list[Mask]:
        index, eligible = self._matches.index, self._matches.selection.eligible
        groups = [eligible]
        if len(self._query.periods):
            groups.append(eligible & (self._query.distance(index.occurred[: index.size]) <= 1))
        if (named := eligible & index.postings.having(self._query.speakers, index.size)).any():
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
        index, eligible, chosen = self._matches.index, self._matches.selection.eligible, self._chosen
        for group in self._groups:
            if vector is not None:
                chosen[index.vectors.nearest(group, vector, 2 * self._breadth)] = True
            elif group is not eligible:
                chosen[np.flatnonzero(group)[-self._breadth :]] = True
        chosen[index.around(np.flatnonzero(chosen))] = True
        return chosen & eligible


@dataclass(slots=True)
class Hit:
    """An episode's best passage."""

    pool: Pool
    slot: int
    passage: int
    score: float
    # The episodes that repeat it, as the bytes of their ids.
    repeats: list[bytes] = field(default_factory=list)

    def explained(self) -> dict[str, float]:
        """What each signal adds to the score."""
        parts = dict(zip(WEIGHTS, (self.pool.signals[:, self.slot] * _WEIGHTS).tolist(), strict=True))
        if not self.pool.embedded[self.slot]:
            for stood_in, missing in (("keyword", "meaning"), ("keyword_around", "meaning_around")):
                parts[stood_in], parts[missing] = parts[stood_in] + parts[missing], 0
        return {name: round(part, 4) + 0.0 for name, part in parts.items()}


class Ranking:
    """Finds the best `count` episodes in two steps.

    The first needs no vector, so it runs while the query is embedded.
    """

    def __init__(
        self, indexes: Sequence[SpaceIndex], query: Query, wanted: Filter, count: int, breadth: int = BREADTH
    ) -> None:
        self._asked = indexes, query, wanted, count
        self._count, self._breadth = count, max(breadth, 2 * count)
        self._spaces = [Candidates(each, query, self._breadth) for each in match(indexes, query, wanted)]

    def scored(self, vector: Vectors | None) -> list[Pool]:
        pools = [space.pool(vector) for space in self._spaces]
        _score(pools)
        return pools

    def best(self, vector: Vectors | None) -> list[Hit]:
        if any(space.outgrown for space in self._spaces):
            return Ranking(*self._asked, self._breadth).best(vector)
        hits = _fold(self.scored(vector), self._count)
        if len(hits) == self._count or all(space.complete for space in self._spaces):
            return hits
        # One long document, or one note written many times, can be all of the candidates.
        return Ranking(*self._asked, 8 * self._breadth).best(vector)


def _score(pools: Sequence[Pool]) -> None:
    """Scale the keyword and meaning signals by the query's best in any space, so that they can be added.

    A poor best is scaled up only so far, or one stray word in common would outrank a paraphrase.
    """
    if not pools:
        return
    least = pools[0].statistics.fair_match
    keyword = max(least, *(float(pool.keyword.max()) for pool in pools))
    window = max(least, *(float(pool.window.max()) for pool in pools))
    cosine = max(FAIR_COSINE, *(float(pool.cosine.max()) for pool in pools))
    for pool in pools:
        _scale(pool, keyword, window, cosine)


def _scale(pool: Pool, top_keyword: float, top_window: float, top_cosine: float) -> None:
    layout, signals = pool.layout, pool.signals
    keyword = signals[_LINE["keyword"]] = pool.keyword / top_keyword
    # A passage whose vector is still to come must not lose by it.
    meaning = signals[_LINE["meaning"]] = np.where(pool.embedded, np.maximum(pool.cosine, 0) / top_cosine, keyword)
    both = (keyword + meaning) / 2
    signals[_LINE["keyword_around"]] = pool.window / top_window
    if not layout.has_threads:
        signals[_LINE["meaning_around"]], signals[_LINE["thread"]] = meaning, both
        return
    best_in_thread = np.zeros(len(both), np.float32)
    np.maximum.at(best_in_thread, layout.thread, both)
    nearby = meaning[layout.around].sum(axis=0) / layout.context_size
    signals[_LINE["meaning_around"]] = np.where(layout.alone, meaning, nearby)
    signals[_LINE["thread"]] = np.where(layout.alone, both, best_in_thread[layout.thread])
    signals[_LINE["answers"]] = (both * layout.asks)[layout.around[0]]


def _in_order(pool: Pool, at_once: int) -> Iterator[Hit]:
    """Yield a pool's hits, best and then newest first. Few are ever read, so they are sorted on demand."""
    (slots,) = pool.answering.nonzero()
    # Rounded, so that equal passages are equal wherever they stand in the arrays.
    scores = (_WEIGHTS @ pool.signals)[slots].astype(np.float64).round(5)
    while len(slots):
        among = scores >= scores[best(scores, at_once)].min()
        chosen = slots[among]
        found = zip(scores[among].tolist(), pool.layout.ids[chosen].tolist(), chosen.tolist(), strict=True)
        for score, passage, slot in sorted(found, reverse=True):
            yield Hit(pool, slot, passage, score)
        slots, scores, at_once = slots[~among], scores[~among], 4 * at_once


def _fold(pools: Sequence[Pool], count: int) -> list[Hit]:
    """Merge the pools' hits, keeping one for each episode and each wording."""
    kept: dict[int, Hit] = {}
    seen = set()
    for hit in heapq.merge(*(_in_order(pool, 2 * count) for pool in pools), key=lambda hit: (-hit.score, -hit.passage)):
        index, row = hit.pool.index, hit.pool.rows.item(hit.slot)
        episode, wording = index.episode[row].tobytes(), index.wording.item(row)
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
