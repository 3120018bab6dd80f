"""The work that waits for the store, in order for each chat, and off the event loop."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, ParamSpec, TypeVar

from tactful.errors import Error, Unavailable

log = logging.getLogger("tactful")

P = ParamSpec("P")
R = TypeVar("R")

Work = Callable[[], Awaitable[object]]

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0
_MOST_MESSAGES = 1_000
_A_CALL_TAKES = 0.05


class Threads:
    """Its own, since a store that hangs would otherwise use up those with which the bot resolves names."""

    def __init__(self, name: str, count: int) -> None:
        self._pool = ThreadPoolExecutor(count, f"tactful-{name}")
        self._running: set[asyncio.Future[Any]] = set()

    async def __call__(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        call = asyncio.get_running_loop().run_in_executor(self._pool, partial(function, *args, **kwargs))
        self._running.add(call)
        call.add_done_callback(self._running.discard)
        return await call

    async def give_way(self) -> None:
        """Wait a little for its calls to end. Two threads that share the interpreter slow each other."""
        deadline = time.monotonic() + _A_CALL_TAKES
        while self._running and (left := deadline - time.monotonic()) > 0:
            await asyncio.wait(self._running, timeout=left)


def report(what: str, error: Exception) -> None:
    """Tactful's errors hold no text of a message, and need no traceback."""
    log.warning("Could not %s: %r", what, error, exc_info=not isinstance(error, Error | TimeoutError))


class _Job(NamedTuple):
    what: str
    work: Work
    message: str | None


class Backlog:
    """One chat's jobs. While the store is unavailable the first is tried again, and the others wait."""

    def __init__(self) -> None:
        self._jobs: deque[_Job] = deque()
        self._task: asyncio.Task[None] | None = None
        self._waiters: set[asyncio.Future[Any]] = set()
        self._failure: Unavailable | None = None

    @property
    def is_idle(self) -> bool:
        return not self._jobs

    def add(self, what: str, work: Work, *, message: str | None = None) -> None:
        """`message` is the id of the one that the job stores. Only such jobs are ever dropped."""
        if message and len(self._jobs) >= _MOST_MESSAGES:
            log.error("Could not %s: %d jobs of its chat wait for the store.", what, len(self._jobs))
            return
        self._jobs.append(_Job(what, work, message))
        if len(self._jobs) == 1:
            self._task = asyncio.get_running_loop().create_task(self._run())

    async def reached(self, but: str | None = None) -> None:
        """Wait for the jobs added so far, unless they only store this message. Raises if the store fails."""
        if self._failure:
            raise Unavailable(str(self._failure), code=self._failure.code)
        if any(not but or job.message != but for job in self._jobs):
            waiter = asyncio.get_running_loop().create_future()

            async def arrive() -> None:
                self._waiters.discard(waiter)
                if not waiter.done():
                    waiter.set_result(None)

            self._waiters.add(waiter)
            self.add("wait", arrive)
            await waiter

    async def _run(self) -> None:
        pause = _FIRST_PAUSE
        while self._jobs:
            what, work, _ = self._jobs[0]
            try:
                await work()
            except Unavailable as error:
                self._fail(what, error)
                await asyncio.sleep(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)
                continue
            except Exception as error:
                report(what, error)
            self._jobs.popleft()
            self._failure, pause = None, _FIRST_PAUSE

    def _fail(self, what: str, error: Unavailable) -> None:
        if self._failure is None:
            report(f"{what} yet, and will try again", error)
        self._failure = error
        while self._waiters:
            if not (waiter := self._waiters.pop()).done():
                waiter.set_exception(error)

    def stop(self) -> None:
        if self._jobs and self._task:
            log.error("The bot stops with %d jobs of one chat undone.", len(self._jobs))
            self._task.cancel()
            self._jobs.clear()
