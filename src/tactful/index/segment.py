"""The rows of one or more homes at one reading of their clocks. A segment knows nothing of who may see them.

It never changes. Catching up gives a new version, which shares nearly all of its memory with the old.
"""

import threading
from collections.abc import Iterator, Mapping
from copy import copy
from itertools import compress
from typing import Protocol

import numpy as np

from tactful.access.model import Label
from tactful.index import columns
from tactful.index.arrays import NO_ROWS, Array, Column, Sorted
from tactful.index.columns import KINDS, SCOPES, SUMMARY, TURN, VOLATILE, code
from tactful.index.postings import Postings
from tactful.index.speakers import Voices
from tactful.index.threads import Threads
from tactful.index.vectors import Vectors
from tactful.storage import scans
from tactful.storage.memories import parse_links
from tactful.storage.rows import StoredLink
from tactful.storage.scans import Batch, Depth
from tactful.storage.spaces import Tx
from tactful.units import FOREVER

__all__ = ["KINDS", "SCOPES", "DetailsTest", "Segment", "code"]

_KEPT_TESTS = 16
_MOST_RETIRED = 1024
_NO_COLUMNS = {name: Column(np.empty(0, dtype)) for name, dtype in columns.TYPES.items()}


class DetailsTest(Protocol):
    """A hashable test of a memory's details, given as JSON. Equal tests give equal answers."""

    def __call__(self, details: bytes, /) -> bool: ...


class Segment:
    def __init__(self, depth: Depth, dimension: int | None) -> None:
        self.depth = depth
        self.clocks: dict[int, int] = {}
        """How far each of its homes has been read."""
        self.live: Array = np.empty(0, bool)
        """False for a row that has been deleted, or replaced by a later one."""
        self.labels: dict[Label, int] = {}
        """Each label's number."""
        self.voices = Voices()
        self.links: dict[int, list[StoredLink]] = {}
        self.postings = Postings.empty()
        self.vectors = Vectors.empty(dimension) if depth == Depth.FULL and dimension else None
        self.ids = Sorted(NO_ROWS, NO_ROWS)
        self.threads = Threads()
        self.learned = self.sources = NO_ROWS
        """The rows that were learned and never corrected, and the row of each one's first source, or -1."""
        self.expiring = NO_ROWS
        self._columns = _NO_COLUMNS
        self._object_bytes = 0
        self._tested: dict[DetailsTest, Array] = {}
        self._appending = threading.Lock()
        """One for all its versions."""

    def __len__(self) -> int:
        return len(self.live)

    def column(self, name: str) -> Array:
        return self._columns[name].values

    def memory(self) -> Iterator[tuple[object, int]]:
        """What it keeps allocated, with the bytes of each. Other versions hold many of the same objects."""
        arrays = [*(one.memory for one in self._columns.values()), *self.postings.memory(), *self.ids]
        arrays += [*self.threads, self.live, self.learned, self.sources]
        yield from ((one, one.nbytes) for one in (*arrays, *(self.vectors.memory() if self.vectors else ())))
        yield self._appending, self._object_bytes
        yield self.voices, 700 * len(self.voices.speakers)
        yield self, (12_000 if len(self) else 2_000) + 400 * len(self.links)

    def passing(self, test: DetailsTest) -> Array:
        """Whether each row's details pass. The latest tests are kept, and then see only what is new."""
        passed = self._tested.get(test, np.empty(0, bool))
        if len(passed) < len(self):
            blobs, which = columns.numbered(self.column("details")[len(passed) :].tolist())
            passed = np.concatenate([passed, np.fromiter(map(test, blobs), bool)[which]])
            self._tested = dict([*self._tested.items(), (test, passed)][-_KEPT_TESTS:])
        return passed

    def find(self, ids: Array) -> Array:
        """The live row of each id, or -1."""
        rows = self.ids.find(ids)
        return np.where(self.live[rows], rows, -1) if len(self) else rows

    def caught_up(
        self, tx: Tx, clocks: Mapping[int, int], labels: Mapping[int, Label], only: list[int] | None = None
    ) -> "Segment | None":
        """The version with these homes read up to these clocks, or None if it is better loaded afresh.

        Of a home that is new to it, it reads only the rows with the labels in `only`.
        """
        if not (behind := {home: clock for home, clock in clocks.items() if clock != self.clocks.get(home)}):
            return self
        known = {home: self.clocks[home] for home in behind if home in self.clocks}
        gone = scans.deleted(tx, known)
        if gone is None or len(self) - np.count_nonzero(self.live) > max(_MOST_RETIRED, len(self) // 4):
            return None
        later = copy(self)
        later.clocks, later._columns = self.clocks | behind, dict(self._columns)
        if gone:
            later._retire(self.find(np.array(gone)))
        for home, clock in known.items():
            # Of every label, since a row that this segment holds may have been given any.
            for batch in scans.changes(tx, [home], clock, None, self.depth):
                later._merge(batch, labels)
        if new := [home for home in behind if home not in known]:
            expected = scans.count(tx, new) if only is None and self.depth > Depth.STANDING else 0
            for batch in scans.changes(tx, new, 0, only, self.depth):
                later._append(batch, labels, expected)
        if len(later) > len(self):
            later._index(len(self))
        return later

    # These build a version that nobody else has seen yet. They replace what they change, since it is shared.

    def _retire(self, rows: Array) -> None:
        if len(rows := rows[rows >= 0]):
            self.live = self.live.copy()
            self.live[rows] = False

    def _merge(self, batch: Batch, labels: Mapping[int, Label]) -> None:
        rows = self.find(batch["id"])
        if np.count_nonzero(same := rows >= 0):
            same &= self.column("details")[rows] == np.array(batch["details"], object)
            for name in ("version", "expires", "label"):
                same &= self.column(name)[rows] == batch[name]
            if self.depth == Depth.FULL:
                same &= self.column("checksum")[rows] == columns.checksums(batch)
            self._touch(rows[same], _some(batch, same))
            self._retire(rows[~same])
            batch = _some(batch, ~same)
        if len(batch["id"]):
            self._append(batch, labels)

    def _touch(self, rows: Array, batch: Batch) -> None:
        for name in VOLATILE:
            if (self.column(name)[rows] != batch[name]).any():
                values = self.column(name).copy()
                values[rows] = batch[name]
                self._columns[name] = Column(values)
        self._set_links(rows, batch)

    def _set_links(self, rows: Array, batch: Batch) -> None:
        if not self.links and not any(batch["links"]):
            return
        pairs = zip(rows.tolist(), batch["links"], strict=True)
        if links := {row: parse_links(held or b"[]") for row, held in pairs if held or row in self.links}:
            self.links = self.links | links

    def _append(self, batch: Batch, labels: Mapping[int, Label], expected: int = 0) -> None:
        values, used, voices = columns.read(batch, labels)
        if new := [label for label in used if label not in self.labels]:
            self.labels = self.labels | {label: len(self.labels) + n for n, label in enumerate(new)}
        self.voices = self.voices.extended(voices)
        values["label_number"] = np.array([self.labels[one] for one in used], np.int32)[
            values["label_number"]
        ]
        values["voice"] = np.array([self.voices.numbers[one] for one in voices], np.int32)[values["voice"]]
        with self._appending:
            if self.depth == Depth.FULL:
                further, terms, sizes = columns.read_for_search(batch, values)
                values |= further
                self.postings = self.postings.extended(terms, sizes, expected)
            if self.vectors:
                self.vectors = self.vectors.extended(batch["vector"], expected)
            self._columns = self._columns | {
                name: self._columns[name].extended(some, expected) for name, some in values.items()
            }
        self._set_links(np.arange(len(self), len(self) + len(batch["id"])), batch)
        self.live = np.concatenate([self.live, np.ones(len(batch["id"]), bool)])
        self._object_bytes += sum(len(blob) + 40 for blob in set(batch["details"]))

    def _index(self, start: int) -> None:
        """Put the rows from `start` on into the structures that span the segment."""
        rows, column = np.arange(start, len(self)), self.column
        kinds, cited = column("kind")[start:], column("source")
        self.ids = self.ids.merged(Sorted.of(column("id")[start:], rows))
        self.expiring = np.concatenate([self.expiring, rows[column("expires")[start:] < FOREVER]])
        if self.depth < Depth.FULL:
            return
        self.postings = self.postings.indexed()
        self.threads = self.threads.extended(rows[(kinds == TURN) & ~column("silent")[start:]], column)
        learned = rows[(cited[start:] != 0) & (kinds != SUMMARY) & (column("version")[start:] == 1)]
        self.learned = np.concatenate([self.learned, learned])
        self.sources = np.concatenate([self.sources, np.full(len(learned), -1)])
        if len(lost := np.flatnonzero((self.sources < 0) | ~self.live[self.sources])):
            learned = self.learned[lost]
            found = self.find(cited[learned])
            first_hand = (cited[found] == 0) & (column("home")[found] == column("home")[learned])
            self.sources[lost] = np.where(first_hand, found, -1)


def _some(batch: Batch, mask: Array) -> Batch:
    return {
        name: values[mask] if name in scans.NUMBERS else list(compress(values, mask))
        for name, values in batch.items()
    }
