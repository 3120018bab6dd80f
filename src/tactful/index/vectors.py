"""Vectors as int8, and cosines against them."""

from collections.abc import Sequence
from copy import copy
from math import sqrt
from typing import NamedTuple, cast

import numkong
import numpy as np

from tactful import cores
from tactful.index.arrays import NO_ROWS, Array, Column, ranges
from tactful.index.signs import Signs

_IN_CACHE = 2**22


def quantise(vectors: Array) -> Array:
    """Each row scaled to fill int8. A cosine does not need the scale back."""
    peak = np.maximum.reduce(np.abs(vectors), axis=-1, keepdims=True, initial=1e-30)
    scaled: Array = np.rint(vectors * (127 / peak))
    return scaled.astype(np.int8)


def products(some: Array, others: Array) -> Array:
    """Each with each, to about three digits. NumPy's dot product would leave BLAS's threads spinning."""
    if not some.size or not others.size:
        return np.zeros((len(some), len(others)), np.float32)
    rows, columns = (numkong.astype(one, "bfloat16") for one in (some, others))
    return np.asarray(numkong.dots_packed(rows, numkong.dots_pack(columns)))


def _scanned(vectors: Array, query: Array) -> Array:
    found = np.empty(len(vectors), np.float32)
    if vectors.size >= _IN_CACHE:
        cores.scan(
            lambda rows: numkong.cdist(query[None], vectors[rows], "dot", out=found[None, rows]),
            len(vectors),
            vectors.size,
        )
    elif len(vectors):  # This kernel is the faster one only on what fits in the processor's cache.
        found[:] = np.asarray(numkong.dots_packed(vectors, numkong.dots_pack(query[None]))).ravel()
    return found


class _Matrix(NamedTuple):
    vectors: Column
    scales: Column
    """One over the length of each."""
    signs: Signs

    def extended(self, packed: bytes, expected: int = 0) -> "_Matrix":
        vectors = np.frombuffer(packed, np.int8).reshape(-1, self.vectors.values.shape[1])
        squares = np.empty(len(vectors), np.float32)
        numkong.dot(vectors, vectors, out=squares)
        scales = (squares > 0) / np.sqrt(np.maximum(squares, 1), dtype=np.float64)
        return _Matrix(
            self.vectors.extended(vectors, expected),
            self.scales.extended(scales.astype(np.float32)),
            copy(self.signs),
        )

    def cosines(self, query: Array, rows: Array | None = None) -> Array:
        vectors, scales = self.vectors.values, self.scales.values
        if rows is not None:
            vectors, scales = vectors.take(rows, axis=0), scales[rows]
        scores = _scanned(vectors, query)
        scores *= scales
        scores *= 1 / sqrt(max(cast(float, numkong.dot(query, query)), 1))
        return scores


class Vectors(NamedTuple):
    """One vector for each row, zero where it has none, and the further passages of long rows."""

    first: _Matrix
    further: _Matrix
    further_rows: Column

    @classmethod
    def empty(cls, dimension: int) -> "Vectors":
        first, further = (
            _Matrix(
                Column(np.empty((0, dimension), np.int8)), Column(np.empty(0, np.float32)), Signs(dimension)
            )
            for _ in range(2)
        )
        return cls(first, further, Column(NO_ROWS))

    def memory(self) -> list[Array]:
        held = [(one.vectors, one.scales, one.signs.bits) for one in (self.first, self.further)]
        return [column.memory for column in (*held[0], *held[1], self.further_rows)]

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
        scores = self.first.cosines(query)
        if len(self.further_rows):
            np.maximum.at(scores, self.further_rows.values, self.further.cosines(query))
        return scores

    def cosines_at(self, query: Array, rows: Array) -> Array:
        """The same for some of the rows."""
        scores, long = self.first.cosines(query, rows), self.further_rows.values
        if len(long):
            starts = long.searchsorted(rows)
            passages, holders = ranges(starts, long.searchsorted(rows, "right") - starts)
            np.maximum.at(scores, holders, self.further.cosines(query, passages))
        return scores

    def agreements(self, sketch: numkong.PackedMatrix) -> Array:
        """For each row, how well the signs of its best passage agree with a query's."""
        found = self.first.signs.agreements(self.first.vectors.values, sketch)
        if len(self.further_rows):
            further = self.further.signs.agreements(self.further.vectors.values, sketch)
            np.maximum.at(found, self.further_rows.values, further)
        return found

    def lots(self) -> Array:
        """A number for each row, as if drawn evenly from uint32, that depends on its vector alone."""
        found: Array = self.first.scales.values.view(np.uint32) * np.uint32(2_654_435_761)
        return found
