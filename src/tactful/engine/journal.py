"""What happened: events for listeners, and the reads that wait to be written down."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace

from tactful import units
from tactful.access.model import Caller
from tactful.records import Event
from tactful.storage.rows import Row

log = logging.getLogger("tactful")

Uses = dict[int, tuple[int, int, int, str | None]]
"""By memory: how many uses are unwritten, the time of the last, and its home's id and room."""

Listener = Callable[[Event], object]

# Events are weighed by their ids, which are most of their size.
_WRITE_FROM = 20_000
_DROP_FROM = 200_000
_LONGEST_WAIT = 60
_RETRY_SECONDS = 5


_acting: ContextVar[tuple[str | None, str | None]] = ContextVar("acting", default=(None, None))


@contextmanager
def acting(actor: str, token: str) -> Iterator[None]:
    """Name a token and its person in every event meanwhile, whichever view or store call causes it."""
    outer = _acting.set((actor, token))
    try:
        yield
    finally:
        _acting.reset(outer)


_browsing = ContextVar("browsing", default=False)


@contextmanager
def browsing() -> Iterator[None]:
    """Meanwhile, what is found does not count as used, and so gains no importance. It is still logged."""
    outer = _browsing.set(True)
    try:
        yield
    finally:
        _browsing.reset(outer)


def event(action: str, caller: Caller | None, ids: Iterable[int] = (), detail: str | None = None) -> Event:
    person, room = (caller.person, caller.room) if caller else (None, None)
    shown = list(map(units.show_id, ids))
    return Event(units.moment(units.now()), action, person, room, shown, detail, *_acting.get())


def _weight(events: Iterable[Event]) -> int:
    return sum(4 + len(one.ids) for one in events)


class Journal:
    """Reads are held here and written in batches, so that none of them waits for the disk."""

    def __init__(self) -> None:
        self.write_down: Callable[[], object] = lambda: None
        """What a reader calls once too much has waited too long, as when no background thread runs."""
        self._listeners: list[tuple[str, Listener]] = []
        self.reset()

    def reset(self) -> None:
        self.uses: Uses = {}
        self.dropped = 0
        """Events lost because they could not be written for too long."""
        self._events: deque[Event] = deque()
        self._weight = 0
        self._unreported = 0
        self._since = self._retry_at = 0.0
        self._lock = threading.Lock()

    @property
    def waiting(self) -> int:
        return len(self._events)

    def on(self, action: str, callback: Listener) -> Callable[[], None]:
        def off() -> None:
            with suppress(ValueError):
                self._listeners.remove((action, callback))

        self._listeners.append((action, callback))
        return off

    def announce(self, events: Iterable[Event]) -> None:
        for one in events if self._listeners else ():
            for callback in [listener for action, listener in self._listeners if action in (one.action, "*")]:
                try:
                    callback(one)
                except Exception:
                    # What it was told of has happened, so the caller must not see a failure.
                    log.exception("A callback for %r failed", one.action)

    def hold(self, events: Sequence[Event]) -> None:
        """Keep events to write later. Call it outside any transaction."""
        now = time.monotonic()
        with self._lock:
            if not self._events:
                self._since = now
            self._events += events
            self._weight += _weight(events)
            self._shed()
            overdue = self._weight > _WRITE_FROM or now > self._since + _LONGEST_WAIT
        self.announce(events)
        if overdue and now > self._retry_at:
            self.write_down()

    def _shed(self) -> None:
        while self._weight > _DROP_FROM:
            self._weight -= _weight([self._events.popleft()])
            self.dropped += 1
            self._unreported += 1

    def count_uses(self, rows: Iterable[Row], now: int) -> None:
        with self._lock:
            for row in () if _browsing.get() else rows:
                if (before := self.uses.get(row.id)) or len(self.uses) < _DROP_FROM:
                    self.uses[row.id] = (before[0] + 1 if before else 1, now, row.label.home, row.label.room)

    def take(self) -> tuple[list[Event], Uses]:
        with self._lock:
            events, uses = list(self._events), self.uses
            if self._unreported:
                gap = event("gap", None, detail=f"{self._unreported} events were not recorded")
                events.append(replace(gap, actor=None, token=None))
            self._events, self.uses, self._weight, self._unreported = deque(), {}, 0, 0
        return events, uses

    def put_back(self, events: list[Event], uses: Uses) -> None:
        """After a failed write. Readers then leave the next attempt alone for a while."""
        with self._lock:
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            gaps = [one for one in events if one.action == "gap"]
            self._unreported += sum(int((gap.detail or "0").split()[0]) for gap in gaps)
            events = [one for one in events if one.action != "gap"]
            self._events.extendleft(reversed(events))
            self._weight += _weight(events)
            self._shed()
            for id, (count, at, home, room) in uses.items():
                newer = self.uses.get(id, (0, at))
                self.uses[id] = (count + newer[0], newer[1], home, room)
