"""Arrays that never change but grow cheaply, and the few array tricks that the index shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

NO_ROWS: Array = np.empty(0, np.intp)

_SORTED_WHOLE, _DEEPEST = 256, 48
_LOWEST = float(np.finfo(np.float32).min)


@dataclass(slots=True)
class _Buffer:
    cells: Array
    used: int


class Column:
    """An array that never changes. Longer versions of it share its memory, so that appending is cheap."""

    __slots__ = ("_buffer", "values")

    def __init__(self, values: Array, buffer: _Buffer | None = None) -> None:
        self._buffer = buffer or _Buffer(values, len(values))
        self.values = values.view()
        self.values.setflags(write=False)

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
        if buffer.used == start and end <= len(buffer.cells):
            buffer.cells[start:end], buffer.used = values, end
            return Column(buffer.cells[:end], buffer)
        # Another version may have gone on from here, and has then mostly appended the same.
        taken = min(buffer.used, end) - start
        if end > len(buffer.cells) or (
            taken and (buffer.cells[start : start + taken] != values[:taken]).any()
        ):
            size = max(end, expected)
            shape = (size + size // (2 if start and not expected else 8), *values.shape[1:])
            buffer, taken = _Buffer(np.empty(shape, values.dtype), start), 0
            if start:
                buffer.cells[:start] = self.values
        buffer.cells[start + taken : end] = values[taken:]
        buffer.used = max(buffer.used, end)
        return Column(buffer.cells[:end], buffer)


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
        if at[0] == at[-1]:  # As after one new row, for which `insert` takes several times as long.
            return Sorted(
                *(np.concatenate([a[: at[0]], b, a[at[0] :]]) for a, b in zip(self, later, strict=True))
            )
        return Sorted(np.insert(self.keys, at, later.keys), np.insert(self.rows, at, later.rows))

    def find(self, keys: Array) -> Array:
        """The latest row with each key, or -1."""
        if not len(self.keys):
            return np.full(len(keys), -1)
        at = self.keys.searchsorted(keys, "right") - 1
        return np.where(self.keys[at] == keys, self.rows[at], -1)


def joined(pieces: Sequence[Array]) -> Array:
    """End to end. A single piece is not copied."""
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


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
    keep = np.empty(len(ordered), bool)
    keep[:1], keep[1:] = True, ordered[1:] != ordered[:-1]
    return ordered.compress(keep)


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
