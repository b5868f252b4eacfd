"""Which passages are worth scoring, and how each matches the question."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wellworn_app.llm.embed import Vectors
from wellworn_app.search.dates import asks_when, periods
from wellworn_app.search.entries import key, label
from wellworn_app.search.index import Filter, SpaceIndex
from wellworn_app.search.matrix import Rows, best
from wellworn_app.search.postings import Found
from wellworn_app.search.terms import terms

Mask = NDArray[np.bool_]

# BM25.
K1, B = 1.2, 0.5
# Of a long query, the rarest terms decide.
MAX_TERMS = 64
FAIR_TERMS = 2.5
# A space is scored whole while it is at most this many times the breadth.
WHOLE = 8
# People tell of things a little before and after they happen.
NEAR_SECONDS = 7 * 86_400


@dataclass(slots=True)
class Question:
    keys: list[int]
    speakers: list[int]
    # Rows of start and end, in order, in seconds since the epoch.
    periods: NDArray[np.float64]
    asks_when: bool
    now: float
    vector: Vectors | None = None

    @classmethod
    def read(cls, query: str, now: datetime) -> "Question":
        words = list(dict.fromkeys(terms(query)))
        spans = sorted((start.timestamp(), end.timestamp()) for start, end in periods(query, now))
        speakers = [label("speaker", word) for word in words[:MAX_TERMS]]
        return cls(list(map(key, words)), speakers, np.array(spans), asks_when(query), now.timestamp())


@dataclass(slots=True)
class Pool:
    """One space's candidates. Each array has a slot for each of `rows`; slot 0 is no passage."""

    index: SpaceIndex
    rows: Rows
    # The slots of each passage's neighbours, as `SpaceIndex.around` orders them.
    around: Rows
    keyword: Vectors
    window: Vectors
    # The share of the query's terms that the passage has, the rarer weighing more.
    share: Vectors
    cosine: Vectors
    embedded: Mask
    timely: Vectors
    named: Mask
    # Whether there is any reason to return the passage.
    answering: Mask
    complete: bool
    # The keyword score of a passage of usual length that has FAIR_TERMS rare terms of the query, or all that it has.
    fair_match: float
    # How many passages the search covers, in all spaces.
    searched: int


class Statistics(NamedTuple):
    passages: int
    idf: Vectors
    total_idf: float
    rarest_idf: float
    mean_length: float


def gather(indexes: Sequence[SpaceIndex], question: Question, wanted: Filter, breadth: int) -> list[Pool]:
    spaces = []
    for index in indexes:
        if index.size > 1 and (eligible := index.eligible(wanted)).any():
            found = index.postings.find(question.keys)
            passing = eligible[found.rows]
            spaces.append((index, eligible, found if passing.all() else _only(found, passing)))
    if not spaces:
        return []
    statistics = _statistics(spaces, len(question.keys))
    return [_pool(*space, statistics, question, breadth) for space in spaces]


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
    return Statistics(count, idf, max(total, 1e-6), math.log1p((count - 0.5) / 1.5), max(length / count, 1))


def _pool(
    index: SpaceIndex, eligible: Mask, found: Found, statistics: Statistics, question: Question, breadth: int
) -> Pool:
    vector = question.vector if question.vector is not None and len(question.vector) == index.vectors.width else None
    complete = bool(np.count_nonzero(eligible) <= WHOLE * breadth)
    chosen = eligible.copy() if complete else _choose(index, eligible, found, statistics, question, vector, breadth)
    chosen[0] = True
    rows = np.flatnonzero(chosen)
    slot_of = np.zeros(index.size, np.int32)
    slot_of[rows] = np.arange(len(rows))
    around = slot_of[index.around(rows)].astype(np.intp)

    # How often each term that counts is in each candidate.
    counted = np.flatnonzero(statistics.idf)
    line_of = np.full(len(statistics.idf), len(counted))
    line_of[counted] = np.arange(len(counted))
    found = found if complete else _only(found, np.flatnonzero(chosen[found.rows]))
    counts = np.zeros((len(counted) + 1, len(rows)), np.float32)
    counts[line_of[found.which], slot_of[found.rows]] = found.counts
    counts, idf = counts[:-1], statistics.idf[counted]

    length = index.length[rows]
    keyword = window = idf @ _saturated(counts, length / statistics.mean_length)
    if around.any():
        passages = 1 + np.count_nonzero(around, axis=0).astype(np.float32)
        window_length = (length + length[around].sum(axis=0)) / (passages * statistics.mean_length)
        window = idf @ _saturated(counts + counts.take(around, axis=1).sum(axis=1), window_length)
    embedded = (index.vectors.scales[rows] > 0) & (vector is not None)
    timely = _timely(index.occurred[rows], question.periods)
    named = index.postings.having(question.speakers, index.size)[rows]
    answering = embedded | (window > 0) | (timely == 1)
    answering[0] = False
    return Pool(
        index=index,
        rows=rows,
        around=around,
        keyword=keyword,
        window=window,
        share=idf @ (counts > 0) / statistics.total_idf,
        cosine=index.vectors.cosines(rows, vector),
        embedded=embedded,
        timely=timely,
        named=named,
        answering=answering,
        complete=complete,
        searched=statistics.passages,
        fair_match=min(statistics.total_idf, FAIR_TERMS * statistics.rarest_idf) / (1 + K1),
    )


def _choose(
    index: SpaceIndex,
    eligible: Mask,
    found: Found,
    statistics: Statistics,
    question: Question,
    vector: Vectors | None,
    breadth: int,
) -> Mask:
    """The best by keyword and by meaning, the same again among what the query's dates and names select, and context."""
    parts = statistics.idf[found.which] * _saturated(found.counts, index.length[found.rows] / statistics.mean_length)
    keyword = np.bincount(found.rows, parts, index.size)
    groups = [eligible]
    if len(question.periods):
        groups.append(eligible & (_distance(index.occurred[: index.size], question.periods) <= NEAR_SECONDS))
    if (named := eligible & index.postings.having(question.speakers, index.size)).any():
        groups.append(named & groups[-1])
    chosen = np.zeros(index.size, np.bool_)
    for group in groups:
        rows = np.flatnonzero(group & (keyword > 0))
        chosen[rows[best(keyword[rows], 2 * breadth)]] = True
        if vector is not None:
            chosen[index.vectors.nearest(group, vector, 2 * breadth)] = True
        elif group is not eligible:
            chosen[np.flatnonzero(group)[-breadth:]] = True
    chosen[index.around(np.flatnonzero(chosen))] = True
    return chosen & eligible


def _only(found: Found, kept: Mask | Rows) -> Found:
    return Found(found.which[kept], found.rows[kept], found.counts[kept])


def _saturated(counts: Vectors, relative_length: NDArray[Any]) -> Vectors:
    saturated: Vectors = counts / (counts + (K1 * (1 - B) + K1 * B * relative_length))
    return saturated


def _timely(times: NDArray[np.float64], spans: NDArray[np.float64]) -> Vectors:
    """1 inside a period, and fading with the distance from it."""
    if not len(spans):
        return np.zeros(len(times), np.float32)
    return np.exp(-_distance(times, spans) / NEAR_SECONDS).astype(np.float32)


def _distance(times: NDArray[np.float64], spans: NDArray[np.float64]) -> NDArray[np.float64]:
    following = spans[:, 0].searchsorted(times, "right")
    since_end = times - np.r_[-np.inf, np.maximum.accumulate(spans[:, 1])][following]
    distance: NDArray[np.float64] = np.clip(since_end, 0, np.r_[spans[:, 0], np.inf][following] - times)
    return distance
