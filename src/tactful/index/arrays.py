"""Arrays that never change but grow cheaply, and the few array tricks that the index shares."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

NO_ROWS: Array = np.empty(0, np.intp)

_SORTED_WHOLE, _DEEPEST = 256, 48
_LOWEST = float(np.finfo(np.float32).min)


class _Buffer:
    __slots__ = ("cells", "shown", "used")

    def __init__(self, cells: Array, used: int) -> None:
        self.cells, self.shown, self.used = cells, cells.view(), used
        self.shown.setflags(write=False)


class Column:
    """An array that never changes. Longer versions of it share its memory, so that appending is cheap."""

    __slots__ = ("_buffer", "values")

    def __init__(self, values: Array) -> None:
        self._buffer = _Buffer(values, len(values))
        self.values = self._buffer.shown

    def __len__(self) -> int:
        return len(self.values)

    @property
    def memory(self) -> Array:
        """All that it keeps allocated."""
        return self._buffer.cells

    def extended(self, values: Array, expected: int = 0) -> "Column":
        """A version with these at the end, and with room for `expected` in all if it needs more room.

        Only one thread at a time may extend the versions of a column.
        """
        buffer, start = self._buffer, len(self.values)
        end = start + len(values)
        # Another version may have gone on from here, and has then mostly appended the same.
        if end > len(buffer.cells) or (
            buffer.used > start
            and (buffer.cells[start : min(buffer.used, end)] != values[: buffer.used - start]).any()
        ):
            size = max(end, expected)
            shape = (size + size // (2 if start and not expected else 8), *values.shape[1:])
            buffer = _Buffer(np.empty(shape, values.dtype), start)
            if start:
                buffer.cells[:start] = self.values
        if (used := buffer.used) < end:
            buffer.cells[used:end], buffer.used = values if used == start else values[used - start :], end
        later = object.__new__(Column)
        later._buffer, later.values = buffer, buffer.shown[:end]
        return later


class Sorted(NamedTuple):
    """Rows in the order of their keys."""

    keys: Array
    rows: Array

    @classmethod
    def of(cls, keys: Array, rows: Array) -> "Sorted":
        order = keys.argsort()
        return cls(keys[order], rows[order])

    def merged(self, later: "Sorted") -> "Sorted":
        if not len(self.keys) or not len(later.keys):
            return self if len(self.keys) else later
        at = self.keys.searchsorted(later.keys, "right")
        return Sorted(inserted(self.keys, at, later.keys), inserted(self.rows, at, later.rows))

    def find(self, keys: Array) -> Array:
        """The latest row with each key, or -1."""
        if not len(self.keys):
            return np.full(len(keys), -1)
        at = self.keys.searchsorted(keys, "right") - 1
        return np.where(self.keys[at] == keys, self.rows[at], -1)


def joined(pieces: Sequence[Array]) -> Array:
    """End to end. A single piece is not copied."""
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


def inserted(values: Array, at: Array, more: Array) -> Array:
    """`np.insert` at ascending indices. That takes several times as long if they are all the same."""
    if at[0] == at[-1]:
        return np.concatenate([values[: at[0]], more, values[at[0] :]])
    return np.insert(values, at, more)


def ranges(starts: Array, sizes: Array) -> tuple[Array, Array]:
    """The numbers of these ranges, end to end, and for each number the index of its range."""
    which = np.arange(len(sizes)).repeat(sizes)
    return (starts + sizes - np.add.accumulate(sizes))[which] + np.arange(len(which)), which


def peak(values: Array) -> float:
    """The largest. `max` takes several times as long to start."""
    return float(values[values.argmax()])


def distinct(values: Array) -> Array:
    """The distinct values, ascending. On short arrays this is several times faster than `np.unique`."""
    ordered = np.sort(values)
    return ordered.compress(run_starts(ordered))


def run_starts(values: Array) -> Array:
    """Whether each value opens a run of equal ones."""
    found = np.empty(len(values), bool)
    found[:1] = True
    np.not_equal(values[1:], values[:-1], out=found[1:])
    return found


def leading(scores: Array, count: int) -> Array:
    """The indices of some scores above minus infinity, among them the `count` highest and their equals."""
    edge, width = _LOWEST, max(4 * count, len(scores) // _DEEPEST)
    if (depth := len(scores) // width) > 1:
        # The best of each column of a table bound the answer from below, at a fraction of a partition's cost.
        peaks = np.maximum.reduce(scores[: depth * width].reshape(depth, -1))
        peaks.partition(-count)
        edge = max(edge, peaks[-count])
    return (scores >= edge).nonzero()[0]


def best(scores: Array, ties: Array, count: int, among: Array | None = None) -> Array:
    """The indices of the `count` highest scores above minus infinity, in order; then by `ties`."""
    rows = leading(scores, count) if among is None else among[leading(scores[among], count)]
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
