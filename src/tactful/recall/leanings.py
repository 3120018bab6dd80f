"""What a caller may ask to count beside relevance: recency, importance and frequency of use."""

import numpy as np

from tactful import units
from tactful.recall.arrays import Array
from tactful.recall.corpus import Corpus
from tactful.recall.query import Query
from tactful.recall.timing import DAY

_HALF_AGE = 30 * DAY
_HALF_USES = 5


def leanings(corpus: Corpus, query: Query) -> dict[str, Array]:
    """For each of them that has a weight: a value from 0 to that weight for every memory."""
    found = {}
    if weight := query.weights.get("recency"):
        age = np.abs(units.micros(query.now) - corpus.column("at"))
        found["recency"] = weight * _HALF_AGE / (_HALF_AGE + age)
    if weight := query.weights.get("importance"):
        found["importance"] = weight * corpus.column("importance")
    if weight := query.weights.get("frequency"):
        uses = corpus.column("uses")
        found["frequency"] = weight * uses / (_HALF_USES + uses)
    return found
