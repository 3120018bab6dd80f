"""Telling what bears on a query from what is merely the best of a bad lot."""

from math import log

import numpy as np

from tactful.index.arrays import Array
from tactful.ranking.hybrid import Scored
from tactful.ranking.query import Query
from tactful.text.cues import asks_to_be_remembered

# The closeness in meaning that is enough alone. The more memories, the closer the best comes by chance.
_CLOSE, _CLOSER_WITH_SIZE = 0.33, 0.042
# The share of the query's words that is enough alone.
_COVERED = 0.6
_CUES = {"time.during": 0.5, "speaker.named": 0.25, "speaker.for_advice": 0.2}
# Once something is plainly relevant, so is what scores within this of it and has some evidence too.
_NEARLY_AS_GOOD, _SOME = 0.25, 0.7


def relevant(examined: Scored, query: Query, scores: Array) -> Array:
    """A mask of the shortlisted memories that are worth a place in a prompt."""
    found, rows = examined.found, examined.rows
    strengths = strength(examined, query)
    plain = strengths >= 1
    if asks_to_be_remembered(query.text):
        plain |= np.isin(found.snapshot.column("owner")[rows], found.snapshot.asker) & (
            found.snapshot.column("personal")[rows] >= 0
        )
    if not plain.any():
        return plain
    places = found.layout.places(rows)
    answers = np.isin(places - 1, places[plain & (examined.feature("form.asks") > 0)])
    linked = examined.feature("graph.link") + examined.feature("graph.subject") >= 0.7
    keep: Array = (
        plain | answers | linked | ((scores >= scores[plain].max() - _NEARLY_AS_GOOD) & (strengths >= _SOME))
    )
    return keep


def strength(examined: Scored, query: Query) -> Array:
    """Evidence on an absolute scale, unlike a score, which only compares. From 1 up, it is enough."""
    found = examined.found
    closeness = query.calibration.scale(found.meaning.cosines[examined.rows], query.vector)
    total: Array = np.maximum(closeness, 0) / (_CLOSE + _CLOSER_WITH_SIZE * log(found.layout.size))
    # "Got it." is a little close to everything.
    total *= np.where(found.layout.lengths[examined.rows] < 2, 0.6, 1)
    total = np.hypot(total, np.sqrt(examined.feature("keyword.covered")) / _COVERED)
    for name, worth in _CUES.items():
        total += worth * examined.feature(name)
    return total
