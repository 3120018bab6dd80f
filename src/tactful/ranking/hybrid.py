"""The default ranking: a first pass over everything, then a weighted sum of signals on a shortlist."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from tactful.facts.reconcile import Claims
from tactful.index.arrays import Array
from tactful.index.snapshot import Snapshot
from tactful.ranking import first_stage, shortlist, signals
from tactful.ranking.first_stage import Evidence
from tactful.ranking.query import Query
from tactful.ranking.signals import Signals

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
FITTED: dict[str, float] = json.loads(WEIGHTS_FILE.read_bytes())
SCALE = 0.1
"""From the log-odds that the weights were fitted in to scores, where a strong hit has about 1."""

# The evaluation sets have nothing to fit these on. A link is a person's word that two memories belong
# together. A summary repeats its sources, so it should come after the best of them. And an asker who says
# "I" in a group means themselves as surely as a name would.
SET_BY_DESIGN = {"graph.link": 4.0, "form.summary": -1.5, "speaker.asker": 2.0}
_WEIGHTS = FITTED | SET_BY_DESIGN
_FEW = 60
_GRAPH_ON_REQUEST = 2.5


@dataclass(frozen=True, slots=True)
class Examined:
    found: Evidence
    rough: Array
    """Every memory's score in the first pass, in log-odds; minus infinity if it is ruled out."""
    rows: Array
    signals: Signals


def examine(
    snapshot: Snapshot, query: Query, cosines: Array, allowed: Array, claims: Claims, extras: dict[str, Array]
) -> Examined | None:
    """The shortlist for a query and its signals, or None if nothing qualifies."""
    found = first_stage.gather(snapshot, query, cosines)
    rough = first_stage.rough_scores(found, query.weights.get("semantic", 1), query.weights.get("keyword", 1))
    for values in extras.values():
        rough += values / SCALE
    if query.vector is None:
        allowed = allowed & (found.words.scores > 0)
    found.layout.rule_out(rough, allowed)
    chosen = shortlist.choose(found, query, rough, claims)
    return Examined(found, rough, chosen.rows, signals.measure(found, chosen)) if chosen else None


def weigh(examined: Examined, query: Query) -> tuple[list[str], Array]:
    """The name of each signal, and a table of what it adds to the score of each shortlisted memory."""
    semantic, keyword = query.weights.get("semantic", 1), query.weights.get("keyword", 1)
    few = max(1 - examined.found.layout.size / _FEW, 0)

    def weighted(measured: Signals) -> Array:
        weights = _weights(tuple(measured), semantic, keyword, few, query.method == "graph")
        table: Array = np.array(list(measured.values()), np.float64) * weights
        return table

    own = weighted(examined.signals)
    echoes = signals.echoes(examined.found.layout, examined.rows, own.sum(axis=0))
    return [*examined.signals, *echoes], np.concatenate([own, weighted(echoes)]) * SCALE


@lru_cache(maxsize=256)
def _weights(names: tuple[str, ...], semantic: float, keyword: float, few: float, by_graph: bool) -> Array:
    """A column of the named signals' weights. `few` goes from 0 to 1 as a snapshot gets small."""
    rest = (semantic + keyword) / 2
    # The weights were fitted on large stores. Among a few memories a clear lead in meaning is seldom
    # chance, so it should outweigh what their form suggests, and a date that the query names outweighs both.
    gains = {"semantic": semantic * (1 + few), "keyword": keyword, "time": rest * (1 + 2 * few)}
    if by_graph:
        gains["graph"] = rest * _GRAPH_ON_REQUEST
    return np.array([[_WEIGHTS.get(name, 0) * gains.get(name.partition(".")[0], rest)] for name in names])
