"""How long calls take."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

_RECENT = 1_000
_LULL = 0.002
"""Longer than the gap between two calls of one loop, and shorter than most in a busy chat."""


@dataclass(frozen=True, slots=True)
class Timing:
    """One kind of call: totals since the store was opened, and percentiles of the last thousand."""

    count: int
    total_ms: float
    median_ms: float
    p95_ms: float


@dataclass(slots=True)
class _Series:
    count: int = 0
    total: float = 0.0
    recent: deque[float] = field(default_factory=lambda: deque(maxlen=_RECENT))

    def summary(self) -> Timing:
        ordered = sorted(self.recent)
        median, p95 = (ordered[int(share * len(ordered))] for share in (0.5, 0.95))
        return Timing(self.count, round(self.total, 3), round(median, 3), round(p95, 3))


class Timings:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._series: dict[str, _Series] = {}
        self._lock = threading.Lock()
        self._running = 0
        self._last_end = 0.0

    def is_busy(self) -> bool:
        """Whether a call is running, or has only just ended."""
        return self._running > 0 or time.perf_counter() - self._last_end < _LULL

    @contextmanager
    def measure(self, name: str) -> Iterator[None]:
        with self._lock:
            self._running += 1
        start = time.perf_counter()
        try:
            yield
        finally:
            self._last_end = end = time.perf_counter()
            took = (end - start) * 1000
            with self._lock:
                self._running -= 1
                series = self._series.get(name) or self._series.setdefault(name, _Series())
                series.count += 1
                series.total += took
                series.recent.append(took)

    def summary(self) -> dict[str, Timing]:
        with self._lock:
            return {name: series.summary() for name, series in sorted(self._series.items())}
