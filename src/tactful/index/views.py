"""What one view can see at one moment, and how it catches up with the next."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from tactful.access.model import Caller, Home
from tactful.access.roster import Roster
from tactful.access.rule import Audience, Extent
from tactful.index.arrays import joined
from tactful.index.homes import HomeCache, read_homes
from tactful.index.segment import Segment
from tactful.index.snapshot import Snapshot
from tactful.index.visibility import Verdicts, Windows, audience_now, judge
from tactful.settings import Settings
from tactful.storage import accounts, homes
from tactful.storage.scans import Depth
from tactful.storage.spaces import Tx
from tactful.units import FOREVER

# A large home gets a segment that all its views share, as does a room for the crowd that is in it. A view's
# other homes are packed into one of its own, so that five hundred rooms cost one scan.
_SHARED_FROM = 1024
_ALWAYS_SHARED_FROM = 16_384
_MOST_SHARED = 16
_CROWD = 16
_SMALL_PACK = 256

Key = tuple[Caller, Extent]


@dataclass(frozen=True, slots=True)
class ViewCache:
    mark: object
    """That of the transaction which it describes."""
    epoch: int
    audience: Audience
    homes: dict[int, Home]
    verdicts: Verdicts
    caches: dict[int, HomeCache]
    # The rows, which follow only when a read needs them.
    depth: Depth = Depth.STANDING
    shared: dict[int, Segment] = field(default_factory=dict)
    pack: Segment | None = None
    snapshot: Snapshot | None = None
    holds: range = range(0)
    """The times at which the snapshot is right, between two expiries. Empty if it is from an earlier mark."""

    def memory(self) -> Iterator[tuple[object, int]]:
        """What it keeps allocated, with the bytes of each. Other views hold many of the same objects."""
        yield self, 3_000 + 200 * len(self.audience.links)
        for id, home in self.homes.items():
            yield self.caches[id], 3_000 + 400 * len(home.labels)
            ties: object = home.memberships
            yield from ties.memory() if isinstance(ties, Roster) else [(ties, 250 * len(home.memberships))]
            if len(home.labels) > _CROWD:
                yield from ((one, 50 * len(one)) for one in (home.labels, self.verdicts.by_home[id]))
        segments = {*self.shared.values(), *(() if self.pack is None else [self.pack])}
        if self.snapshot is not None:
            segments.update(part.segment for part in self.snapshot.parts)
            yield from self.snapshot.memory()
        for segment in segments:
            yield from segment.memory()


def overtaken(views: Sequence[tuple[Key, ViewCache]]) -> list[Key]:
    """Those that keep only old versions of what others have, as do most who ever asked in a busy room.

    To make one anew costs little more than to catch it up. `views` has the latest used last.
    """
    sharing = [(key, view) for key, view in views if view.shared]
    newest: dict[int, tuple[Depth, int, int]] = {}
    for nth, (_, view) in enumerate(sharing):
        for id, segment in view.shared.items():
            rank = (segment.depth, segment.clocks[id], nth)
            newest[id] = max(rank, newest.get(id, rank))
    keepers = {nth for _, _, nth in newest.values()}
    return [
        key
        for nth, (key, view) in enumerate(sharing)
        if nth not in keepers
        and len(view.pack or ()) < _SMALL_PACK
        and any(segment.clocks[id] < newest[id][1] for id, segment in view.shared.items())
    ]


def judged(
    tx: Tx,
    mark: object,
    settings: Settings,
    key: Key,
    old: ViewCache | None,
    cache_of: Callable[[int], HomeCache],
) -> ViewCache:
    """The view's homes, audience and verdicts in this transaction. `old` is from an earlier one."""
    caller, reach = key
    asker = accounts.same_person(tx, [caller.person]).get(caller.person, frozenset([caller.person]))
    if old is not None and old.audience.asker != asker:
        old = replace(old, homes={}, verdicts=Verdicts({}), pack=None)
    room_id, before = 0 if caller.room is None else homes.room_id(tx, caller.room), old.homes if old else {}
    clocks = homes.clocks_in_reach(tx, asker, room_id)
    moved = {id: clock for id, clock in clocks.items() if id not in before or before[id].clock != clock}
    if old is not None and before and not moved and len(clocks) == len(before):
        return replace(old, mark=mark)
    caches = {id: (old and old.caches.get(id)) or cache_of(id) for id in clocks}
    fresh = read_homes(tx, caches, moved)
    current = {id: fresh.get(id) or before[id] for id in clocks}
    room = None if caller.room is None else current.get(room_id) or Home(room_id, caller.room)
    if old and before and (room is None or room.version == getattr(before.get(room_id), "version", 0)):
        audience, kept = old.audience, old.verdicts.by_home
    else:
        audience, kept = audience_now(tx, settings, caller, room, reach), {}
    verdicts = Verdicts(
        {
            id: _windows(audience, home, caches[id], before.get(id), kept.get(id))
            for id, home in current.items()
        }
    )
    view = ViewCache(mark, tx.state.epoch, audience, current, verdicts, caches)
    if old is None:
        return view
    shared = {id: segment for id, segment in old.shared.items() if id in current}
    pack = None if _lacks_rows(old, verdicts) else old.pack
    return replace(view, depth=old.depth, shared=shared, pack=pack, snapshot=old.snapshot)


def _windows(
    audience: Audience, home: Home, cache: HomeCache, before: Home | None, kept: Windows | None
) -> Windows:
    """The verdicts on a home's labels. `kept` has this audience's on the home as it was `before`."""
    if kept is not None and before is home:
        return kept
    # Where members are unknown, each turn may let its speaker hear more.
    moves_with_speech = not home.members_known and home.room not in (None, audience.caller.room)
    if kept is None or before is None or moves_with_speech or before.version != home.version:
        found = judge(audience, home, home.labels.values())
    elif len(home.labels) == len(before.labels):
        return kept
    else:
        found = kept | judge(audience, home, (one for one in home.labels.values() if one not in kept))
    if found == (last := cache.windows):
        return last
    cache.windows = found
    return found


def _lacks_rows(old: ViewCache, verdicts: Verdicts) -> bool:
    """Whether a label has come into sight whose rows the pack may have left out, or a home has gone."""
    for id in () if old.pack is None else old.pack.clocks:
        before, now = old.verdicts.by_home[id], verdicts.by_home.get(id)
        if now is None or (
            now is not before and any(not was and now.get(one) for one, was in before.items())
        ):
            return True
    return False


def loaded(tx: Tx, view: ViewCache, depth: Depth, now: int) -> ViewCache:
    """The view with a snapshot of at least this depth."""
    depth, dimension = max(depth, view.depth), tx.state.dimension
    large = [*view.shared, *_deserve_sharing(view)]
    shared = {id: view.caches[id].segment(tx, view.homes[id], depth, view.shared.get(id)) for id in large}
    pack = view.pack
    if pack is not None:
        pack = (
            _packed(tx, view, pack, shared)
            if depth == view.depth and shared.keys().isdisjoint(pack.clocks)
            else None
        )
    if pack is None:
        pack = _packed(tx, view, Segment(depth, dimension), shared)
        assert pack is not None
    segments = [*shared.values(), pack]
    masks = [(one, mask) for one in segments if (mask := view.verdicts.mask(one, now)).any()]
    masks = masks or [(Segment(depth, dimension), pack.live[:0])]
    # The views of a room differ in little or nothing, so each starts from what another has worked out.
    largest = view.caches[max(shared, key=lambda id: len(shared[id]))].snapshots if shared else None
    similar = [*(() if view.snapshot is None else [view.snapshot]), *(largest.alive() if largest else ())]
    same = (twin for one in similar if (twin := one.reused(view.audience, masks)) is not None)
    if (snapshot := next(same, None)) is None:
        snapshot = Snapshot(view.audience, masks, next(iter(similar), None))
    if largest:
        largest.add(snapshot)
    expiries = joined([one.column("expires")[one.expiring] for one in segments])
    holds = range(
        expiries.max(where=expiries <= now, initial=0), expiries.min(where=expiries > now, initial=FOREVER)
    )
    return replace(view, depth=depth, shared=shared, pack=pack, snapshot=snapshot, holds=holds)


def _packed(tx: Tx, view: ViewCache, pack: Segment, shared: dict[int, Segment]) -> Segment | None:
    """The pack, caught up. Of a home that is new to it, it takes only what has a visible label."""
    behind = [
        home for id, home in view.homes.items() if id not in shared and home.clock != pack.clocks.get(id)
    ]
    wanted = {
        home.id: [id for id, label in home.labels.items() if view.verdicts.window(label)]
        for home in behind
        if home.id not in pack.clocks
    }
    behind = [home for home in behind if wanted.get(home.id, True)]
    labels = {id: label for home in behind for id, label in home.labels.items()}
    only = [id for some in wanted.values() for id in some]
    return pack.caught_up(tx, {home.id: home.clock for home in behind}, labels, only)


def _deserve_sharing(view: ViewCache) -> Iterator[int]:
    """Further homes that need a shared segment. A home's clock stands in for its size."""
    total = sum(home.clock for home in view.homes.values())
    least = max(_SHARED_FROM, min(_ALWAYS_SHARED_FROM, total / _MOST_SHARED))
    for id, home in view.homes.items():
        crowded = home.room == view.audience.caller.room and len(home.memberships) > _CROWD
        if id not in view.shared and (crowded or home.clock >= least):
            plain = [one for one in home.labels.values() if not one.grants and not one.is_global]
            if 2 * sum(bool(view.verdicts.window(label)) for label in plain) > len(plain):
                yield id
