"""Sharing out work that releases the GIL among the machine's cores."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache, partial
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Waking a thread takes as long as scanning a megabyte or two, and a few threads use all of memory's speed.
_BYTES_A_THREAD, _MOST_THREADS = 2**21, 4
# The caller scans this much more than the others, so that it need not sleep until they end.
_HEAD_START = 2**20

before_each: ContextVar[Callable[[], None]] = ContextVar("before_each", default=lambda: None)
"""Background work sets it, to wait between the items of `spread` while a caller needs the cores."""


def count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def start(work: Callable[[], R]) -> Callable[[], R]:
    """Begin work on another core. The function returned gives the result, or does it if none has begun."""
    try:
        future = _pool(os.getpid()).submit(work)
    except RuntimeError:  # No thread starts while the interpreter exits.
        return work
    return lambda: work() if future.cancel() else future.result()


def each(work: Callable[[T], object], parts: Sequence[T]) -> None:
    """Do all the parts side by side. This thread does the first."""
    others = [start(partial(work, part)) for part in parts[1:]]
    work(parts[0])
    for finish in others:
        finish()


def scan(work: Callable[[slice], object], rows: int, nbytes: int) -> None:
    """Go through rows of this many bytes in all, with a slice for each thread that is worth waking."""
    if nbytes < 2 * _BYTES_A_THREAD:
        work(slice(0, rows))
        return
    threads = min(nbytes // _BYTES_A_THREAD, _MOST_THREADS, count())
    step = rows * (nbytes - _HEAD_START) // nbytes // threads
    edges = [0, *(rows - step * left for left in reversed(range(threads)))]
    each(work, list(map(slice, edges, edges[1:])))


def spread(work: Callable[[T], R], items: Sequence[T], cost: Callable[[T], int]) -> list[R]:
    """The result for each item. Every core takes the costliest one that is left, so they end together."""
    pause = before_each.get()
    if len(items) == 1:
        pause()
        return [work(items[0])]
    waiting = deque(sorted(range(len(items)), key=lambda nth: cost(items[nth])))
    results: dict[int, R] = {}

    def drain(_: int) -> None:
        try:
            while True:
                try:
                    nth = waiting.pop()
                except IndexError:
                    return
                pause()
                results[nth] = work(items[nth])
        finally:
            waiting.clear()  # After an error or an interrupt, the other threads stop too.

    each(drain, range(min(len(items), count()) or 1))
    return [results[nth] for nth in range(len(items))]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(count(), "tactful-work")
