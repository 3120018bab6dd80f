"""Choosing the seventy or so memories that are worth a close look."""

from typing import NamedTuple

import numpy as np

from tactful.facts.reconcile import Claims
from tactful.index.arrays import Array, distinct
from tactful.index.layout import REACH, Layout
from tactful.ranking import graph, repeats
from tactful.ranking.first_stage import Matched

POOL = 40
_WITH_ALL_NEIGHBOURS = 6
_REPLIES = 5
_SEEDS = 4
_FAINTEST_SEED = 0.05


class Candidates(NamedTuple):
    rows: Array
    """Positions, in the order in which they were written."""
    lead: Array
    """How each did in the first stage: 1 for the best, and soon near 0."""
    reached: Array | None
    """The mass that a walk from the best brought to each row, by each kind of edge."""


def choose(found: Matched, first: Array, claims: Claims, size: int, among: Array | None) -> Candidates | None:
    """The best `size` by first-stage scores, their neighbours, and what outdated them; or None.

    The best are sought `among` these positions, if any are given.
    """
    snapshot, layout, written = found.snapshot, found.layout, found.snapshot.column("written")
    pool, earliest = repeats.best_distinct(snapshot, first, size, among)
    if not len(pool):
        return None
    # The turns beside the best come too: an answer often shares no word with the question.
    around = layout.around(pool[: size // 2])
    parts = [pool, around[:, :_WITH_ALL_NEIGHBOURS].ravel(), around[REACH - 1], around[REACH + 1]]
    if layout.assistant_turns:  # A person goes on past the assistant's reply.
        is_reply = snapshot.column("assistant")[around[[REACH - 1, REACH + 1]]]
        parts.append(around[[REACH - 2, REACH + 2]][is_reply])
    if layout.has_replies:
        parts += [layout.replies(one)[:_REPLIES] for one in pool[:_WITH_ALL_NEIGHBOURS].tolist()]
    if earliest:  # A question that keeps coming back was mostly answered the first time.
        parts.append(layout.around(np.array(earliest))[REACH : REACH + 2].ravel())
    if claims.successors and (ids := claims.replacements(snapshot.column("id")[pool].tolist())):
        parts.append(_stand_ins(layout, snapshot.positions(ids), first))
    walked = _walk(found, pool[:_SEEDS], first)
    if walked:
        parts.append(walked[0])
    rows = distinct(np.concatenate(parts))
    rows = rows[(rows >= 0) & (first[rows] > -np.inf)]
    rows = rows[written[rows].argsort()]
    reached = walked[1] @ (walked[0][:, None] == rows) if walked else None
    return Candidates(rows, np.exp(first[rows] - first[pool[0]], dtype=np.float64), reached)


def _stand_ins(layout: Layout, rows: Array, first: Array) -> Array:
    """The rows, with each learned one that competes through its source replaced by that."""
    return np.where(first[rows] > -np.inf, rows, layout.origins(rows)) if len(layout.learned) else rows


def _walk(found: Matched, seeds: Array, first: Array) -> tuple[Array, Array] | None:
    snapshot, query = found.snapshot, found.query
    if not (query.method == "graph" or found.layout.has_notes or snapshot.links()):
        return None
    mass = np.exp((first[seeds] - first[seeds[0]]).astype(np.float64) / 1.5)
    if found.titles is not None:
        mass = np.maximum(mass, np.minimum(found.titles[seeds] / 1.5, 1) ** 3)
    seeds, mass = seeds[mass > _FAINTEST_SEED], mass[mass > _FAINTEST_SEED]
    rows, reached = graph.walk(snapshot, query, seeds, mass, set(found.names))
    return (_stand_ins(found.layout, rows, first), reached) if len(rows) else None
