"""Which rows hold each term."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tactful.index.arrays import Array, Growing


class Matches(NamedTuple):
    """One entry for each pair of a wanted term and a row that holds it. A row's entries are in term order."""

    which: Array
    """The index of the term among those wanted."""
    rows: Array
    counts: Array

    def only(self, keep: Array) -> "Matches":
        """The entries where a mask is true."""
        kept = keep.nonzero()[0]
        return Matches(self.which[kept], self.rows[kept], self.counts[kept])


class Postings:
    """A sorted block, and a dict for the rows added since, so that a write never forces a rebuild."""

    _UNSORTED_ROWS = 256

    def __init__(self) -> None:
        self._terms = Growing(np.uint32)
        self._starts = Growing(np.int64)
        self._starts.extend(np.zeros(1, np.int64))
        self._sorted_rows = self._indexed_rows = 0
        self._keys: Array = np.empty(0, np.uint32)
        self._offsets: Array = np.zeros(1, np.int64)
        self._rows: Array = np.empty(0, np.int32)
        self._counts: Array = np.empty(0, np.uint8)
        self._recent: dict[int, tuple[list[int], list[int]]] = {}

    @property
    def nbytes(self) -> int:
        return len(self._terms) * 9 + len(self._starts) * 8 + len(self._keys) * 12

    def extend(self, packed: Sequence[bytes]) -> None:
        self._starts.extend(len(self._terms) + np.cumsum([len(one) // 4 for one in packed]))
        self._terms.extend(np.frombuffer(b"".join(packed), "<u4"))

    def terms(self, row: int) -> Array:
        starts = self._starts.values
        return self._terms.values[starts[row] : starts[row + 1]]

    def openings(self, rows: Array, most: int) -> tuple[Array, Array]:
        """The first few terms of each row, end to end, and for each term its row's index in `rows`."""
        starts = self._starts.values[rows]
        sizes = np.minimum(self._starts.values[rows + 1] - starts, most)
        holders = np.arange(len(rows)).repeat(sizes)
        shifts = starts + sizes - sizes.cumsum()
        return self._terms.values[shifts[holders] + np.arange(len(holders))], holders

    def find(self, terms: Sequence[int]) -> Matches:
        if self._indexed_rows < len(self._starts) - 1:
            self._catch_up()
        wanted = np.array(terms, np.uint32)
        starts, ends = (self._offsets[self._keys.searchsorted(wanted, side)] for side in ("left", "right"))
        parts = list(map(slice, starts.tolist(), ends.tolist()))
        which: list[int] = []
        rows: list[int] = []
        counts: list[int] = []
        for nth, term in enumerate(terms) if self._recent else ():
            if recent := self._recent.get(term):
                which += [nth] * len(recent[0])
                rows += recent[0]
                counts += recent[1]
        sorted_which = np.arange(len(terms)).repeat(ends - starts)
        return Matches(
            np.concatenate([sorted_which, which]) if which else sorted_which,
            np.concatenate([*map(self._rows.__getitem__, parts), np.array(rows, np.int32)], dtype=np.intp),
            np.concatenate([*map(self._counts.__getitem__, parts), np.array(counts, np.uint8)]),
        )

    def _catch_up(self) -> None:
        total = len(self._starts) - 1
        if total - self._sorted_rows > max(self._UNSORTED_ROWS, total // 32):
            self._sort(total)
        else:
            for row in range(self._indexed_rows, total):
                for term, count in Counter(self.terms(row).tolist()).items():
                    rows, counts = self._recent.setdefault(term, ([], []))
                    rows.append(row)
                    counts.append(min(count, 255))
        self._indexed_rows = total

    def _sort(self, total: int) -> None:
        pairs = self._terms.values.astype("<u8")
        pairs <<= 32
        pairs |= np.repeat(np.arange(total, dtype=np.uint32), np.diff(self._starts.values))
        pairs.sort()
        firsts = _run_starts(pairs)
        self._counts = np.minimum(np.diff(firsts), 255).astype(np.uint8)
        halves = pairs[firsts[:-1]].view("<u4")
        del pairs, firsts
        self._rows = halves[0::2].astype(np.int32)
        self._offsets = _run_starts(halves[1::2])
        self._keys = halves[1::2][self._offsets[:-1]]
        self._recent, self._sorted_rows = {}, total


def _run_starts(values: Array) -> Array:
    """Where each run of equal values starts, and then the length."""
    edges = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=edges[1:-1])
    return np.flatnonzero(edges).astype(np.int32)
