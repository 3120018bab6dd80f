"""Making `os.fork` safe while stores are open, as under `gunicorn --preload` or `multiprocessing`.

A child inherits the parent's locks, connections and half-done imports, but none of its other threads. So a
fork first waits until each of those threads is between two steps of its work. Then `before_fork` lets go of
what two processes cannot share, and in the child `after_fork` replaces what belonged to the lost threads.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from weakref import WeakSet

# A call may be waiting for a model's answer, and a transaction for the very thread that forks.
_WAIT_FOR_WORK = 5
_WAIT_FOR_TRANSACTIONS = 30

_watched: WeakSet[object] = WeakSet()
_lock = threading.Lock()
_changed = threading.Condition(_lock)
_one_fork = threading.Lock()
_forking: int | None = None
_busy: dict[int, int] = {}
"""By thread, what it is in the middle of."""
_IDLE, _WORK, _TRANSACTION = range(3)


def watch(holder: object) -> None:
    """For as long as it lives, call its `before_fork()` in the parent and `after_fork()` in the child."""
    with _lock:
        _watched.add(holder)


class working:
    """Keeps forks out. A fork that is waiting goes first, unless this thread is inside a transaction."""

    __slots__ = ("_outer", "_state")

    def __init__(self, *, transaction: bool = False) -> None:
        self._state = _TRANSACTION if transaction else _WORK

    def __enter__(self) -> None:
        self._outer = _become(self._state, entering=True)

    def __exit__(self, *_: object) -> None:
        _become(self._outer)


@contextmanager
def resting() -> Iterator[None]:
    """Lets forks in during a long wait, which holds nothing, in the middle of some work."""
    outer = _become(_IDLE)
    try:
        yield
    finally:
        _become(outer, entering=True)


def _become(state: int, *, entering: bool = False) -> int:
    me = threading.get_ident()
    with _lock:
        before = _busy.pop(me, _IDLE)
        if _forking not in (None, me):
            _changed.notify_all()
            if entering and before != _TRANSACTION:
                _changed.wait_for(lambda: _forking is None)
        if now := max(state, before) if entering else state:
            _busy[me] = now
    return before


def _others_below(state: int) -> Callable[[], bool]:
    return lambda: all(one < state for thread, one in _busy.items() if thread != _forking)


def _tell(method: str, holders: list[object]) -> None:
    for holder in holders:
        if hasattr(holder, method):
            getattr(holder, method)()


def _before() -> None:
    global _forking
    _one_fork.acquire()
    with _lock:
        _forking = threading.get_ident()
        _changed.wait_for(_others_below(_WORK), _WAIT_FOR_WORK)
        _changed.wait_for(_others_below(_TRANSACTION), _WAIT_FOR_TRANSACTIONS)
        holders = list(_watched)
    _tell("before_fork", holders)


def _in_parent() -> None:
    global _forking
    with _lock:
        _forking = None
        _changed.notify_all()
    _one_fork.release()


def _in_child() -> None:
    global _lock, _changed, _forking, _busy
    _lock = threading.Lock()
    _changed = threading.Condition(_lock)
    _busy = {thread: state for thread, state in _busy.items() if thread == _forking}
    _forking = None
    _one_fork.release()
    _tell("after_fork", list(_watched))


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
