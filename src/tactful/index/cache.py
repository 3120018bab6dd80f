"""The cache of what views can see. The database is the truth: each read first catches up with it.

There is one scheme. Everything cached is immutable and belongs to a reading of its homes' clocks; a change
makes a new version. So a read needs no lock, and nothing has to be invalidated.
"""

import threading
import time
from collections import OrderedDict
from dataclasses import dataclass
from weakref import WeakValueDictionary

from tactful.index import views
from tactful.index.homes import HomeCache
from tactful.index.snapshot import Snapshot
from tactful.index.views import Key, ViewCache
from tactful.settings import Settings
from tactful.storage.scans import Depth
from tactful.storage.spaces import Tx

# Not all of `cache_mb` is for views. The allocator has gaps, and there are caches of words and of pages.
_SHARE, _RESERVE = 0.85, 48 * 2**20
# The header and wrappers of an array, and the entries in the tables that count it.
_BYTES_AN_OBJECT, _BYTES_A_SIZE = 500, 100
_IDLE_SECONDS = 5


@dataclass(slots=True)
class _Entry:
    view: ViewCache
    sizes: dict[int, int]
    """The bytes of each object that it holds, by the object's `id`."""
    last_used: float


class Index:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.hits = self.misses = 0
        self.nbytes = 0
        allowed = settings.cache_mb * 2**20
        self._most = max(_SHARE * allowed - _RESERVE, allowed / 2)
        self._lock = threading.RLock()
        """For the tables below. It is never held while anything is read or computed."""
        self._epoch: int | None = None
        self._swept = time.monotonic()
        self._views: OrderedDict[Key, _Entry] = OrderedDict()
        self._homes: WeakValueDictionary[tuple[int, int], HomeCache] = WeakValueDictionary()
        self._held: dict[int, tuple[int, int]] = {}
        """For each object that views hold: how many do, and its bytes, which count once."""

    def clear(self) -> None:
        with self._lock:
            self._views.clear()
            self._homes.clear()
            self._held.clear()
            self.nbytes = 0

    def cached(self, key: Key) -> ViewCache | None:
        """Ask before the read's transaction begins, so that the answer cannot be ahead of it."""
        with self._lock:
            if (entry := self._views.get(key)) is None:
                self.misses += 1
                return None
            self.hits += 1
            self._views.move_to_end(key)
            entry.last_used = time.monotonic()
            return entry.view

    def current(self, tx: Tx, mark: object, key: Key, cached: ViewCache | None) -> ViewCache:
        """What the view can see in this transaction."""
        epoch = tx.state.epoch
        if cached is not None and cached.mark == mark:
            return cached
        if epoch != self._epoch:
            self.clear()
            self._epoch = epoch

        def cache_of(home: int) -> HomeCache:
            with self._lock:
                return self._homes.get((epoch, home)) or self._homes.setdefault((epoch, home), HomeCache())

        old = cached if cached is not None and cached.epoch == epoch else None
        view = views.judged(tx, mark, self.settings, key, old, cache_of)
        # Rows that were in use are about to be caught up, and the view is measured then.
        return self._keep(key, view, measure=old is None or not old.holds)

    def with_rows(self, tx: Tx, view: ViewCache, depth: Depth, now: int) -> tuple[ViewCache, Snapshot]:
        """The view with its visible memories loaded to at least this depth."""
        if depth > view.depth or now not in view.holds:
            view = self._keep((view.audience.caller, view.audience.reach), views.loaded(tx, view, depth, now))
        assert view.snapshot is not None
        return view, view.snapshot

    def _keep(self, key: Key, view: ViewCache, *, measure: bool = True) -> ViewCache:
        sizes = {id(one): size for one, size in view.memory() if size} if measure else None
        with self._lock:
            entry = self._views.get(key) or (_Entry(view, {}, 0) if measure else None)
            # A quick read that ends during or after a long load must not undo it.
            if entry and view.epoch == self._epoch and entry.view.depth <= view.depth:
                entry.view, entry.last_used, self._views[key] = view, time.monotonic(), entry
                self._views.move_to_end(key)
                if sizes is not None:
                    self._resize(entry, sizes)
                    self.trim()
        return view

    def _resize(self, entry: _Entry, sizes: dict[int, int]) -> None:
        for held, size in sizes.items() - entry.sizes.items():
            count, counted = self._held.get(held, (0, -_BYTES_AN_OBJECT))
            self._held[held] = (count + (held not in entry.sizes), size)
            self.nbytes += size - counted
        for held in entry.sizes.keys() - sizes.keys():
            count, size = self._held.pop(held)
            if count > 1:
                self._held[held] = (count - 1, size)
            else:
                self.nbytes -= size + _BYTES_AN_OBJECT
        self.nbytes += _BYTES_A_SIZE * (len(sizes) - len(entry.sizes))
        entry.sizes = sizes

    def trim(self) -> None:
        """Drop the views used least lately until the rest fit. The latest stays, whatever its size."""
        now = time.monotonic()
        oldest_wanted = now - self.settings.cache_ttl.total_seconds()
        with self._lock:
            if now >= self._swept + _IDLE_SECONDS:
                for key in views.overtaken([(key, entry.view) for key, entry in self._views.items()]):
                    if self._views[key].last_used < now - _IDLE_SECONDS:
                        self._resize(self._views.pop(key), {})
                self._swept = now
            while self._views:
                key, entry = next(iter(self._views.items()))
                too_much = self.nbytes > self._most and len(self._views) > 1
                if not too_much and entry.last_used >= oldest_wanted:
                    return
                self._resize(self._views.pop(key), {})
