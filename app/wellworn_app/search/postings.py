"""An inverted index in numpy: a few sorted runs, merged as they grow, so that a write costs little at any size."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
        kept = np.flatnonzero(rows[self.rows])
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
            np.repeat([which for which, _, _ in spans], [span.stop - span.start for _, _, span in spans]),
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
