"""Vectors as int8, and cosines against them."""

from collections.abc import Sequence

import numkong
import numpy as np

from tactful import cores
from tactful.index.arrays import Array, Growing

# Waking a thread takes as long as scanning a megabyte or two, and a few threads use all of memory's speed.
_BYTES_A_THREAD, _MOST_THREADS = 2**21, 4


def quantise(vectors: Array) -> Array:
    """Each row scaled to fill int8. A cosine does not need the scale back."""
    peak = np.abs(vectors).max(axis=-1, keepdims=True, initial=1e-30)
    scaled: Array = np.rint(vectors * (127 / peak))
    return scaled.astype(np.int8)


def _inverse_lengths(vectors: Array) -> Array:
    squares = np.einsum("ij,ij->i", vectors, vectors, dtype=np.int32)
    return np.where(squares > 0, 1 / np.sqrt(np.maximum(squares, 1)), 0).astype(np.float32)


class _Matrix:
    def __init__(self, dimension: int) -> None:
        self.vectors = Growing(np.int8, dimension)
        self.scales = Growing(np.float32)

    def extend(self, packed: bytes) -> None:
        vectors = np.frombuffer(packed, np.int8).reshape(-1, self.vectors.values.shape[1])
        self.vectors.extend(vectors)
        self.scales.extend(_inverse_lengths(vectors))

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


class Vectors:
    """One vector for each row, zero where it has none, and the further passages of long rows."""

    def __init__(self, dimension: int) -> None:
        self._dimension = dimension
        self.first = _Matrix(dimension)
        self._further = _Matrix(dimension)
        self._further_rows = Growing(np.int32)

    @property
    def nbytes(self) -> int:
        return (len(self.first.scales) + len(self._further_rows)) * (self._dimension + 8)

    def extend(self, packed: Sequence[bytes | None]) -> None:
        size, start = self._dimension, len(self.first.scales)
        blank = bytes(size)
        self.first.extend(b"".join([one[:size] if one else blank for one in packed]))
        if long := [(start + row, one[size:]) for row, one in enumerate(packed) if one and len(one) > size]:
            self._further.extend(b"".join([rest for _, rest in long]))
            self._further_rows.extend(
                np.repeat([row for row, _ in long], [len(rest) // size for _, rest in long])
            )

    def of(self, rows: Array) -> Array:
        """The first passage of each row."""
        return self.first.vectors.values.take(rows, axis=0)

    def cosines(self, query: Array) -> Array:
        """For each row, the cosine of its best passage with an int8 query."""
        scores = self.first.scan(query)
        if len(self._further_rows):
            np.maximum.at(scores, self._further_rows.values, self._further.scan(query))
        return scores
