"""The default ranking: first-stage scores for every memory, then a weighted sum of features for the best."""

import json
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tactful.facts.reconcile import Claims
from tactful.index.arrays import Array
from tactful.ranking import candidates, features
from tactful.ranking.first_stage import Matched

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
FITTED: dict[str, float] = json.loads(WEIGHTS_FILE.read_bytes())
SCALE = 0.1
"""From the log-odds that the weights were fitted in to scores, where a strong hit has about 1."""

# The evaluation sets have nothing to fit these on. A link is a person's word that two memories belong
# together. A summary repeats its sources, so it should come after the best of them. And an asker who says
# "I" in a group means themselves as surely as a name would. A fact that a language model wrote may match
# where its source does not, but the sets' facts are all quotations.
SET_BY_DESIGN = {"graph.link": 3.5, "form.summary": -1.5, "speaker.asker": 3.0}
SET_BY_DESIGN |= {"keyword.fact": 1.2, "semantic.fact": 0.6}
WEIGHTS = FITTED | SET_BY_DESIGN
_FEW = 60
_GRAPH_ON_REQUEST = 2.5


class Scored(NamedTuple):
    found: Matched
    rows: Array
    """The candidates' positions."""
    matrix: Array
    """A row for each of `features.NAMES`, and a column for each candidate."""
    weights: Array

    @property
    def scores(self) -> Array:
        scores: Array = self.weights.dot(self.matrix)
        return scores

    def feature(self, name: str) -> Array:
        values: Array = self.matrix[features.INDEX[name]]
        return values


def score(found: Matched, first: Array, claims: Claims, pool: int = candidates.POOL) -> Scored | None:
    """The candidates among first-stage scores, with their features. None if those rule everything out.

    Where the best of `first` rest on estimates, they are corrected in place.
    """
    shortlist = found.meaning.cosines.correct(first, found.closeness_weight)
    if (chosen := candidates.choose(found, first, claims, pool, shortlist)) is None:
        return None
    query, few = found.query, max(1 - found.layout.counted / _FEW, 0)
    semantic, keyword = query.weights.get("semantic", 1), query.weights.get("keyword", 1)
    weights = _weights(semantic, keyword, few, query.method == "graph")
    matrix = features.matrix(found, chosen)
    matrix[-len(features.ECHOES) :] = features.echoes(found.layout, chosen.rows, weights.dot(matrix) / SCALE)
    return Scored(found, chosen.rows, matrix, weights)


@lru_cache(maxsize=256)
def _weights(semantic: float, keyword: float, few: float, by_graph: bool) -> Array:
    """The features' weights for one query. `few` goes from 0 to 1 as a snapshot gets small."""
    rest = (semantic + keyword) / 2
    # The weights were fitted on large stores. Among a few memories a clear lead in meaning is seldom
    # chance, so it should outweigh what their form suggests, and a date that the query names outweighs both.
    gains = {"semantic": semantic * (1 + few), "keyword": keyword, "time": rest * (1 + 2 * few)}
    if by_graph:
        gains["graph"] = rest * _GRAPH_ON_REQUEST
    return np.array(
        [SCALE * WEIGHTS[name] * gains.get(name.partition(".")[0], rest) for name in features.NAMES]
    )
