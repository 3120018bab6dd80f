"""A query's cosines with the memories of a snapshot, which need not all be worked out."""

from collections.abc import Callable

import numpy as np

from tactful.index.arrays import Array, joined, leading
from tactful.index.snapshot import Snapshot
from tactful.index.vectors import Vectors

SHORTLIST, _ONE_IN = 500, 100


class Cosines:
    """Indexed by positions, it gives their exact cosines."""

    __slots__ = ("_exact", "rough")

    def __init__(self, rough: Array, exact: Callable[[Array], Array] | None = None) -> None:
        self.rough, self._exact = rough, exact
        """One for each memory, to choose candidates by. They are estimates if `exact` is given."""

    def __getitem__(self, positions: Array | list[int]) -> Array:
        if self._exact is None:
            return self.rough[positions]
        wanted = np.asarray(positions, np.intp)
        return self._exact(np.maximum(wanted.ravel(), 0)).reshape(wanted.shape)

    def correct(self, scores: Array, weight: float) -> None:
        """In the best of the scores, which include `rough` with this weight, replace it by exact cosines."""
        if self._exact is not None:
            count = max(SHORTLIST, len(scores) // _ONE_IN)
            if len(rows := leading(scores, count)) > count:  # Those beyond depend on the order of arrival.
                theirs = scores[rows]
                rows = rows.compress(theirs >= np.partition(theirs, -count)[-count])
            scores[rows] += (self._exact(rows) - self.rough[rows]) * weight


def exact(snapshot: Snapshot, query: Array, positions: Array) -> Array:
    """What `snapshot.cosines` would give at these positions."""
    found = np.zeros(len(positions), np.float32)
    for part in snapshot.parts:
        assert part.segment.vectors
        if len(snapshot.parts) == 1:
            return part.segment.vectors.cosines_at(query, part.rows(positions))
        here = ((positions >= part.start) & (positions < part.start + part.size)).nonzero()[0]
        found[here] = part.segment.vectors.cosines_at(query, part.rows(positions[here]))
    return found


def by_position(snapshot: Snapshot, by_row: Callable[[Vectors], Array]) -> Array:
    return joined([part.take(by_row(one)) for part in snapshot.parts if (one := part.segment.vectors)])
