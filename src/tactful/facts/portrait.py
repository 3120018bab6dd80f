"""Ordering by importance."""

from tactful.index.arrays import Array, largest
from tactful.index.snapshot import Snapshot


def foremost(snapshot: Snapshot, positions: Array, limit: int) -> Array:
    """The most important first, then the latest."""
    keys = [snapshot.column(name)[positions] for name in ("importance", "at", "written")]
    chosen: Array = positions[largest(keys, limit)]
    return chosen
