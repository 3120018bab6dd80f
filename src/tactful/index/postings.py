"""Which rows hold each term."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tactful.index.arrays import NO_ROWS, Array, Column, joined, ranges, run_starts

_FEW_ROWS = 96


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

    @staticmethod
    def join(some: Sequence["Matches"]) -> "Matches":
        return some[0] if len(some) == 1 else Matches(*map(joined, zip(*some, strict=True)))


class _Block(NamedTuple):
    """The postings of a range of rows, which ends before `end`."""

    end: int
    terms: Array
    offsets: Array
    rows: Array
    counts: Array

    def find(self, wanted: Array) -> list[tuple[Array, Array]]:
        """The rows and the counts of each term."""
        starts = self.offsets[self.terms.searchsorted(wanted)].tolist()
        ends = self.offsets[self.terms.searchsorted(wanted, "right")].tolist()
        return [(self.rows[span], self.counts[span]) for span in map(slice, starts, ends)]


@dataclass(frozen=True, slots=True)
class Postings:
    """Sorted blocks, each much smaller than the one before, so that a write sorts only the latest rows."""

    held: Column
    """Every row's terms, end to end."""
    starts: Column
    blocks: tuple[_Block, ...] = ()

    @classmethod
    def empty(cls) -> "Postings":
        return cls(Column(np.empty(0, np.uint32)), Column(np.zeros(1, np.intp)))

    def memory(self) -> list[Array]:
        return [self.held.memory, self.starts.memory, *(one for block in self.blocks for one in block[1:])]

    def extended(self, terms: Array, sizes: Array, expected: int) -> "Postings":
        """With more rows, which have this many of the terms each. They are found only after `indexed`."""
        starts = self.starts.extended(len(self.held) + sizes.cumsum())
        return Postings(self.held.extended(terms, expected * len(terms) // len(sizes)), starts, self.blocks)

    def indexed(self) -> "Postings":
        kept, settled = [], 0
        for block in self.blocks:
            size, later = block.end - settled, len(self.starts) - 1 - block.end
            if size <= _FEW_ROWS or later > max(_FEW_ROWS, size // 32):
                break
            kept.append(block)
            settled = block.end
        return Postings(self.held, self.starts, (*kept, self._block(settled)))

    def _block(self, first: int) -> _Block:
        """Fresh memory costs more than the sort, so this makes no array that it can do without."""
        starts, end = self.starts.values[first:], len(self.starts) - 1
        pairs = np.arange(first, end, dtype="<u8").repeat(starts[1:] - starts[:-1])
        rows, terms = pairs.view("<i4")[::2], pairs.view("<u4")[1::2]
        terms[:] = self.held.values[starts[0] :]
        pairs.sort()
        heads, opens = run_starts(terms).nonzero()[0], run_starts(pairs)
        again = (~opens).nonzero()[0]
        repeated = again - np.arange(1, len(again) + 1)
        times = repeated.searchsorted(repeated, "right") - repeated.searchsorted(repeated)
        counts = np.ones(len(pairs) - len(again), np.uint8)
        counts[repeated] = np.minimum(times + 1, 255)
        offsets = np.concatenate([heads - again.searchsorted(heads), [len(counts)]])
        return _Block(end, terms[heads], offsets, rows[opens], counts)

    def terms(self, row: int) -> Array:
        starts = self.starts.values
        return self.held.values[starts[row] : starts[row + 1]]

    def openings(self, rows: Array, most: int) -> tuple[Array, Array]:
        """The first few terms of each row, end to end, and for each term its row's index in `rows`."""
        starts = self.starts.values[rows]
        places, holders = ranges(starts, np.minimum(self.starts.values[rows + 1] - starts, most))
        return self.held.values[places], holders

    def find(self, terms: Array) -> Matches:
        if not len(terms):
            return Matches(NO_ROWS, NO_ROWS, NO_ROWS)
        rows, counts = zip(*(one for block in self.blocks for one in block.find(terms)), strict=True)
        which = np.array([*range(len(terms))] * len(self.blocks)).repeat(list(map(len, rows)))
        return Matches(which, np.concatenate(rows, dtype=np.intp), np.concatenate(counts))
