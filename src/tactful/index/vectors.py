"""Vectors as int8, and cosines against them."""

from collections.abc import Sequence
from typing import NamedTuple

import numkong
import numpy as np

from tactful import cores
from tactful.index.arrays import NO_ROWS, Array, Column

# Waking a thread takes as long as scanning a megabyte or two, and a few threads use all of memory's speed.
_BYTES_A_THREAD, _MOST_THREADS = 2**21, 4


def quantise(vectors: Array) -> Array:
    """Each row scaled to fill int8. A cosine does not need the scale back."""
    peak = np.abs(vectors).max(axis=-1, keepdims=True, initial=1e-30)
    scaled: Array = np.rint(vectors * (127 / peak))
    return scaled.astype(np.int8)


class _Matrix(NamedTuple):
    vectors: Column
    scales: Column
    """One over the length of each."""

    def extended(self, packed: bytes, expected: int = 0) -> "_Matrix":
        vectors = np.frombuffer(packed, np.int8).reshape(-1, self.vectors.values.shape[1])
        squares = np.empty(len(vectors), np.float32)
        numkong.dot(vectors, vectors, out=squares)
        scales = (squares > 0) / np.sqrt(np.maximum(squares, 1), dtype=np.float64)
        return _Matrix(
            self.vectors.extended(vectors, expected), self.scales.extended(scales.astype(np.float32))
        )

    def scan(self, query: Array) -> Array:
        vectors, scales = self.vectors.values, self.scales.values
        scores = np.empty(len(vectors), np.float32)
        inverse_length = 1 / max(int(np.vecdot(query, query, dtype=np.int32)), 1) ** 0.5

        def fill(rows: slice) -> None:
            part = scores[rows]
            numkong.cdist(query[None], vectors[rows], metric="dot", out=part[None])
            part *= scales[rows]
            part *= inverse_length

        if (threads := min(vectors.size // _BYTES_A_THREAD, _MOST_THREADS)) < 2:
            fill(slice(None))
        else:
            step = -(-len(vectors) // min(threads, cores.count()))
            cores.each(fill, [slice(start, start + step) for start in range(0, len(vectors), step)])
        return scores


class Vectors(NamedTuple):
    """One vector for each row, zero where it has none, and the further passages of long rows."""

    first: _Matrix
    further: _Matrix
    further_rows: Column

    @classmethod
    def empty(cls, dimension: int) -> "Vectors":
        first, further = (
            _Matrix(Column(np.empty((0, dimension), np.int8)), Column(np.empty(0, np.float32)))
            for _ in range(2)
        )
        return cls(first, further, Column(NO_ROWS))

    def memory(self) -> list[Array]:
        return [column.memory for column in (*self.first, *self.further, self.further_rows)]

    def extended(self, packed: Sequence[bytes | None], expected: int = 0) -> "Vectors":
        start, size = self.first.vectors.values.shape
        held = [one or bytes(size) for one in packed]
        if set(map(len, held)) == {size}:
            return self._replace(first=self.first.extended(b"".join(held), expected))
        long = {start + n: one[size:] for n, one in enumerate(held) if len(one) > size}
        rows = np.repeat(list(long), [len(rest) // size for rest in long.values()])
        return Vectors(
            self.first.extended(b"".join([one[:size] for one in held]), expected),
            self.further.extended(b"".join(long.values())),
            self.further_rows.extended(rows),
        )

    def of(self, rows: Array) -> Array:
        """The first passage of each row."""
        return self.first.vectors.values.take(rows, axis=0)

    def cosines(self, query: Array) -> Array:
        """For each row, the cosine of its best passage with an int8 query."""
        scores = self.first.scan(query)
        if len(self.further_rows):
            np.maximum.at(scores, self.further_rows.values, self.further.scan(query))
        return scores
