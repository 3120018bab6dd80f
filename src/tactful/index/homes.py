"""What the views on one home share. They keep it alive; it holds little of its own."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import Generic, TypeVar
from weakref import ref

from tactful.access.model import Home
from tactful.index.segment import Segment
from tactful.index.snapshot import Snapshot
from tactful.index.visibility import Windows
from tactful.storage import homes
from tactful.storage.scans import Depth
from tactful.storage.spaces import Tx

T = TypeVar("T")

_RECENT = 8


class Recent(Generic[T]):
    """The latest few objects that something else still holds, the newest first."""

    def __init__(self) -> None:
        self._held: list[ref[T]] = []

    def alive(self) -> list[T]:
        return [one for held in self._held if (one := held()) is not None]

    def add(self, new: T) -> None:
        self._held = [ref(one) for one in (new, *(old for old in self.alive() if old is not new))][:_RECENT]


class HomeCache:
    def __init__(self) -> None:
        self.versions: Recent[Home] = Recent()
        self.snapshots: Recent[Snapshot] = Recent()
        self.windows: Windows = {}
        """The last that any view worked out. A view that comes to the same keeps these and not its own."""
        self._segments: dict[Depth, Recent[Segment]] = {depth: Recent() for depth in Depth}
        self._loading = {depth: threading.Lock() for depth in Depth}

    def segment(self, tx: Tx, home: Home, depth: Depth, own: Segment | None) -> Segment:
        """The home's rows at its clock. Only those who need the same rows wait while they are read."""
        if own is not None and own.depth >= depth:
            depth = own.depth
        depth = next(
            (deep for deep in reversed(Depth) if deep > depth and self._segments[deep].alive()), depth
        )
        clocks = {home.id: home.clock}
        with self._loading[depth]:
            # A later transaction may have left a version that is ahead of this one.
            usable = [
                one
                for one in (own, *self._segments[depth].alive())
                if one is not None and one.depth == depth and one.clocks[home.id] <= home.clock
            ]
            nearest = max(usable, key=lambda one: one.clocks[home.id], default=None)
            found = None if nearest is None else nearest.caught_up(tx, clocks, home.labels)
            if found is None:
                found = Segment(depth, tx.state.dimension).caught_up(tx, clocks, home.labels)
                assert found is not None
            self._segments[depth].add(found)
        return found


def read_homes(tx: Tx, caches: Mapping[int, HomeCache], clocks: Mapping[int, int]) -> dict[int, Home]:
    """The homes at these clocks, with all their memberships and labels. They are never changed afterwards."""
    found: dict[int, Home] = {}
    for id, clock in clocks.items():
        if usable := [home for home in caches[id].versions.alive() if home.clock <= clock]:
            found[id] = max(usable, key=lambda home: home.clock)
    stale = [id for id, clock in clocks.items() if id not in found or found[id].clock < clock]
    fresh = {home.id: home for home in homes.fetch(tx, stale)} if stale else {}
    if new := {id: home for id, home in fresh.items() if id not in found}:
        homes.load_memberships(tx, new)
        homes.load_labels(tx, new)
    for id, home in fresh.items():
        if earlier := found.get(id):
            changed = homes.changed_memberships(tx, id, earlier.clock)
            homes.load_labels(tx, {id: home}, since=earlier.clock)
            memberships = earlier.memberships | changed if changed else earlier.memberships
            labels = earlier.labels | home.labels if home.labels else earlier.labels
            home = replace(home, memberships=memberships, labels=labels)
        found[id] = home
        caches[id].versions.add(home)
    return found
