"""The store's figures and the server's own, for Prometheus."""

from collections.abc import Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, SummaryMetricFamily
from prometheus_client.registry import Collector

from tactful.store import Store

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
_COUNTERS = {
    "cache_hits": "Reads that the cache served.",
    "cache_misses": "Reads that had to load rows.",
    "audit_dropped": "Reads that could not be written to the audit log.",
}
_GAUGES = {
    "cache_bytes": "The size of the index in memory.",
    "storage_bytes": "The size of the database.",
    "connections": "Open database connections.",
    "connections_in_use": "Database connections in use.",
}


class Metrics(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        requests = Histogram(
            "tactful_http_request_seconds",
            "How long requests took.",
            ["method", "route", "status"],
            buckets=_SECONDS,
            registry=self._registry,
        )
        self._series = cache(requests.labels)

    def observe(self, verb: str, pattern: str, status: int, seconds: float) -> None:
        self._series(verb, pattern, status).observe(seconds)

    def collect(self) -> Iterator[Metric]:
        now = self._store.metrics()
        for name, about in _COUNTERS.items():
            yield CounterMetricFamily(f"tactful_{name}", about, getattr(now, name))
        for name, about in _GAUGES.items():
            yield GaugeMetricFamily(f"tactful_{name}", about, getattr(now, name))
        queues = GaugeMetricFamily("tactful_queue_depth", "Work that is waiting.", labels=["queue"])
        for name, depth in now.queues.items():
            queues.add_metric([name], depth)
        calls = SummaryMetricFamily("tactful_call_seconds", "How long views' calls took.", labels=["call"])
        for name, timing in now.calls.items():
            calls.add_metric([name], timing.count, timing.total_ms / 1000)
        yield from (queues, calls)

    def text(self) -> bytes:
        return generate_latest(self._registry)
