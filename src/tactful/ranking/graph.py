"""Personalised PageRank over the names that memories share and the links that people made.

The walk is pushed outward from a few seeds and keeps only its strongest frontier, so its cost follows
their neighbourhood and not the size of the snapshot.
"""

from collections.abc import Collection

import numpy as np

from tactful import units
from tactful.index.arrays import Array, distinct, largest
from tactful.index.layout import TURN, layout_of
from tactful.index.snapshot import Snapshot
from tactful.ranking.query import Query
from tactful.ranking.related import link_strength, linkable, related
from tactful.text.terms import MENTION, SUBJECT, in_field

EDGES = ("graph.subject", "graph.shared", "graph.link")
"""To a memory about a name that this one mentions; to one that shares a name; along an explicit link."""

_STEPS, _STEPS_ON_REQUEST = 2, 4
_ALIKE_SEEDS = 3
_DAMPING = 0.5
_ONWARD = np.array([1.0, 0.5, 1.0])
_FRONTIER = 6
_FAINTEST = 0.03
_MOST_NAMES = 48
_MOST_REACHED = 32


Move = tuple[int, Array, Array]
"""An index of `EDGES`, positions, and the mass that each receives."""


def walk(
    snapshot: Snapshot, query: Query, seeds: Array, mass: Array, asked: Collection[int]
) -> tuple[Array, Array]:
    """The positions reached, and the mass that reached each by each of `EDGES`.

    A name in `asked`, being in the query, joins no two memories: each would be found for it anyway.
    """
    on_request, written = query.method == "graph", snapshot.column("written")
    steps = _STEPS_ON_REQUEST if on_request else _STEPS
    has_notes = layout_of(snapshot).has_notes
    arrivals: list[Move] = []
    for step in range(steps):
        # Names in chat are mostly greetings, so by default only notes lead on by name.
        named = (snapshot.column("kind")[seeds] != TURN) & has_notes | on_request
        moves = _by_name(snapshot, seeds[named], mass[named], asked) + _by_link(snapshot, query, seeds, mass)
        if on_request and not step:
            moves += _by_likeness(snapshot, query, seeds[:_ALIKE_SEEDS], mass[:_ALIKE_SEEDS])
        if not moves:
            break
        arrivals += moves
        if step + 1 < steps:
            seeds, by_edge = _strongest(moves, written, _FRONTIER)
            mass = _DAMPING * np.minimum(_ONWARD @ by_edge, 1)
            seeds, mass = seeds[mass > _FAINTEST], mass[mass > _FAINTEST]
    if not arrivals:
        return np.empty(0, np.intp), np.empty((len(EDGES), 0))
    return _strongest(arrivals, written, _MOST_REACHED)


def _strongest(moves: list[Move], written: Array, count: int) -> tuple[Array, Array]:
    rows = distinct(np.concatenate([reached for _, reached, _ in moves]))
    by_edge = np.zeros((len(EDGES), len(rows)))
    for edge, reached, mass in moves:
        by_edge[edge] += np.bincount(rows.searchsorted(reached), mass, len(rows))
    by_edge = by_edge.round(9)
    chosen = largest([(_ONWARD @ by_edge).round(9), written[rows]], count)
    return rows[chosen], by_edge[:, chosen]


def _by_link(snapshot: Snapshot, query: Query, seeds: Array, mass: Array) -> list[Move]:
    links, moves = snapshot.links(), []
    for seed, held in zip(seeds.tolist(), mass.tolist(), strict=True) if links else ():
        ends: dict[int, float] = {}
        for source, target, link in links.get(seed, ()):
            end = target if source == seed else source
            strength = link_strength(snapshot, seed, end, link, units.micros(query.now), query.half_life)
            if strength > ends.get(end, 0):
                ends[end] = strength
        if ends:
            moves.append((2, np.array(list(ends)), np.array(list(ends.values())) * (held / len(ends) ** 0.5)))
    return moves


def _by_likeness(snapshot: Snapshot, query: Query, seeds: Array, mass: Array) -> list[Move]:
    """Along the automatic links. Each costs a scan, and says no more than a shared name does."""
    among, moves = linkable(snapshot), []
    for seed, held in zip(seeds.tolist(), mass.tolist(), strict=True):
        if alike := dict(related(snapshot, query.calibration, seed, among)):
            moves.append(
                (1, np.array(list(alike)), np.array(list(alike.values())) * (held / (2 + 2 * len(alike))))
            )
    return moves


def _by_name(snapshot: Snapshot, seeds: Array, mass: Array, asked: Collection[int]) -> list[Move]:
    held_names = [_names(snapshot.terms(seed)) for seed in seeds.tolist()]
    index = {
        name: nth for nth, name in enumerate(dict.fromkeys(name for some in held_names for name in some))
    }
    if not index:
        return []
    count = len(index)
    sent = np.zeros((len(seeds) + 1, count))
    for nth, some in enumerate(held_names):
        sent[nth, [index[name] for name in some]] = mass[nth]
    which, rows, _ = snapshot.postings([*index, *(in_field(name, MENTION) for name in index)])
    holders = np.bincount(which, minlength=2 * count)
    subjects, everyone = holders[:count], holders[:count] + holders[count:]
    name = which % count
    # What a seed sent to a name does not come back to that seed.
    sender = np.full(len(snapshot), -1, np.int8)
    sender[seeds] = np.arange(len(seeds))
    arriving = sent.sum(axis=0)[name] - sent[sender[rows], name]
    fresh = np.array([name not in asked for name in index])
    rare = 1 / (1 + np.log(np.maximum(everyone - 1, 1)) / 2)
    about = which < count
    return [
        (0, rows[about], (arriving * (fresh * rare / np.maximum(subjects, 1))[name])[about]),
        (1, rows, arriving * (fresh / np.maximum(everyone - 1, 1))[name]),
    ]


def _names(terms: Array) -> list[int]:
    """A memory's names, each as the term of a memory that is about it."""
    found: list[int] = (terms[terms & MENTION == MENTION][:_MOST_NAMES] | SUBJECT).tolist()
    return found
