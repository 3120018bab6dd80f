"""What a caller may ask to count beside relevance: recency, importance and frequency of use."""

import numpy as np

from tactful import units
from tactful.index.arrays import Array
from tactful.index.snapshot import Snapshot
from tactful.ranking.periods import DAY
from tactful.ranking.query import Query

_HALF_AGE = 30 * DAY
_HALF_USES = 5


def boosts(snapshot: Snapshot, query: Query) -> dict[str, Array]:
    """For each of them that has a weight: a value from 0 to that weight for every memory."""
    found = {}
    if weight := query.weights.get("recency"):
        age = np.abs(units.micros(query.now) - snapshot.column("at"))
        found["recency"] = weight * _HALF_AGE / (_HALF_AGE + age)
    if weight := query.weights.get("importance"):
        found["importance"] = weight * snapshot.column("importance")
    if weight := query.weights.get("frequency"):
        uses = snapshot.column("uses")
        found["frequency"] = weight * uses / (_HALF_USES + uses)
    return found
