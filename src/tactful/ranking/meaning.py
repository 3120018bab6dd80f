"""How close every memory is to a query in meaning: exactly, or in a large snapshot by an estimate."""

from functools import partial
from math import sqrt
from typing import NamedTuple

import numkong
import numpy as np

from tactful.index import cosines, signs
from tactful.index.arrays import Array
from tactful.index.cosines import Cosines, Estimates
from tactful.index.layout import Layout, layout_of
from tactful.index.snapshot import Snapshot
from tactful.index.vectors import Vectors
from tactful.ranking.query import Query

ESTIMATED_FROM = 32_768
"""Below this many memories an exact scan is as fast."""
_FEWEST_DIMENSIONS = 256
_SAMPLE, _FEWEST_SAMPLED, _FOR_DIRECTION = 400, 100, 64
# The direction that all vectors share counts in their cosines, but their signs say little about it.
_SHARED_LEFT_OUT = 0.5
_TRUST = 0.9
# A few memories say little about how cosines spread, so the estimate leans on a typical spread.
_TYPICAL_SPREAD, _TYPICAL_WORTH = 0.12, 20
# That is a share of the room above their mean. Many that are close to the query would distort both.
_LEAST_ROOM, _WIDEST = 0.45, 1.5


class Meaning(NamedTuple):
    own: Cosines
    """With the query; 0 if it has no vector."""
    cosines: Cosines
    """The same, but a source gains from what was learned from it."""
    mean: float
    spread: float


def scan(snapshot: Snapshot, query: Query) -> Array:
    return np.zeros(len(snapshot), np.float32) if query.vector is None else snapshot.cosines(query.vector)


def meaning_of(snapshot: Snapshot, layout: Layout, query: Query) -> Meaning:
    vector = query.vector
    if layout.with_vector >= ESTIMATED_FROM and vector is not None and query.threshold is None:
        sample, direction = snapshot.shared(_sample)
        if len(sample) >= _FEWEST_SAMPLED and len(vector) >= _FEWEST_DIMENSIONS:
            return _estimated(snapshot, layout, vector, sample, direction)
    found = scan(snapshot, query)
    own = Cosines(found)
    lent = Cosines(_lent(layout, found)) if len(layout.learned) else own
    return Meaning(own, lent, *_mean_and_spread(*layout.moments(found), max(layout.with_vector, 1)))


def _lent(layout: Layout, values: Array) -> Array:
    """Only halfway: a learned sentence is short and names its speaker, so it is close to many queries."""
    found = layout.lend(values)
    found += values
    found /= 2
    return found


def _mean_and_spread(total: float, squares: float, count: int) -> tuple[float, float]:
    # Rounded, because the last digits of a sum depend on the order of arrival.
    mean = round(total / count, 7)
    typical = _TYPICAL_SPREAD * min(max(1 - mean, _LEAST_ROOM), 1)
    variance = (max(squares - total**2 / count, 0) + _TYPICAL_WORTH * typical**2) / (count + _TYPICAL_WORTH)
    return mean, round(min(sqrt(variance), _WIDEST * typical), 7)


def _sample(snapshot: Snapshot) -> tuple[Array, Array]:
    """Positions drawn by their vectors, so that they rest on nothing hidden, and the direction they share."""
    column, layout = snapshot.column, layout_of(snapshot)
    share = min(_SAMPLE / layout.counted, 1)
    sample = (cosines.by_position(snapshot, Vectors.lots) <= int(share * 0xFFFFFFFF)).nonzero()[0]
    sample = sample[layout.own_words[sample] & column("embedded")[sample]]
    sample = sample[column("written")[sample].argsort()]
    # What is said often is drawn every time or never.
    sample = sample[np.sort(np.unique(column("wording")[sample], return_index=True)[1])]
    total = snapshot.vectors(sample[:: len(sample) // _FOR_DIRECTION + 1]).sum(axis=0, dtype=np.float64)
    return sample, total / max(sqrt(total.dot(total)), 1)


def _estimated(snapshot: Snapshot, layout: Layout, vector: Array, sample: Array, direction: Array) -> Meaning:
    """The sample's exact cosines give the scale on which the agreements of all signs are read."""
    exact = partial(cosines.exact, snapshot, vector)
    mean, spread = _mean_and_spread(*numkong.moments(exact(sample)), len(sample))
    sketch = signs.sketch(vector - direction * (_SHARED_LEFT_OUT * direction.dot(vector)))
    rough = cosines.by_position(snapshot, lambda vectors: vectors.agreements(sketch))
    usual, squares = (total / len(sample) for total in numkong.moments(rough[sample]))
    slope = _TRUST * spread / sqrt(max(squares - usual**2, 1))
    rough *= slope
    rough += mean - usual * slope
    if layout.unembedded:
        rough *= snapshot.column("embedded")

    def exact_lent(positions: Array) -> Array:
        learned, sources = layout.learned_from(positions)
        found, best = exact(np.concatenate([positions, learned])), np.empty(layout.size, np.float32)
        best[positions] = own = found[: len(positions)]
        np.maximum.at(best, sources, found[len(positions) :])
        lent: Array = (own + best[positions]) / 2
        return lent

    own = Estimates(snapshot, rough, exact)
    lent = Estimates(snapshot, _lent(layout, rough), exact_lent) if len(layout.learned) else own
    return Meaning(own, lent, mean, spread)
