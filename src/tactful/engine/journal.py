"""What happened: events for listeners, and the reads that wait to be written down."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from tactful import units
from tactful.access.model import Caller
from tactful.records import Event
from tactful.storage.rows import Row

log = logging.getLogger("tactful")

Uses = dict[int, tuple[int, int, int, str | None]]
"""By memory: how many uses are unwritten, the time of the last, and its home's id and room."""


def event(action: str, caller: Caller | None, ids: Iterable[int] = (), detail: str | None = None) -> Event:
    person, room = (caller.person, caller.room) if caller else (None, None)
    return Event(units.moment(units.now()), action, person, room, list(map(units.show_id, ids)), detail)


class Journal:
    """Reads are held here and written in batches, so that none of them waits for the disk."""

    def __init__(self) -> None:
        self.uses: Uses = {}
        self._events: list[Event] = []
        self._listeners: defaultdict[str, list[Callable[[Event], object]]] = defaultdict(list)
        self._lock = threading.Lock()

    def on(self, action: str, callback: Callable[[Event], object]) -> None:
        self._listeners[action].append(callback)

    def announce(self, events: Iterable[Event]) -> None:
        for one in events if self._listeners else ():
            for callback in (*self._listeners.get(one.action, ()), *self._listeners.get("*", ())):
                try:
                    callback(one)
                except Exception:
                    # What it was told of has happened, so the caller must not see a failure.
                    log.exception("A callback for %r failed", one.action)

    def hold(self, events: Sequence[Event]) -> None:
        with self._lock:
            self._events += events
        self.announce(events)

    def count_uses(self, rows: Iterable[Row], now: int) -> None:
        with self._lock:
            for row in rows:
                self.uses[row.id] = (self.uses.get(row.id, (0,))[0] + 1, now, row.label.home, row.label.room)

    def take(self) -> tuple[list[Event], Uses]:
        with self._lock:
            taken = self._events, self.uses
            self._events, self.uses = [], {}
        return taken

    def put_back(self, events: list[Event], uses: Uses) -> None:
        with self._lock:
            self._events[:0] = events
            for id, (count, *rest) in uses.items():
                self.uses[id] = (count + self.uses.get(id, (0,))[0], *rest)  # type: ignore[assignment]
