"""Rows of one or more homes, cached as columns. A segment knows nothing of who may see them."""

from collections.abc import Mapping
from typing import Protocol, get_args

import numpy as np
from pydantic_core import from_json

from tactful.access.model import Label
from tactful.facts.reconcile import Claim
from tactful.index.arrays import Array, Growing, Lookup
from tactful.index.postings import Postings
from tactful.index.vectors import Vectors
from tactful.records import Kind, Scope
from tactful.storage import scans
from tactful.storage.memories import parse_links
from tactful.storage.rows import Details, StoredLink
from tactful.storage.scans import Batch, Depth
from tactful.storage.spaces import Tx
from tactful.text.analysis import TRAITS

KINDS: tuple[Kind, ...] = get_args(Kind)
SCOPES: tuple[Scope, ...] = get_args(Scope)

VOLATILE = ("importance", "uses", "used", "archived")
"""Columns that upkeep changes in place. Any other change retires a row and appends its replacement."""

_STORED = dict.fromkeys(scans.NUMBERS, "i8") | {
    "version": "i4",
    "uses": "i4",
    "importance": "f8",
    "standing": "?",
    "archived": "?",
}
_FROM_LABEL = np.dtype([("home", "i8"), ("owner", "i8"), ("agent", "i8"), ("kind", "u1"), ("scope", "u1")])
_FROM_DETAILS = np.dtype(
    [("speaker", "i8"), ("display_name", "i8"), ("session", "i8"), ("source", "i8"), ("assistant", "?")]
)


_KEPT_TESTS = 16


class DetailsTest(Protocol):
    """A hashable test of a memory's details, given as JSON. Equal tests give equal answers."""

    def __call__(self, details: bytes, /) -> bool: ...


def code(name: str | None) -> int:
    """How a name appears in a column; 0 for none. Codes mean nothing outside this process."""
    return 0 if name is None else hash(name) or 1


class Segment:
    def __init__(self, depth: Depth, dimension: int | None) -> None:
        self.depth = depth
        self.clocks: dict[int, int] = {}
        """How far each of its homes has been read."""
        self.retired = 0
        self.touches = 0
        self.label_ids: dict[int, int] = {}
        """Each label's number in the `label` column."""
        self.owners: list[str | None] = []
        """Each label's owner, by that number."""
        self.blobs: list[bytes] = []
        """The distinct details of its rows, as JSON; the `details` column indexes this."""
        self.claims: dict[int, Claim] = {}
        self.links: dict[int, list[StoredLink]] = {}
        self.link_changes = 0
        self.postings = Postings()
        self.vectors = Vectors(dimension) if depth == Depth.FULL and dimension else None
        types = _STORED | {"label": "i4", "details": "i4", "live": "?", "embedded": "?"}
        self._columns = {name: Growing(dtype) for name, dtype in types.items()} | {"traits": Growing(TRAITS)}
        self._by_label = Growing(_FROM_LABEL)
        self._by_details = Growing(_FROM_DETAILS)
        self._blob_ids: dict[bytes, int] = {}
        self._blob_bytes = 0
        self._tested: dict[DetailsTest, Growing] = {}
        self._lookup = Lookup()

    def __len__(self) -> int:
        return len(self._columns["id"])

    @property
    def nbytes(self) -> int:
        objects = self._blob_bytes + 400 * (len(self.claims) + len(self.links)) + 8_000
        return len(self) * 110 + objects + self.postings.nbytes + (self.vectors.nbytes if self.vectors else 0)

    def stores(self, name: str) -> bool:
        return name in self._columns

    def column(self, name: str, rows: Array | slice = slice(None)) -> Array:
        if name in self._columns:
            return self._columns[name].values[rows]
        if name in (_FROM_LABEL.names or ()):
            return self._by_label.values[name][self.column("label", rows)]
        found = self._by_details.values[name][self.column("details", rows)]
        return np.where(found, found, self.column("owner", rows)) if name == "speaker" else found

    def passing(self, test: DetailsTest, rows: Array) -> Array:
        """Whether each row's details pass. The latest tests are kept, and then see only what is new."""
        passed = self._tested[test] = self._tested.pop(test, Growing(bool))
        passed.extend(np.fromiter(map(test, self.blobs[len(passed) :]), bool))
        if len(self._tested) > _KEPT_TESTS:
            del self._tested[next(iter(self._tested))]
        found: Array = passed.values[self.column("details", rows)]
        return found

    def catch_up(
        self, tx: Tx, clocks: Mapping[int, int], labels: Mapping[int, Label], only: list[int] | None
    ) -> None:
        """Read these homes up to these clocks. `only` leaves out the rows of other labels."""
        behind = {
            home: self.clocks.get(home, 0) for home, clock in clocks.items() if clock != self.clocks.get(home)
        }
        if known := {home: clock for home, clock in behind.items() if clock}:
            self._retire(self._find(scans.deleted(tx, known)))
        for home, clock in known.items():
            # Of every label, since a row that this segment holds may have been given any.
            for batch in scans.changes(tx, [home], clock, None, self.depth):
                self._merge(batch, labels)
        if new := [home for home in behind if home not in known]:
            for batch in scans.changes(tx, new, 0, only, self.depth):
                self._append(batch, labels)
        self.clocks.update({home: clocks[home] for home in behind})

    def _find(self, ids: list[int]) -> Array:
        """The live row of each id, or -1."""
        if not ids or not len(self):
            return np.full(len(ids), -1)
        rows = self._lookup.find(self.column("id"), ids)
        return np.where((rows >= 0) & self.column("live")[rows], rows, -1)

    def _retire(self, rows: Array) -> None:
        for row in rows[rows >= 0].tolist():
            self.column("live")[row] = False
            self.claims.pop(row, None)
            self.links.pop(row, None)
            self.retired += 1
        # Details hold words, so those that no live row has are not kept.
        if len(gone := self.column("details", rows[rows >= 0])):
            used = np.zeros(len(self.blobs), bool)
            used[self.column("details")[self.column("live")]] = True
            for number in set(gone[~used[gone]].tolist()):
                del self._blob_ids[self.blobs[number]]
                self.blobs[number] = b"{}"

    def _merge(self, batch: Batch, labels: Mapping[int, Label]) -> None:
        rows = self._find(list(batch["id"]))
        held = np.flatnonzero(rows >= 0)
        if not len(held):
            self._append(batch, labels)
            return
        old = rows[held]
        same = self.column("version", old) == np.array(batch["version"])[held]
        same &= self.column("expires", old) == np.array(batch["expires"])[held]
        same &= self.column("label", old) == [self.label_ids.get(batch["label"][n], -1) for n in held]
        same &= self.column("details", old) == [self._blob_ids.get(batch["details"][n], -1) for n in held]
        if self.depth == Depth.FULL:
            same &= self.column("embedded", old) == [batch["vector"][n] is not None for n in held]
        for name in VOLATILE:
            self.column(name)[old[same]] = np.array(batch[name])[held[same]]
        for row, n in zip(old[same].tolist(), held[same].tolist(), strict=True):
            self._set_links(row, batch["links"][n])
        self.touches += 1
        self._retire(old[~same])
        if fresh := np.setdiff1d(np.arange(len(rows)), held[same]).tolist():
            self._append({name: [values[n] for n in fresh] for name, values in batch.items()}, labels)

    def _set_links(self, row: int, unsealed: bytes | None) -> None:
        links = parse_links(unsealed) if unsealed else []
        if links != self.links.get(row, []):
            self.links[row] = links
            self.link_changes += 1

    def _append(self, batch: Batch, labels: Mapping[int, Label]) -> None:
        start, count = len(self), len(batch["id"])
        self._learn_labels(batch["label"], labels)
        self._learn_details(batch["details"])
        values = {name: batch[name] for name in _STORED} | {
            "label": list(map(self.label_ids.__getitem__, batch["label"])),
            "details": list(map(self._blob_ids.__getitem__, batch["details"])),
            "live": np.ones(count, bool),
        }
        if self.depth == Depth.FULL:
            size = TRAITS.itemsize
            values["traits"] = np.frombuffer(b"".join([one[:size] for one in batch["analysis"]]), TRAITS)
            values["embedded"] = [one is not None for one in batch["vector"]]
            self.postings.extend([one[size:] for one in batch["analysis"]])
        if self.vectors:
            self.vectors.extend(batch["vector"])
        for name, column in values.items():
            self._columns[name].extend(np.asarray(column, self._columns[name].values.dtype))
        for n in np.flatnonzero(self.column("standing")[start:]).tolist():
            details: Details = from_json(batch["details"][n])
            if "key" in details:
                head = (batch["at"][n], batch["written"][n], batch["id"][n], labels[batch["label"][n]])
                self.claims[start + n] = Claim.read(*head, details)
        for n, links in enumerate(batch["links"]):
            if links:
                self._set_links(start + n, links)

    def _learn_labels(self, ids: list[int], labels: Mapping[int, Label]) -> None:
        new = [id for id in dict.fromkeys(ids) if id not in self.label_ids]
        self.label_ids.update({id: len(self._by_label) + n for n, id in enumerate(new)})
        records = [
            (one.home, code(one.owner), code(one.agent), KINDS.index(one.kind), SCOPES.index(one.scope))
            for one in map(labels.__getitem__, new)
        ]
        self.owners += [labels[id].owner for id in new]
        self._by_label.extend(np.array(records, _FROM_LABEL))

    def _learn_details(self, blobs: list[bytes]) -> None:
        new = [blob for blob in dict.fromkeys(blobs) if blob not in self._blob_ids]
        self._blob_ids.update({blob: len(self.blobs) + n for n, blob in enumerate(new)})
        self.blobs += new
        self._blob_bytes += sum(map(len, new)) + 170 * len(new)
        records = [
            (
                *(code(one.get("speaker")), code(one.get("display_name")), code(one.get("session"))),
                *(one.get("sources", [0])[0], one.get("role") == "assistant"),
            )
            for one in map(from_json, new)
        ]
        self._by_details.extend(np.array(records, _FROM_DETAILS))
