"""Personalised PageRank over the names that memories share and the links that people made.

The walk is pushed outward from a few seeds and keeps only its strongest frontier, so its cost follows
their neighbourhood and not the size of the corpus.
"""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from tactful.language.terms import MENTION, SUBJECT, in_field
from tactful.recall.arrays import Array, distinct, largest
from tactful.recall.corpus import Corpus

EDGES = ("graph.subject", "graph.shared", "graph.link")
"""To a memory about a name that this one mentions; to one that shares a name; along an explicit link."""

_DAMPING = 0.5
_ONWARD = np.array([1.0, 0.5, 1.0])
_FRONTIER = 6
_FAINTEST = 0.03
_MOST_NAMES = 48
_MOST_REACHED = 32


class Links:
    """A corpus's explicit links, in both directions."""

    def __init__(self, corpus: Corpus) -> None:
        self._state: tuple[int, int] | None = None
        self._from: dict[int, dict[int, float]] = {}

    def of(self, corpus: Corpus) -> dict[int, dict[int, float]]:
        # A new memory can be the far end of an old link.
        state = (corpus.link_changes, len(corpus) if corpus.link_changes else 0)
        if state != self._state:
            self._state, self._from = state, defaultdict(dict)
            for source, target, link in corpus.links():
                strength = max(link.strength, self._from[source].get(target, 0))
                self._from[source][target] = self._from[target][source] = strength
        return self._from


def walk(
    corpus: Corpus, seeds: Array, mass: Array, *, steps: int, by_names: Array | None, asked: Collection[int]
) -> tuple[Array, Array]:
    """The positions reached, and the mass that reached each by each of `EDGES`.

    `by_names` masks the seeds whose names are followed; None follows all. A name in `asked`, being in the
    query, joins no two memories: each would be found for it anyway.
    """
    links, written = corpus.derived(Links).of(corpus), corpus.column("written")
    arrivals = []
    for step in range(steps):
        named = slice(None) if by_names is None or step else by_names
        moves = (
            _by_name(corpus, seeds[named], mass[named], asked) if by_names is None or by_names.any() else []
        )
        moves += _by_link(links, seeds, mass)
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


Move = tuple[int, Array, Array]
"""An index of `EDGES`, positions, and the mass that each receives."""


def _strongest(moves: list[Move], written: Array, count: int) -> tuple[Array, Array]:
    rows = distinct(np.concatenate([reached for _, reached, _ in moves]))
    by_edge = np.zeros((len(EDGES), len(rows)))
    for edge, reached, mass in moves:
        by_edge[edge] += np.bincount(rows.searchsorted(reached), mass, len(rows))
    by_edge = by_edge.round(9)
    chosen = largest([(_ONWARD @ by_edge).round(9), written[rows]], count)
    return rows[chosen], by_edge[:, chosen]


def _by_link(links: dict[int, dict[int, float]], seeds: Array, mass: Array) -> list[Move]:
    moves = []
    for seed, held in zip(seeds.tolist(), mass.tolist(), strict=True):
        if ends := links.get(seed):
            shares = np.array(list(ends.values())) * (held / len(ends) ** 0.5)
            moves.append((2, np.array(list(ends)), shares))
    return moves


def _by_name(corpus: Corpus, seeds: Array, mass: Array, asked: Collection[int]) -> list[Move]:
    held_names = [_names(corpus.terms(seed)) for seed in seeds.tolist()]
    index = {
        name: nth for nth, name in enumerate(dict.fromkeys(name for some in held_names for name in some))
    }
    if not index:
        return []
    count = len(index)
    sent = np.zeros((len(seeds) + 1, count))
    for nth, some in enumerate(held_names):
        sent[nth, [index[name] for name in some]] = mass[nth]
    which, rows, _ = corpus.postings([*index, *(in_field(name, MENTION) for name in index)])
    holders = np.bincount(which, minlength=2 * count)
    subjects, everyone = holders[:count], holders[:count] + holders[count:]
    name = which % count
    # What a seed sent to a name does not come back to that seed.
    sender = np.full(len(corpus), -1, np.int8)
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
