"""The memories that one view can see, and no others, as dense arrays that never change.

Whatever is computed from a snapshot is what it would be had the hidden memories never been written.
Positions are in order of arrival, which differs between processes: break ties by `written`.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic_core import from_json

from tactful.access.rule import Audience
from tactful.facts.claim_table import ClaimTable, Columns
from tactful.facts.claims import Stored
from tactful.facts.reconcile import Claims
from tactful.index.arrays import NO_ROWS, Array, joined
from tactful.index.columns import code
from tactful.index.postings import Matches
from tactful.index.segment import DetailsTest, Segment
from tactful.storage.rows import Details, StoredLink

T = TypeVar("T")

# What is gathered for a row as reads ask for it: its columns and its neighbours.
_BYTES_A_ROW = 130
# Reads come to decode and judge all the claims of a small view, and some of a large one.
_BYTES_A_CLAIM, _BYTES_A_READ_CLAIM = 1_000, 1_400
# Copying a run of visible rows whole costs as much as picking this many one by one.
_ROWS_A_RUN = 300


class Part:
    """A segment's visible rows, which lie side by side in the snapshot from the position `start` on."""

    def __init__(self, segment: Segment, visible: Array, start: int) -> None:
        self.segment, self.visible, self.start = segment, visible, start
        self.size = int(np.count_nonzero(visible))
        self._whole = self.size == len(segment)
        if not self._whole:
            edges = np.flatnonzero(np.diff(visible, prepend=False, append=False))
            few = len(edges) < 2 * len(segment) // _ROWS_A_RUN
            self._runs = list(map(slice, edges[::2].tolist(), edges[1::2].tolist())) if few else []
            self._rows = np.flatnonzero(visible)
            self._positions = np.full(len(segment), -1, np.int32)
            self._positions[visible] = np.arange(start, start + self.size, dtype=np.int32)

    def take(self, by_row: Array) -> Array:
        """The values of the visible rows."""
        if self._whole:
            return by_row
        return joined([by_row[run] for run in self._runs]) if self._runs else by_row.take(self._rows)

    def positions(self, rows: Array) -> Array:
        """The position of each row, or -1 if it is hidden."""
        if self._whole:
            return rows + self.start if self.start else rows
        return self._positions.take(rows).astype(np.intp)

    def rows(self, positions: Array) -> Array:
        indices = positions - self.start if self.start else positions
        return indices if self._whole else self._rows[indices]

    def find(self, terms: Array) -> Matches:
        which, rows, counts = self.segment.postings.find(terms)
        matches = Matches(which, self.positions(rows), counts)
        return matches if self._whole or (seen := matches.rows >= 0).all() else matches.only(seen)


class Snapshot:
    def __init__(
        self, audience: Audience, masks: Sequence[tuple[Segment, Array]], similar: "Snapshot | None"
    ) -> None:
        """`masks` has the visible rows of each segment. `similar` only spares reconciling every claim."""
        starts = list(accumulate((int(np.count_nonzero(mask)) for _, mask in masks), initial=0))
        self.parts = [Part(*pair, start) for pair, start in zip(masks, starts, strict=False)]
        """For this package only."""
        self._size = starts[-1]
        self._shared: dict[object, Any] = {}
        self._heard_by(audience)
        self.claims: Claims = self._reconcile(similar)

    def _heard_by(self, audience: Audience) -> None:
        self.audience = audience
        self.asker = [code(account) for account in audience.asker]
        """How the asker's accounts appear in a column."""
        self._derived: dict[object, Any] = {}

    def _reconcile(self, similar: "Snapshot | None") -> Claims:
        keyed = [
            (part.segment, np.flatnonzero(part.visible & part.segment.column("standing")))
            for part in self.parts
        ]
        keyed = [(one, rows[one.column("filing")["place"][rows] != 0]) for one, rows in keyed]

        def column(name: str) -> Array:
            if name == "label":
                labels = [
                    (np.fromiter(one.labels, object), one.column("label_number")[rows]) for one, rows in keyed
                ]
                return joined([all_labels[numbers] for all_labels, numbers in labels])
            return joined([one.column(name).take(rows) for one, rows in keyed])

        links, earlier = self.audience.links, None
        if similar is not None and similar.audience.links == links:
            earlier = similar.claims.table
            if all(np.array_equal(column(name), getattr(earlier.stored, name)) for name in ("id", "changed")):
                return similar.claims
        stored, columns = Stored(*map(column, Stored._fields)), Columns(*map(column, Columns._fields))
        return Claims(ClaimTable(stored, columns, links, earlier))

    def reused(self, audience: Audience, masks: Sequence[tuple[Segment, Array]]) -> "Snapshot | None":
        """The same arrays for another audience, if it sees exactly these rows."""
        if audience.links != self.audience.links or [one for one, _ in masks] != [
            p.segment for p in self.parts
        ]:
            return None
        if not all(np.array_equal(mask, p.visible) for (_, mask), p in zip(masks, self.parts, strict=True)):
            return None
        if audience is self.audience:
            return self
        twin = copy(self)
        twin._heard_by(audience)
        return twin

    def __len__(self) -> int:
        return self._size

    def memory(self) -> Iterator[tuple[object, int]]:
        """What it keeps allocated beside its segments, with the bytes of each."""
        yield self._shared, 4_000 + _BYTES_A_ROW * self._size
        yield (
            self.claims,
            _BYTES_A_CLAIM * self.claims.count + _BYTES_A_READ_CLAIM * min(self.claims.count, 2048),
        )

    def derived(self, make: Callable[["Snapshot"], T]) -> T:
        """`make(self)`, worked out once."""
        return self._kept(self._derived, make)

    def shared(self, make: Callable[["Snapshot"], T]) -> T:
        """The same, but once for all the views that see these rows. So `make` must not look at who asks."""
        return self._kept(self._shared, make)

    def _kept(self, results: dict[object, Any], make: Callable[["Snapshot"], T]) -> T:
        if make not in results:
            results[make] = make(self)
        found: T = results[make]
        return found

    def column(self, name: str) -> Array:
        """One value for each memory. `columns.TYPES` lists the names."""
        values: Array | None = self._shared.get(name)
        if values is None:
            values = joined([part.take(part.segment.column(name)) for part in self.parts])
            values.flags.writeable = False
            self._shared[name] = values
        return values

    def positions(self, ids: ArrayLike) -> Array:
        """The position of each id, or -1."""
        wanted = np.asarray(ids, np.int64)
        found = np.full(len(wanted), -1)
        for part in self.parts if self._size else ():
            rows = part.segment.ids.find(wanted)
            found = np.maximum(found, np.where(rows >= 0, part.positions(rows), -1))
        return found

    def cosines(self, query: Array) -> Array:
        """Each memory's cosine with an int8 query, by its best passage; 0 where it has no vector."""
        scans = [part.take(one.cosines(query)) for part in self.parts if (one := part.segment.vectors)]
        return joined(scans) if scans else np.zeros(self._size, np.float32)

    def _split(self, positions: Array) -> Iterator[tuple[Segment, Array, Array]]:
        """Each segment, the indices of the positions that lie in it, and their rows there."""
        for part in self.parts:
            here = ((positions >= part.start) & (positions < part.start + part.size)).nonzero()[0]
            yield part.segment, here, part.rows(positions[here])

    def vectors(self, positions: ArrayLike) -> Array:
        """The int8 vector of each memory's first passage; zeros where it has none."""
        wanted, first = np.asarray(positions, np.intp), self.parts[0]
        if len(self.parts) == 1 and first.segment.vectors:
            return first.segment.vectors.of(first.rows(wanted))
        held = [(here, one.vectors.of(rows)) for one, here, rows in self._split(wanted) if one.vectors]
        found = np.zeros((len(wanted), held[0][1].shape[1] if held else 0), np.int8)
        for here, vectors in held:
            found[here] = vectors
        return found

    def openings(self, positions: Array, most: int) -> tuple[Array, Array]:
        """The first few terms of each memory, in no order, and for each term its index in `positions`."""
        if len(self.parts) == 1:
            return self.parts[0].segment.postings.openings(self.parts[0].rows(positions), most)
        found = [(here, *one.postings.openings(rows, most)) for one, here, rows in self._split(positions)]
        return joined([terms for _, terms, _ in found]), joined([here[some] for here, _, some in found])

    def postings(self, terms: Sequence[int]) -> Matches:
        """The positions that hold each term, and how often."""
        if not self._size:
            return Matches(NO_ROWS, NO_ROWS, NO_ROWS)
        wanted = np.array(terms, np.uint32)
        return Matches.join([part.find(wanted) for part in self.parts])

    def _locate(self, position: int) -> tuple[Segment, int]:
        part = next(part for part in self.parts if position < part.start + part.size)
        return part.segment, int(part.rows(np.array(position)))

    def terms(self, position: int) -> Array:
        segment, row = self._locate(position)
        return segment.postings.terms(row)

    def details(self, position: int) -> Details:
        segment, row = self._locate(position)
        found: Details = from_json(segment.column("details")[row])
        return found

    def where_details(self, test: DetailsTest) -> Array:
        """A mask of the memories whose details pass a test."""
        return np.concatenate([part.take(part.segment.passing(test)) for part in self.parts])

    def links(self) -> dict[int, list[tuple[int, int, StoredLink]]]:
        """By either end, the links with both ends visible: their source, their target and the link."""
        return self.shared(_links)


def _links(snapshot: Snapshot) -> dict[int, list[tuple[int, int, StoredLink]]]:
    found: dict[int, list[tuple[int, int, StoredLink]]] = {}
    for part in snapshot.parts:
        if held := [(row, link) for row, links in part.segment.links.items() for link in links]:
            sources = part.positions(np.array([row for row, _ in held])).tolist()
            targets = snapshot.positions([link.target for _, link in held]).tolist()
            for source, target, (_, link) in zip(sources, targets, held, strict=True):
                for end in (source, target) if source >= 0 and target >= 0 else ():
                    found.setdefault(end, []).append((source, target, link))
    return found
