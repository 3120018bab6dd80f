"""Clocks, memory readings and tables for the speed benchmarks. Memory is read from Linux's /proc."""

import multiprocessing
import re
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

_WARM_UP = 10
_BLOCK = 10


def seconds(call: Callable[..., object], *args: Any, **kwargs: Any) -> float:
    start = time.perf_counter()
    call(*args, **kwargs)
    return time.perf_counter() - start


def interleave(
    calls: Mapping[str, Callable[[str], object]], queries: Sequence[str], patience: float = 10
) -> dict[str, list[float]]:
    """Each call's seconds on the same queries, taken in turns so that the machine's noise falls on all alike.

    The first few queries only warm up. A call that has used `patience` seconds takes no further turn.
    """
    times: dict[str, list[float]] = {name: [] for name in calls}
    for call in calls.values():
        for query in queries[:_WARM_UP]:
            call(query)
    for start in range(_WARM_UP, len(queries), _BLOCK):
        for name, call in calls.items():
            if sum(times[name]) < patience:
                times[name] += [seconds(call, query) for query in queries[start : start + _BLOCK]]
    return times


def ms(times: Sequence[float], percentile: float = 50) -> float:
    return float(np.percentile(times, percentile)) * 1000


def figure(value: float) -> str:
    """About three significant digits, never in exponent form."""
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def megabytes(field: str, pid: int | str = "self") -> float:
    """A process's resident memory now ("VmRSS") or at its peak ("VmHWM"); 0 once it has ended."""
    try:
        found = re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return int(found[1]) * 1024 / 1e6 if found else 0


def in_fresh_process(function: Callable[..., T], *args: Any) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def table(title: str, *headings: str) -> None:
    print(f"\n### {title}\n")
    row(*headings)
    print("|---" + "|---:" * (len(headings) - 1) + "|", flush=True)


def row(*cells: object) -> None:
    print("| " + " | ".join(figure(c) if isinstance(c, float) else str(c) for c in cells) + " |", flush=True)
