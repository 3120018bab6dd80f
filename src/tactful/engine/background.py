"""The one thread in which an open store does its chores."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from tactful import cores, forks
from tactful.errors import Error

log = logging.getLogger("tactful")

_TICK, _GLANCE = 0.25, 0.005
_MOST_REST = 20
"""Under constant calls, work still gets about a twentieth of the time."""
_LONGEST_REST = 2.0


@dataclass
class _Chore:
    name: str
    work: Callable[[], object]
    every: float
    due: float


class Background:
    def __init__(self, is_busy: Callable[[], bool], *, enabled: bool) -> None:
        self._is_busy = is_busy
        self.stopping = threading.Event()
        """Long chores watch this."""
        self.failures: dict[str, str] = {}
        """Why each chore that is failing last failed."""
        self._chores: list[_Chore] = []
        self._enabled = enabled
        self._thread: threading.Thread | None = None
        self._starting = threading.Lock()

    def every(self, seconds: float, name: str, work: Callable[[], object]) -> None:
        self._chores.append(_Chore(name, work, seconds, time.monotonic() + seconds))

    def start(self) -> None:
        """Start the thread, unless it runs already."""
        if self._enabled and self._thread is None and self._starting.acquire(blocking=False):
            self._thread = threading.Thread(target=self._run, name="tactful", daemon=True)
            self._thread.start()

    def reset(self) -> None:
        """After a fork, which no thread survives. A child that never calls the store starts none."""
        self._thread, self._starting = None, threading.Lock()
        if not self.stopping.is_set():
            self.stopping = threading.Event()

    def stop(self) -> None:
        self.stopping.set()
        if self._thread and self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join()

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        """For a stretch of work. It stops for calls before each run of a model, and is followed by a rest."""
        began = time.thread_time()
        hook = cores.before_each.set(partial(self._await_gap, time.monotonic() + _LONGEST_REST))
        try:
            yield
        finally:
            cores.before_each.reset(hook)
            worked = time.thread_time() - began
            with forks.resting():
                self.stopping.wait(min(worked, _TICK))
                self._await_gap(time.monotonic() + min(worked * _MOST_REST, _LONGEST_REST))

    def _await_gap(self, deadline: float) -> None:
        while self._is_busy() and time.monotonic() < deadline and not self.stopping.wait(_GLANCE):
            pass

    def attempt(self, name: str, work: Callable[[], object]) -> None:
        """Do a chore. If it fails, that is logged and kept for `health`, and the chore comes round again."""
        try:
            with forks.working():
                work()
        except Exception as error:
            # Only our own messages are sure to hold no stored text.
            reason = str(error) if isinstance(error, Error) else type(error).__name__
            if self.failures.get(name) != reason:
                log.warning("Could not %s: %s", name, reason)
            self.failures[name] = reason
        else:
            self.failures.pop(name, None)

    def _run(self) -> None:
        while not self.stopping.wait(_TICK):
            for chore in self._chores:
                if chore.due <= time.monotonic() and not self.stopping.is_set():
                    self.attempt(chore.name, chore.work)
                    chore.due = time.monotonic() + chore.every
