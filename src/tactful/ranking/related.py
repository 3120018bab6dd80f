"""The links that nobody made, and the fading of those that somebody did.

Both are worked out when they are read. A stored list of nearest neighbours would depend on hidden memories.
"""

from datetime import timedelta

import numpy as np

from tactful import units
from tactful.index import selection
from tactful.index.arrays import Array, largest
from tactful.index.segment import KINDS
from tactful.index.snapshot import Snapshot
from tactful.storage.rows import StoredLink

_LEAST_COSINE = 0.55
_MOST = 5
STEPS = 16
"""Fading moves in this many steps a half-life, so that two reads in a row agree."""


def step(half_life: timedelta) -> int:
    return max(half_life // units.MICROSECOND // STEPS, 1)


def fading(idle: int, half_life: timedelta) -> float:
    """The share of a strength that is left after this many microseconds of disuse."""
    return float(0.5 ** (max(idle, 0) // step(half_life) / STEPS))


def link_strength(
    snapshot: Snapshot, source: int, target: int, link: StoredLink, now: int, half_life: timedelta
) -> float:
    """A link fades from when it was set, or from when both its ends had last been recalled."""
    used = snapshot.column("used")
    since = max(link.touched, int(min(used[source], used[target])))
    return round(link.strength * fading(now - since, half_life), 6)


def linkable(snapshot: Snapshot) -> Array:
    """A mask of the notes and learned memories that are listed. Turns are too many to link."""
    mask: Array = selection.allowed(snapshot, {}, snapshot.claims) & (
        snapshot.column("kind") != KINDS.index("turn")
    )
    return mask


def related(snapshot: Snapshot, position: int, among: Array | None = None) -> list[tuple[int, float]]:
    """The positions nearest in meaning to a note or fact, with their cosines. `among` is `linkable`."""
    among = linkable(snapshot) if among is None else among
    if not among[position] or not (vector := snapshot.vectors(np.array([position]))).any():
        return []
    cosines = snapshot.cosines(vector[0])
    near = np.flatnonzero(among & (cosines >= _LEAST_COSINE))
    return _nearest(snapshot, position, near, cosines[near])


def related_within(snapshot: Snapshot, positions: Array) -> list[list[tuple[int, float]]]:
    """`related` for each of a few positions, looking only at the others."""
    vectors = snapshot.vectors(positions).astype(np.float32) * linkable(snapshot)[positions, None]
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)
    return [
        _nearest(snapshot, position, positions[cosines >= _LEAST_COSINE], cosines[cosines >= _LEAST_COSINE])
        for position, cosines in zip(positions.tolist(), vectors @ vectors.T, strict=True)
    ]


def _nearest(snapshot: Snapshot, position: int, near: Array, cosines: Array) -> list[tuple[int, float]]:
    others = near != position
    near, strengths = near[others], np.minimum(cosines[others].astype(np.float64).round(3), 1)
    best = largest([strengths, snapshot.column("written")[near]], _MOST)
    return list(zip(near[best].tolist(), strengths[best].tolist(), strict=True))
