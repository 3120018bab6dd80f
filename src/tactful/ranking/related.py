"""The links that nobody made, and the fading of those that somebody did.

Both are worked out when they are read. A stored list of nearest neighbours would depend on hidden memories.
"""

from datetime import timedelta

import numpy as np

from tactful import units
from tactful.embedding.calibration import Calibration, unit_vectors
from tactful.index import selection
from tactful.index.arrays import Array, largest
from tactful.index.columns import TURN
from tactful.index.snapshot import Snapshot
from tactful.storage.rows import StoredLink

_LEAST_LIKENESS = 0.7
"""On the embedder's own scale, where unrelated texts have 0 and a paraphrase about 1."""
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
    mask: Array = selection.allowed(snapshot, {}, snapshot.claims) & (snapshot.column("kind") != TURN)
    return mask


def related(snapshot: Snapshot, scale: Calibration, position: int, among: Array) -> list[tuple[int, float]]:
    """The positions nearest in meaning to a note or fact, with their likeness. `among` is `linkable`."""
    if not among[position] or not (vector := snapshot.vectors([position])[0]).any():
        return []
    others = np.flatnonzero(among)
    return _nearest(snapshot, position, others, scale.scale(snapshot.cosines(vector)[others], vector))


def related_within(snapshot: Snapshot, scale: Calibration, positions: Array) -> list[list[tuple[int, float]]]:
    """`related` for each of a few positions, looking only at the others."""
    vectors = unit_vectors(
        snapshot.vectors(positions).astype(np.float32) * linkable(snapshot)[positions, None]
    )
    return [
        _nearest(snapshot, position, positions, scale.scale(cosines, vector))
        for position, vector, cosines in zip(positions.tolist(), vectors, vectors @ vectors.T, strict=True)
    ]


def _nearest(snapshot: Snapshot, position: int, others: Array, likeness: Array) -> list[tuple[int, float]]:
    alike = (others != position) & (likeness >= _LEAST_LIKENESS)
    near, strengths = others[alike], np.minimum(likeness[alike].astype(np.float64).round(3), 1)
    best = largest([strengths, snapshot.column("written")[near]], _MOST)
    return list(zip(near[best].tolist(), strengths[best].tolist(), strict=True))
