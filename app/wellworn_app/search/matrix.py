"""One model's vectors for one space, at a byte a dimension."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wellworn_app.llm.embed import Vectors

Rows = NDArray[np.intp]

# Up to this many vectors are all compared with the query. Of more, sign bits choose this many to compare.
EXACT_ROWS = 1500
# Converted to floats a block at a time, which stays in the processor's cache.
BLOCK = 256


def grown(array: NDArray[Any], size: int) -> NDArray[Any]:
    """The array with room for `size` rows. Rows not yet written are zero, and take no memory."""
    if size <= len(array):
        return array
    larger = np.zeros((size + size // 2, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def best(scores: NDArray[Any], count: int) -> Rows:
    """The positions of the `count` highest scores, in no order."""
    return np.argpartition(scores, -count)[-count:] if count < len(scores) else np.arange(len(scores))


class Matrix:
    def __init__(self) -> None:
        self._codes: NDArray[np.int8] = np.zeros((0, 0), np.int8)
        # 0 for a row that has no vector.
        self.scales: Vectors = np.zeros(0, np.float32)
        # Made when first needed: on which side of the centre each vector lies, 64 dimensions to an array.
        self._signs: list[NDArray[np.uint64]] = []
        self._centre: Vectors = np.zeros(0, np.float32)

    @property
    def width(self) -> int:
        return int(self._codes.shape[1])

    def reserve(self, size: int) -> None:
        self._codes = grown(self._codes, size)
        self.scales = grown(self.scales, size)
        self._signs = [grown(word, size) for word in self._signs]

    def put(self, rows: Rows, vectors: Vectors) -> None:
        if not self.width:
            self._codes = np.zeros((len(self._codes), vectors.shape[1]), np.int8)
        scales = np.maximum(np.maximum(vectors.max(axis=1), -vectors.min(axis=1)), 1e-9) / 127
        self._codes[rows] = np.rint(vectors / scales[:, None])
        self.scales[rows] = scales
        if self._signs:
            self._sign(rows)

    def cosines(self, rows: Rows, query: Vectors | None) -> Vectors:
        dots = np.zeros(len(rows), np.float32)
        if query is None or len(query) != self.width:
            return dots
        for start in range(0, len(rows), BLOCK):
            dots[start : start + BLOCK] = self._codes.take(rows[start : start + BLOCK], 0).astype(np.float32) @ query
        return dots * self.scales[rows]

    def nearest(self, eligible: NDArray[np.bool_], query: Vectors, count: int) -> Rows:
        """The `count` eligible rows closest to the query. The filter comes first, so it never shortens the answer."""
        eligible = eligible & (self.scales[: len(eligible)] > 0)
        shortlist = max(EXACT_ROWS, 4 * count)
        if np.count_nonzero(eligible) > shortlist:
            eligible = self._likely(eligible, query, shortlist)
        rows = np.flatnonzero(eligible)
        return rows[best(self.cosines(rows, query), count)]

    def _likely(self, eligible: NDArray[np.bool_], query: Vectors, count: int) -> NDArray[np.bool_]:
        if not self._signs:
            self._make_signs()
        distances = np.zeros(len(eligible), np.uint16)
        for word, own in zip(self._signs, self._words(query[None])[0], strict=True):
            distances += np.bitwise_count(word[: len(eligible)] ^ own)
        # numpy partitions 32-bit numbers several times faster.
        farthest = int(np.partition(distances[eligible].astype(np.int32), count)[count])
        likely: NDArray[np.bool_] = eligible & (distances <= farthest)
        return likely

    def _make_signs(self) -> None:
        rows = np.flatnonzero(self.scales)
        # Measured from the centre, because some models put every vector on one side of the origin.
        self._centre = self._vectors(rows[:: len(rows) // EXACT_ROWS + 1]).mean(axis=0)
        self._signs = [np.zeros(len(self.scales), np.uint64) for _ in range(-(-self.width // 64))]
        for start in range(0, len(rows), BLOCK):
            self._sign(rows[start : start + BLOCK])

    def _sign(self, rows: Rows) -> None:
        for word, bits in zip(self._signs, self._words(self._vectors(rows)).T, strict=True):
            word[rows] = bits

    def _vectors(self, rows: Rows) -> Vectors:
        vectors: Vectors = self._codes.take(rows, 0) * self.scales[rows, None]
        return vectors

    def _words(self, vectors: Vectors) -> NDArray[np.uint64]:
        above = np.zeros((len(vectors), 64 * len(self._signs)), np.bool_)
        above[:, : self.width] = vectors > self._centre
        return np.packbits(above, axis=1).view(np.uint64)
