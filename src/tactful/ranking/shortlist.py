"""Choosing the seventy or so memories that are worth a close look."""

from dataclasses import dataclass

import numpy as np

from tactful.facts.reconcile import Claims
from tactful.index.arrays import Array, best, distinct
from tactful.index.layout import REACH, Layout
from tactful.ranking import graph
from tactful.ranking.first_stage import Evidence
from tactful.ranking.query import Query

_POOL = 40
_WITH_NEIGHBOURS, _WITH_ALL_NEIGHBOURS = 20, 6
_SEEDS = 4
_FAINTEST_SEED = 0.05


@dataclass(frozen=True, slots=True)
class Shortlist:
    rows: Array
    """Positions, in the order in which they were written."""
    lead: Array
    """How each did in the first pass: 1 for the best, and soon near 0."""
    reached: Array | None
    """The mass that a walk from the best brought to each row, by each kind of edge."""


def choose(found: Evidence, query: Query, rough: Array, claims: Claims) -> Shortlist | None:
    """None if `rough` rules everything out. What has outdated a memory comes with it."""
    snapshot, layout, written = found.snapshot, found.layout, found.snapshot.column("written")
    pool = best(rough, written, _POOL)
    if not len(pool):
        return None
    # The turns beside the best come too: an answer often shares no word with the question.
    around = layout.around.values.take(pool[:_WITH_NEIGHBOURS], axis=0)
    parts = [pool, around[:_WITH_ALL_NEIGHBOURS].ravel(), around[:, REACH - 1], around[:, REACH + 1]]
    if claims.successors and (ids := claims.replacements(snapshot.column("id")[pool].tolist())):
        parts.append(_stand_ins(layout, snapshot.positions(ids), rough))
    walked = _walk(found, query, pool[:_SEEDS], rough)
    if walked:
        parts.append(walked[0])
    rows = distinct(np.concatenate(parts))
    rows = rows[(rows >= 0) & (rough[rows] > -np.inf)]
    rows = rows[written[rows].argsort()]
    reached = walked[1] @ (walked[0][:, None] == rows) if walked else None
    return Shortlist(rows, np.exp(rough[rows] - rough[pool[0]], dtype=np.float64), reached)


def _stand_ins(layout: Layout, rows: Array, rough: Array) -> Array:
    """The rows, with each learned one that competes through its source replaced by that."""
    return np.where(rough[rows] > -np.inf, rows, layout.origins(rows)) if len(layout.learned) else rows


def _walk(found: Evidence, query: Query, seeds: Array, rough: Array) -> tuple[Array, Array] | None:
    snapshot = found.snapshot
    if not (query.method == "graph" or found.layout.has_notes or snapshot.link_changes):
        return None
    mass = np.exp((rough[seeds] - rough[seeds[0]]).astype(np.float64) / 1.5)
    if found.titles is not None:
        mass = np.maximum(mass, np.minimum(found.titles[seeds] / 1.5, 1) ** 3)
    seeds, mass = seeds[mass > _FAINTEST_SEED], mass[mass > _FAINTEST_SEED]
    rows, reached = graph.walk(snapshot, query, seeds, mass, set(found.names))
    return (_stand_ins(found.layout, rows, rough), reached) if len(rows) else None
