"""What each call of a view goes through: validation, timing, retries and the audit log."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from tactful.engine.journal import event
from tactful.errors import Forbidden, Unavailable
from tactful.inputs import checked

if TYPE_CHECKING:
    from tactful.view import View

_DEADLOCK_RETRIES = 3

V = TypeVar("V", bound="View")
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
        self._engine.background.start()  # In a forked child, the first call does.
        try:
            with self._engine.timings.measure(method.__name__):
                return _despite_deadlocks(lambda: validated(self, *args, **kwargs))
        except Forbidden as error:
            self._engine.journal.hold(
                [event("refuse", self._caller, detail=f"{method.__name__} {error.code}")]
            )
            raise

    return logged
