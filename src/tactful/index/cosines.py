"""A query's cosines with the memories of a snapshot, which need not all be worked out."""

from collections.abc import Callable

import numpy as np

from tactful.index.arrays import Array, distinct, joined, leading
from tactful.index.snapshot import Snapshot
from tactful.index.vectors import Vectors

SHORTLIST, _ONE_IN = 500, 100


class Cosines:
    """Indexed by positions, it gives their exact cosines."""

    def __init__(self, rough: Array) -> None:
        self.rough = rough
        """One for each memory, to choose candidates by. They may be estimates."""

    def __getitem__(self, positions: Array | list[int]) -> Array:
        return self.rough[positions]

    def correct(self, scores: Array, weight: float) -> Array | None:
        """In the best of the scores, which include `rough` with this weight, replace it by exact cosines.

        It returns their positions, or None if all were exact.
        """
        return None


class Estimates(Cosines):
    def __init__(self, snapshot: Snapshot, rough: Array, exact: Callable[[Array], Array]) -> None:
        super().__init__(rough)
        self._wordings, self._exact = snapshot.column("wording"), exact

    def __getitem__(self, positions: Array | list[int]) -> Array:
        wanted = np.asarray(positions, np.intp)
        return self._exact(np.maximum(wanted.ravel(), 0)).reshape(wanted.shape)

    def correct(self, scores: Array, weight: float) -> Array:
        depth = count = max(SHORTLIST, len(scores) // _ONE_IN)
        # What is said again and again must leave room for the rest.
        while (
            len(rows := _highest(scores, depth)) >= depth and len(distinct(self._wordings[rows])) < count / 3
        ):
            depth = 2 * len(rows)
        scores[rows] += (self._exact(rows) - self.rough[rows]) * weight
        return rows


def _highest(scores: Array, count: int) -> Array:
    """With all that tie, so that it does not depend on the order of arrival."""
    if len(rows := leading(scores, count)) <= count:
        return rows
    theirs = scores[rows]
    return rows.compress(theirs >= np.partition(theirs, -count)[-count])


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
