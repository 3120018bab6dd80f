"""Arrays that grow cheaply, and the few array tricks that the index shares."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]

_SORTED_WHOLE = 256
_LOWEST = float(np.finfo(np.float32).min)


class Growing:
    """An array with room to append to."""

    def __init__(self, dtype: DTypeLike, *shape: int) -> None:
        self._buffer: Array = np.empty((0, *shape), dtype)
        self.values: Array = self._buffer

    def __len__(self) -> int:
        return len(self.values)

    def extend(self, values: Array) -> None:
        start, end = len(self.values), len(self.values) + len(values)
        if end > len(self._buffer):
            self._buffer = np.empty((end + end // 2, *self._buffer.shape[1:]), self._buffer.dtype)
            self._buffer[:start] = self.values
        self._buffer[start:end] = values
        self.values = self._buffer[:end]


class Lookup:
    """Finds where ids are in a growing array, in a tenth of a dict's memory. The last occurrence wins."""

    _UNSORTED = 2048

    def __init__(self) -> None:
        self._order: Array = np.empty(0, np.int32)
        self._sorted: Array = np.empty(0, np.int64)
        self._recent: dict[int, int] = {}
        self._seen = 0

    def find(self, ids: Array, wanted: ArrayLike) -> Array:
        """The index of each wanted id in `ids`, or -1."""
        if len(ids) - len(self._order) > max(self._UNSORTED, len(ids) // 16):
            self._order = np.argsort(ids, kind="stable").astype(np.int32)
            self._sorted, self._recent = ids[self._order], {}
        else:
            self._recent.update(zip(ids[self._seen :].tolist(), range(self._seen, len(ids)), strict=True))
        self._seen = len(ids)
        keys = np.asarray(wanted, np.int64)
        found = np.full(len(keys), -1, np.int64)
        if len(self._order):
            at = np.searchsorted(self._sorted, keys, side="right") - 1
            found = np.where(self._sorted[at] == keys, self._order[at], found)
        if self._recent:
            found = np.maximum(
                found, np.array([self._recent.get(key, -1) for key in keys.tolist()], np.int64)
            )
        return found


def distinct(values: Array) -> Array:
    """The distinct values, ascending. On short arrays this is several times faster than `np.unique`."""
    ordered = np.sort(values)
    keep = np.empty(len(ordered), bool)
    keep[:1], keep[1:] = True, ordered[1:] != ordered[:-1]
    return ordered.compress(keep)


def best(scores: Array, ties: Array, count: int) -> Array:
    """The indices of the `count` highest scores above minus infinity, in order; then by `ties`."""
    edge = _LOWEST
    if (depth := len(scores) // (4 * count)) > 1:
        # The best of each column of a table bound the answer from below, at a fraction of a partition's cost.
        peaks = scores[: depth * 4 * count].reshape(depth, -1).max(axis=0)
        peaks.partition(-count)
        edge = max(edge, peaks[-count])
    rows = (scores >= edge).nonzero()[0]
    chosen: Array = rows[largest([scores[rows], ties[rows]], count)]
    return chosen


def largest(keys: Sequence[Array], count: int) -> Array:
    """The indices of the `count` largest, in order, by the first key and then by the next."""
    if len(keys[0]) <= _SORTED_WHOLE:
        return np.lexsort(keys[::-1])[: -count - 1 : -1]
    chosen = _unordered_largest(keys, count)
    return chosen[np.lexsort([key[chosen] for key in reversed(keys)])[::-1]]


def _unordered_largest(keys: Sequence[Array], count: int) -> Array:
    first = keys[0]
    if len(first) <= count:
        return np.arange(len(first))
    edge = np.partition(first, -count)[-count]
    above, tied = np.flatnonzero(first > edge), np.flatnonzero(first == edge)
    room = count - len(above)
    if len(tied) > room and len(keys) > 1:
        tied = tied[_unordered_largest([key[tied] for key in keys[1:]], room)]
    return np.concatenate([above, tied[:room]])
