"""The cache of what views can see. The database is the truth: each read first catches up with it."""

import threading
import time
from collections import OrderedDict
from collections.abc import Mapping
from itertools import islice
from weakref import WeakValueDictionary

from tactful.access import rule
from tactful.access.model import Caller, Home, Label
from tactful.access.rule import Audience, Extent
from tactful.access.spans import Spans
from tactful.index.segment import Segment
from tactful.index.snapshot import Snapshot
from tactful.settings import Settings
from tactful.storage import accounts, homes
from tactful.storage.scans import Depth
from tactful.storage.spaces import Tx

# A large home gets a segment that all its views share. A view's small homes are packed into one of its
# own, so that five hundred rooms cost one scan.
_SHARED_FROM = 1024
_ALWAYS_SHARED_FROM = 16_384
_MOST_SHARED = 16


def audience_now(tx: Tx, settings: Settings, caller: Caller, room: Home | None, reach: Extent) -> Audience:
    """The audience of a view, given its room with all its ties."""
    people = [caller.person, *(room.memberships if room and room.members_known else ())]
    links = accounts.same_person(tx, people)
    return rule.gather(
        caller, room, links, reach, sharing=settings.allow_sharing, globals=settings.allow_global
    )


class ViewCache:
    """What one view can see, as of the last snapshot it was shown."""

    audience: Audience

    def __init__(self, index: "Index", caller: Caller, reach: Extent) -> None:
        self._index, self._caller, self._reach = index, caller, reach
        self.mark: object = None
        self.last_used = 0.0
        self.homes: dict[int, Home] = {}
        self.labels: dict[int, Label] = {}
        self.windows: dict[int, Spans] = {}
        self.verdicts: dict[Label, Spans] = {}
        """`windows` again, by the label itself."""
        self.segments: list[Segment] = []
        self.snapshot: Snapshot | None = None
        self._judged: dict[int, tuple[int, int, int]] = {}
        """For each home: its clock, its version and its number of labels when they were last judged."""
        self._room_version: int | None = None
        self._pack: Segment | None = None
        self._shared: dict[int, Segment] = {}
        self._depth = Depth.STANDING
        self._snapshot_mark: object = None

    def refresh(self, tx: Tx, mark: object) -> None:
        caller = self._caller
        room_id = 0 if caller.room is None else homes.room_id(tx, caller.room)
        first = self._room_version is None
        asker = accounts.same_person(tx, [caller.person]).get(caller.person) if first else self.audience.asker
        clocks = homes.clocks_in_reach(tx, asker or [caller.person], room_id)
        moved = {id: clock for id, clock in clocks.items() if self._judged.get(id, (None,))[0] != clock}
        self.homes.update(self._index.current_homes(tx, moved))
        room = None if caller.room is None else self.homes.get(room_id) or Home(room_id, caller.room)
        new_audience = self._room_version != (version := room.version if room else 0)
        if new_audience:
            self.audience = audience_now(tx, self._index.settings, caller, room, self._reach)
            self._room_version, self.snapshot = version, None
        for id in self.homes if new_audience else moved:
            self._judge(self.homes[id], everything=new_audience)
        self.mark = mark

    def _judge(self, home: Home, *, everything: bool) -> None:
        _, version, judged = self._judged.get(home.id, (0, 0, 0))
        # Where members are unknown, each turn may let its speaker hear more.
        moves_with_speech = not home.members_known and home.room not in (None, self._caller.room)
        skip = 0 if everything or moves_with_speech or version != home.version else judged
        labels = dict(islice(home.labels.items(), skip, None))
        for id, window in rule.windows(self.audience, home, labels).items():
            before = self.windows.get(id, window)
            if before != window:
                self.snapshot = None
                if not before and home.id not in self._shared:
                    self._pack = None  # It left this label's rows out.
            self.windows[id] = self.verdicts[labels[id]] = window
        self.labels.update(labels)
        self._judged[home.id] = (home.clock, home.version, len(home.labels))

    def load(self, tx: Tx, depth: Depth, now: int) -> Snapshot:
        """The visible memories, to at least this depth."""
        if depth > self._depth:
            self._depth, self._pack, self._shared, self.snapshot = depth, None, {}, None
        if self.snapshot is not None and self._snapshot_mark == self.mark and now < self.snapshot.next_expiry:
            return self.snapshot
        self._catch_up(tx)
        if self.snapshot is None or not self.snapshot.holds_for(self.segments, now):
            self.snapshot = Snapshot(self.audience, self.segments)
        self.snapshot.grow(self.windows, now)
        self._snapshot_mark = self.mark
        self._index.trim()
        return self.snapshot

    def _catch_up(self, tx: Tx) -> None:
        for home in self._deserve_sharing():
            self._shared[home] = self._index.shared_segment(tx, home, self._depth)
            if self._pack is not None and home in self._pack.clocks:
                self._pack = None
        for home, segment in self._shared.items():
            segment.catch_up(tx, {home: self.homes[home].clock}, self.labels, None)
        if self._pack is None or _worn(self._pack):
            self._pack = Segment(self._depth, tx.state.dimension)
        clocks = {id: home.clock for id, home in self.homes.items() if id not in self._shared}
        wanted = {id: self._visible_labels(id) for id in clocks if id not in self._pack.clocks}
        clocks = {id: clock for id, clock in clocks.items() if wanted.get(id, True)}
        self._pack.catch_up(tx, clocks, self.labels, [label for some in wanted.values() for label in some])
        self.segments = [*self._shared.values(), self._pack]

    def _visible_labels(self, home: int) -> list[int]:
        return [id for id in self.homes[home].labels if self.windows[id]]

    def _deserve_sharing(self) -> list[int]:
        """Homes that need a shared segment, or a fresh one. A home's clock stands in for its size."""
        large = [
            home for home in self.homes.values() if home.clock >= _SHARED_FROM and home.id not in self._shared
        ]
        total = sum(home.clock for home in self.homes.values()) if large else 0
        return [id for id, segment in self._shared.items() if _worn(segment)] + [
            home.id
            for home in large
            if home.clock >= min(_ALWAYS_SHARED_FROM, total / _MOST_SHARED) and self._mostly_visible(home)
        ]

    def _mostly_visible(self, home: Home) -> bool:
        plain = [id for id, label in home.labels.items() if not label.grants and not label.is_global]
        return 2 * sum(bool(self.windows[id]) for id in plain) > len(plain)


def _worn(segment: Segment) -> bool:
    return segment.retired > max(1024, len(segment) // 4)


class Index:
    """Hold `lock` from before a snapshot until done with its sight, so that no cache is ahead of it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.lock = threading.RLock()
        self.hits = self.misses = 0
        self.nbytes = 0
        self._epoch: int | None = None
        self._sights: OrderedDict[tuple[Caller, Extent], ViewCache] = OrderedDict()
        self._homes: WeakValueDictionary[int, Home] = WeakValueDictionary()
        self._segments: WeakValueDictionary[tuple[int, Depth], Segment] = WeakValueDictionary()
        self._trims = 0

    def clear(self) -> None:
        with self.lock:
            self._sights.clear()
            self._homes.clear()
            self._segments.clear()
            self.nbytes = 0

    def sight(self, tx: Tx, mark: object, caller: Caller, reach: Extent) -> ViewCache:
        if tx.state.epoch != self._epoch:
            self.clear()
            self._epoch = tx.state.epoch
        # Out of the cache while it is refreshed, so that a failure leaves nothing half done.
        sight = self._sights.pop((caller, reach), None)
        if sight is None:
            sight = ViewCache(self, caller, reach)
            self.misses += 1
        else:
            self.hits += 1
        if sight.mark != mark:
            sight.refresh(tx, mark)
        sight.last_used = time.monotonic()
        self._sights[caller, reach] = sight
        return sight

    def current_homes(self, tx: Tx, clocks: Mapping[int, int]) -> dict[int, Home]:
        """The homes, read up to these clocks, with all their ties and labels."""
        found = {id: home for id in clocks if (home := self._homes.get(id)) is not None}
        stale = [id for id, clock in clocks.items() if id not in found or found[id].clock != clock]
        new = {}
        for fresh in homes.fetch(tx, stale) if stale else ():
            if (home := found.get(fresh.id)) is None:
                new[fresh.id] = fresh
                continue
            homes.load_memberships(tx, {home.id: home}, since=home.clock)
            homes.load_labels(tx, {home.id: home}, since=home.clock)
            home.access, home.members_known = fresh.access, fresh.members_known
            home.clock, home.version = fresh.clock, fresh.version
        if new:
            homes.load_memberships(tx, new)
            homes.load_labels(tx, new)
            self._homes.update(new)
        return found | new

    def shared_segment(self, tx: Tx, home: int, depth: Depth) -> Segment:
        for enough in reversed(Depth):
            segment = self._segments.get((home, enough))
            if enough >= depth and segment is not None and not _worn(segment):
                return segment
        segment = self._segments[home, depth] = Segment(depth, tx.state.dimension)
        return segment

    def trim(self) -> None:
        """Drop the views used least lately until the rest fit. The latest always stays."""
        # Weighing visits every view, so with many of them it is done on only some of the calls.
        self._trims += 1
        if self._trims % (1 + len(self._sights) // 32):
            return
        oldest_wanted = time.monotonic() - self.settings.cache_ttl.total_seconds()
        counted: set[Segment] = set()
        self.nbytes = 0
        for nth, (key, sight) in enumerate(reversed(list(self._sights.items()))):
            size = sum(segment.nbytes for segment in sight.segments if segment not in counted)
            size += 300 * len(sight.labels) + 4_000 + (0 if sight.snapshot is None else sight.snapshot.nbytes)
            if sight.last_used < oldest_wanted or (
                nth and self.nbytes + size > self.settings.cache_mb * 2**20
            ):
                del self._sights[key]
            else:
                counted.update(sight.segments)
                self.nbytes += size
