"""One space's passages as arrays in this process: a copy of what the database holds, laid out for ranking."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from wellworn_app.search.matrix import Matrix, Rows, grown
from wellworn_app.search.passages import POSTING

# A run is merged into the one before it once it is this share of its size.
MERGE_AT = 0.2


class Run(NamedTuple):
    keys: NDArray[np.int64]
    # The postings of keys[i] are rows[starts[i] : starts[i + 1]], and counts likewise.
    starts: NDArray[np.int64]
    rows: NDArray[np.int32]
    counts: NDArray[np.uint16]


class Found(NamedTuple):
    """The postings of several keys, end to end. `which` is the position of each posting's key among those asked for."""

    which: NDArray[np.intp]
    rows: NDArray[np.intp]
    counts: NDArray[np.float32]

    def within(self, rows: NDArray[np.bool_]) -> "Found":
        (kept,) = rows[self.rows].nonzero()
        return self if len(kept) == len(self.rows) else Found(self.which[kept], self.rows[kept], self.counts[kept])


class Postings:
    def __init__(self) -> None:
        self._runs: list[Run] = []

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for run in self._runs for part in run)

    def add(self, keys: NDArray[np.int64], rows: NDArray[np.int32], counts: NDArray[np.uint16]) -> None:
        self._runs.append(_sorted_run(keys, rows, counts))
        while len(self._runs) > 1 and len(self._runs[-1].rows) >= MERGE_AT * len(self._runs[-2].rows):
            self._runs[-2:] = [_merged(*self._runs[-2:])]

    def find(self, keys: list[int]) -> Found:
        spans = list(self._spans(keys))
        if not spans:
            return Found(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0, np.float32))
        return Found(
            np.array([which for which, _, _ in spans]).repeat([span.stop - span.start for _, _, span in spans]),
            np.concatenate([run.rows[span] for _, run, span in spans], dtype=np.intp),
            np.concatenate([run.counts[span] for _, run, span in spans], dtype=np.float32),
        )

    def having(self, keys: list[int], size: int) -> NDArray[np.bool_]:
        """For each of `size` rows, whether it has any of the keys."""
        has = np.zeros(size, np.bool_)
        for _, run, span in self._spans(keys):
            has[run.rows[span]] = True
        return has

    def _spans(self, keys: list[int]) -> Iterator[tuple[int, Run, slice]]:
        wanted = np.array(keys, np.int64)
        for run in self._runs:
            starts = run.starts[run.keys.searchsorted(wanted)].tolist()
            ends = run.starts[run.keys.searchsorted(wanted, "right")].tolist()
            for which, (start, end) in enumerate(zip(starts, ends, strict=True)):
                if end > start:
                    yield which, run, slice(start, end)


def _sorted_run(keys: NDArray[np.int64], rows: NDArray[np.int32], counts: NDArray[np.uint16]) -> Run:
    # Stable, so that two sorted runs end to end take linear time.
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
    return Run(keys[starts], np.append(starts, len(keys)), rows[order], counts[order])


def _merged(*runs: Run) -> Run:
    return _sorted_run(
        np.concatenate([np.repeat(run.keys, np.diff(run.starts)) for run in runs]),
        np.concatenate([run.rows for run in runs]),
        np.concatenate([run.counts for run in runs]),
    )


# halfvec's binary form: two 16-bit header fields, then big-endian half floats.
HALFVEC_HEADER = 2


class Stored(NamedTuple):
    """A passage as the database gives it. Times are seconds since the epoch."""

    id: int
    episode: bytes
    postings: bytes
    traits: int
    thread: int
    wording: int
    importance: float
    occurred: float
    replaced: float
    used: float
    vector: bytes | None


@dataclass(frozen=True, slots=True)
class Filter:
    # A passage must have a label from each list.
    labels: list[list[int]] = field(default_factory=list)
    without: list[int] = field(default_factory=list)
    since: datetime | None = None
    until: datetime | None = None
    as_of: datetime | None = None


COLUMNS: dict[str, DTypeLike] = {
    "id": np.int64,
    "episode": "V16",
    "traits": np.uint8,
    "thread": np.int64,
    "wording": np.int64,
    "importance": np.float32,
    "occurred": np.float64,
    "replaced": np.float64,
    "used": np.float64,
}
DERIVED: dict[str, DTypeLike] = {"alive": np.bool_, "length": np.float32, "before": np.intp, "after": np.intp}


class SpaceIndex:
    """One space's passages as parallel arrays.

    Row 0 is no passage: it is the neighbour of whatever has none. Rows are never reused.
    """

    id: NDArray[np.int64]
    episode: NDArray[np.void]
    traits: NDArray[np.uint8]
    thread: NDArray[np.int64]
    wording: NDArray[np.int64]
    importance: NDArray[np.float32]
    occurred: NDArray[np.float64]
    replaced: NDArray[np.float64]
    used: NDArray[np.float64]
    alive: NDArray[np.bool_]
    length: NDArray[np.float32]
    before: Rows
    after: Rows

    def __init__(self) -> None:
        self.size = 1
        self.removed = 0
        # Counts changes, for those who keep what they worked out from the arrays.
        self.version = 0
        self.postings = Postings()
        self.vectors = Matrix()
        self._unlinked: set[int] = set()
        for name, kind in (COLUMNS | DERIVED).items():
            setattr(self, name, np.zeros(1, kind))
        self.vectors.reserve(1)

    @property
    def nbytes(self) -> int:
        row = sum(getattr(self, name).itemsize for name in COLUMNS | DERIVED) + self.vectors.width * 9 // 8
        return int(self.size * row + self.postings.nbytes)

    def reserve(self, more: int) -> None:
        for name in COLUMNS | DERIVED:
            setattr(self, name, grown(getattr(self, name), self.size + more))
        self.vectors.reserve(self.size + more)

    def put(self, passages: Sequence[Sequence[Any]]) -> None:
        """Add `Stored` passages, or bring them up to date. A passage's terms never change."""
        if not passages:
            return
        self.version += 1
        given = dict(zip(Stored._fields, zip(*passages, strict=True), strict=True))
        ids = np.array(given["id"], np.int64)
        rows = self._rows_of(ids)
        new = np.flatnonzero(rows == 0)
        rows[new] = self._append([given["postings"][position] for position in new.tolist()])
        relinked = self.replaced[rows] != given["replaced"]
        for name, kind in COLUMNS.items():
            getattr(self, name)[rows] = np.array(given[name], kind)
        self._unlinked.update(self.thread[rows[relinked]].tolist())
        self._put_vectors(rows, given["vector"])

    def remove(self, ids: Sequence[int]) -> None:
        if ids:
            self.version += 1
            rows = self._rows_of(np.array(ids, np.int64))
            self.removed += int(np.count_nonzero(self.alive[rows]))
            self.alive[rows] = False
            self._unlinked.update(self.thread[rows].tolist())

    def eligible(self, wanted: Filter) -> NDArray[np.bool_]:
        size = self.size
        occurred, replaced = self.occurred[:size], self.replaced[:size]
        if wanted.as_of:
            passes = (occurred <= wanted.as_of.timestamp()) & (replaced > wanted.as_of.timestamp())
        else:
            passes = replaced == np.inf
        passes &= self.alive[:size]
        if wanted.since:
            passes &= occurred >= wanted.since.timestamp()
        if wanted.until:
            passes &= occurred < wanted.until.timestamp()
        for labels in wanted.labels:
            passes &= self.postings.having(labels, size)
        if wanted.without:
            passes &= ~self.postings.having(wanted.without, size)
        return passes

    def around(self, rows: Rows) -> Rows:
        """The neighbours of each row in its thread: the passage before, the one after, and the next on either side."""
        self._link()
        before, after = self.before[rows], self.after[rows]
        return np.array([before, after, self.before[before], self.after[after]])

    def _rows_of(self, ids: NDArray[np.int64]) -> Rows:
        held = self.id[: self.size]
        rows = np.flatnonzero((held >= ids.min()) & (held <= ids.max()))
        rows = rows[np.isin(held[rows], ids)]
        row_of = dict(zip(held[rows].tolist(), rows.tolist(), strict=True))
        return np.array([row_of.get(each, 0) for each in ids.tolist()], np.intp)

    def _append(self, packed: list[bytes]) -> Rows:
        rows = np.arange(self.size, self.size + len(packed))
        if packed:
            self.size += len(packed)
            self.reserve(0)
            postings = np.frombuffer(b"".join(packed), POSTING)
            owners = np.repeat(rows, [len(each) // POSTING.itemsize for each in packed])
            self.postings.add(postings["key"], owners.astype(np.int32), postings["count"])
            self.length[rows] = np.bincount(owners - rows[0], postings["count"])
            self.alive[rows] = True
        return rows

    def _put_vectors(self, rows: Rows, vectors: Sequence[bytes | None]) -> None:
        # An endpoint may change its width under one model name. Vectors of another width are of another model.
        size = (
            2 * (HALFVEC_HEADER + self.vectors.width) if self.vectors.width else len(next(filter(None, vectors), b""))
        )
        fitting = {position: each for position, each in enumerate(vectors) if each and len(each) == size}
        if fitting:
            halves = np.frombuffer(b"".join(fitting.values()), ">f2").reshape(len(fitting), -1)
            self.vectors.put(rows[list(fitting)], halves[:, HALFVEC_HEADER:].astype(np.float32))

    def _link(self) -> None:
        """Put each thread that has changed back in order: by time, and equal times in the order of writing."""
        threads = list(self._unlinked - {0})
        self._unlinked.clear()
        if threads:
            rows = np.flatnonzero(np.isin(self.thread[: self.size], threads))
            self.before[rows] = self.after[rows] = 0
            rows = rows[self.alive[rows] & (self.replaced[rows] == np.inf)]
            rows = rows[np.lexsort((self.id[rows], self.occurred[rows], self.thread[rows]))]
            joined = self.thread[rows[1:]] == self.thread[rows[:-1]]
            earlier, later = rows[:-1][joined], rows[1:][joined]
            self.after[earlier], self.before[later] = later, earlier
