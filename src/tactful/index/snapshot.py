"""The memories that one view can see, and no others, as dense arrays.

Whatever is computed from a snapshot is what it would be had the hidden memories never been written.
Positions are in order of arrival, which differs between processes: break ties by `written`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic_core import from_json

from tactful.access.rule import Audience
from tactful.access.spans import NEVER, Spans
from tactful.facts.reconcile import Claims
from tactful.index.arrays import Array, Growing, Lookup
from tactful.index.postings import Matches
from tactful.index.segment import VOLATILE, DetailsTest, Segment, code
from tactful.storage.rows import Details, StoredLink
from tactful.units import FOREVER

T = TypeVar("T")


class _Part:
    """Where a segment's visible rows are in the snapshot."""

    def __init__(self, segment: Segment) -> None:
        self.segment = segment
        self.retired = segment.retired
        self.rows = Growing(np.int32)
        self.positions = Growing(np.int32)
        self.position_of = Growing(np.int32)
        """For every row of the segment, its position, or -1 if it is hidden."""
        self.first_seen: Array | None = None
        """Which of the rows that the segment began with are visible. Those lie side by side."""

    def spread(self, by_row: Array, by_position: Array) -> None:
        """Copy the visible rows' values to their positions, most of them in one move."""
        assert self.first_seen is not None
        together, positions = by_row[: len(self.first_seen)][self.first_seen], self.positions.values
        by_position[positions[0] : positions[0] + len(together)] = together
        by_position[positions[len(together) :]] = by_row[self.rows.values[len(together) :]]


class Snapshot:
    """It grows as memories arrive. Any other change to what is visible makes a new one."""

    def __init__(self, audience: Audience, segments: Sequence[Segment]) -> None:
        self.audience = audience
        self.asker = [code(account) for account in audience.asker]
        """How the asker's accounts appear in a column."""
        self.claims = Claims(audience.accounts)
        self.next_expiry = FOREVER
        self._parts = [_Part(segment) for segment in segments]
        self._size = 0
        self._columns: dict[str, Growing] = {}
        self._touches = 0
        self._derived: dict[object, Any] = {}
        self._lookup = Lookup()
        self._whole: Segment | None = None
        """The one segment that this snapshot is, row for row, so that nothing need be copied."""

    def __len__(self) -> int:
        return self._size

    @property
    def nbytes(self) -> int:
        return self._size * 110 + sum(column.values.nbytes for column in self._columns.values())

    def holds_for(self, segments: Sequence[Segment], now: int) -> bool:
        """Whether appending is enough to bring it up to date."""
        return now < self.next_expiry and [(p.segment, p.retired) for p in self._parts] == [
            (segment, segment.retired) for segment in segments
        ]

    def grow(self, windows: Mapping[int, Spans], now: int) -> None:
        """Take in the visible ones among the segments' new rows."""
        for part in self._parts:
            segment, start = part.segment, len(part.position_of)
            if start == len(segment):
                continue
            visible = _visible(segment, slice(start, None), windows, now)
            if not start:
                part.first_seen = visible
            rows = start + np.flatnonzero(visible)
            positions = np.arange(self._size, self._size + len(rows))
            part.position_of.extend(np.full(len(segment) - start, -1))
            part.position_of.values[rows] = positions
            part.rows.extend(rows)
            part.positions.extend(positions)
            self._size += len(rows)
            self.next_expiry = int(segment.column("expires", rows).min(initial=self.next_expiry))
            standing = rows[segment.column("standing", rows)].tolist()
            self.claims.add(segment.claims[row] for row in standing if row in segment.claims)
        filled = [part.segment for part in self._parts if len(part.rows)]
        self._whole = filled[0] if len(filled) == 1 and len(filled[0]) == self._size else None
        if self._touches != (touches := sum(part.segment.touches for part in self._parts)):
            self._touches = touches
            self._columns = {name: one for name, one in self._columns.items() if name not in VOLATILE}

    def derived(self, make: Callable[["Snapshot"], T]) -> T:
        """`make(self)`, kept for as long as this snapshot. It must follow the snapshot's growth by itself."""
        if make not in self._derived:
            self._derived[make] = make(self)
        found: T = self._derived[make]
        return found

    def column(self, name: str) -> Array:
        """One value for each memory. Names are `segment.code`s, and times are microseconds. Do not write."""
        if self._whole is not None and self._whole.stores(name):
            return self._whole.column(name)
        column = self._columns.get(name)
        if column is None or len(column) < self._size:
            fresh = self._gather(lambda segment, rows: segment.column(name, rows), len(column or ()))
            if column is None:
                column = self._columns[name] = Growing(fresh.dtype)
            column.extend(fresh)
        return column.values

    def _gather(self, values: Callable[[Segment, Array], Array], start: int = 0) -> Array:
        """Values from each segment, in snapshot order, for the positions from `start` on."""
        gathered = None
        for part in self._parts:
            skip = int(part.positions.values.searchsorted(np.int32(start)))
            found = values(part.segment, part.rows.values[skip:])
            if gathered is None:
                gathered = np.empty(self._size - start, found.dtype)
            gathered[part.positions.values[skip:] - start] = found
        assert gathered is not None
        return gathered

    def positions(self, ids: ArrayLike) -> Array:
        """The position of each id, or -1."""
        return self._lookup.find(self.column("id"), ids)

    def cosines(self, query: Array) -> Array:
        """Each memory's cosine with an int8 query, by its best passage; 0 where it has no vector."""
        if self._whole is not None and self._whole.vectors:
            return self._whole.vectors.cosines(query)
        found = np.zeros(self._size, np.float32)
        for part in self._parts:
            if len(part.rows) and part.segment.vectors:
                part.spread(part.segment.vectors.cosines(query), found)
        return found

    def _split(self, positions: Array) -> Iterator[tuple[Segment, Array, Array]]:
        """Each segment, the indices of the positions that lie in it, and their rows there."""
        wanted = positions.astype(np.int32)
        for part in self._parts:
            if len(part.rows):
                at = part.positions.values[:-1].searchsorted(wanted)
                here = (part.positions.values[at] == wanted).nonzero()[0]
                yield part.segment, here, part.rows.values[at[here]]

    def vectors(self, positions: ArrayLike) -> Array:
        """The int8 vector of each memory's first passage; zeros where it has none."""
        wanted = np.asarray(positions, np.intp)
        if self._whole is not None and self._whole.vectors:
            return self._whole.vectors.of(wanted)
        held = [(here, one.vectors.of(rows)) for one, here, rows in self._split(wanted) if one.vectors]
        found = np.zeros((len(wanted), held[0][1].shape[1] if held else 0), np.int8)
        for here, vectors in held:
            found[here] = vectors
        return found

    def openings(self, positions: Array, most: int) -> tuple[Array, Array]:
        """The first few terms of each memory, in no order, and for each term its index in `positions`."""
        if self._whole is not None:
            return self._whole.postings.openings(positions, most)
        found = [(here, *one.postings.openings(rows, most)) for one, here, rows in self._split(positions)]
        holders = [here[indices] for here, _, indices in found]
        return np.concatenate([terms for _, terms, _ in found]), np.concatenate(holders)

    def postings(self, terms: Sequence[int]) -> Matches:
        """The positions that hold each term, and how often."""
        if self._whole is not None:
            return self._whole.postings.find(terms)
        found = []
        for part in self._parts:
            which, rows, counts = part.segment.postings.find(terms)
            found.append((which, part.position_of.values[rows].astype(np.intp), counts))
        matches = Matches(*map(np.concatenate, zip(*found, strict=True)))
        return matches.only(matches.rows >= 0)

    def _locate(self, position: int) -> tuple[Segment, int]:
        if self._whole is not None:
            return self._whole, position
        for part in self._parts:
            at = int(part.positions.values.searchsorted(np.int32(position)))
            if at < len(part.positions) and part.positions.values[at] == position:
                return part.segment, int(part.rows.values[at])
        raise IndexError(position)

    def terms(self, position: int) -> Array:
        segment, row = self._locate(position)
        return segment.postings.terms(row)

    def details(self, position: int) -> Details:
        segment, row = self._locate(position)
        found: Details = from_json(segment.blobs[segment.column("details")[row]])
        return found

    def speaker_names(self, position: int) -> list[str]:
        """The id of a memory's speaker, and the display name that came with it."""
        segment, row = self._locate(position)
        details = self.details(position)
        speaker = details.get("speaker") or segment.owners[segment.column("label")[row]]
        return [name for name in (speaker, details.get("display_name")) if name]

    def where_details(self, test: DetailsTest) -> Array:
        """A mask of the memories whose details pass a test."""
        return self._gather(lambda segment, rows: segment.passing(test, rows))

    @property
    def link_changes(self) -> int:
        """Rises when a link may have changed."""
        return sum(part.segment.link_changes for part in self._parts)

    def links(self) -> Iterator[tuple[int, int, StoredLink]]:
        """Every link with both ends visible: the positions of its source and its target, and the link."""
        held = [
            (int(part.position_of.values[row]), link)
            for part in self._parts
            for row, links in part.segment.links.items()
            for link in links
        ]
        targets = self.positions([link.target for _, link in held]).tolist() if held else []
        for (source, link), target in zip(held, targets, strict=True):
            if source >= 0 and target >= 0:
                yield source, target, link


def _visible(segment: Segment, rows: slice, windows: Mapping[int, Spans], now: int) -> Array:
    """The rule's verdicts, spread from labels to rows."""
    labels, stamps = segment.column("label", rows), segment.column("stamp", rows)
    ids = list(segment.label_ids)
    present = np.flatnonzero(np.bincount(labels)).tolist()
    spans = {label: windows.get(ids[label], NEVER) for label in present}
    visible = np.zeros(len(labels), bool)
    for nth in range(max(map(len, spans.values()))):
        bounds = np.zeros((2, len(ids)), np.int64)
        for label, window in spans.items():
            if nth < len(window):
                bounds[:, label] = window[nth]
        visible |= (bounds[0][labels] <= stamps) & (stamps < bounds[1][labels])
    visible &= segment.column("live", rows) & (segment.column("expires", rows) > now)
    return visible
