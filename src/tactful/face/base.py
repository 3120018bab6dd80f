"""What the calls of a store or a view share."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from tactful.access.model import Caller
from tactful.engine.core import Engine
from tactful.engine.journal import event
from tactful.engine.reading import Reader, extent, reading
from tactful.errors import Forbidden, Unavailable
from tactful.inputs import checked
from tactful.records import Reach


class StoreBase:
    _engine: Engine


class ViewBase:
    def __init__(self, engine: Engine, caller: Caller) -> None:
        self._engine = engine
        self._caller = caller

    @property
    def person(self) -> str:
        return self._caller.person

    @property
    def room(self) -> str | None:
        return self._caller.room

    def __repr__(self) -> str:
        return f"View({self.person!r}, room={self.room!r})"

    def _reading(self, what: str, reach: Reach | None, query: str = "") -> AbstractContextManager[Reader]:
        return reading(self._engine, self._caller, extent(self._engine, self._caller, reach, query), what)


_DEADLOCK_RETRIES = 3

V = TypeVar("V", bound=ViewBase)
P = ParamSpec("P")
R = TypeVar("R")


def _despite_deadlocks(attempt: Callable[[], R]) -> R:
    """The database ends a deadlock by rolling one write back whole, so that write can be made again."""
    for _ in range(_DEADLOCK_RETRIES):
        try:
            return attempt()
        except Unavailable as error:
            if error.code != "deadlock":
                raise
    return attempt()


def call(method: Callable[Concatenate[V, P], R]) -> Callable[Concatenate[V, P], R]:
    """Make a method one of a view's calls: validated, timed, and logged if refused."""
    validated = checked(method)

    @wraps(method)
    def logged(self: V, /, *args: P.args, **kwargs: P.kwargs) -> R:
        try:
            with self._engine.timings.measure(method.__name__):
                return _despite_deadlocks(lambda: validated(self, *args, **kwargs))
        except Forbidden as error:
            self._engine.journal.hold(
                [event("refuse", self._caller, detail=f"{method.__name__} {error.code}")]
            )
            raise

    return logged
