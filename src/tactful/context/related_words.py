"""What the words of a message call to mind: "cake" brings up "gluten", which a small encoder may not see.

Each common word has a short vector and a weight, fitted by training/fit_words.py. They suit any embedder.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numkong
import numpy as np

from tactful.embedding.calibration import unit_vectors
from tactful.index.arrays import Array
from tactful.index.snapshot import Snapshot

WEIGHTS_FILE = Path(__file__).with_name("related_words.npz")
NAMES = ("related.all", "related.pairs")

_ASKED_TERMS, _TOLD_TERMS = 32, 64
_LOW_BITS = 12


class _Table(NamedTuple):
    slots: Array
    """By the high bits of a term, its entry. Of the few that share a slot, the commonest has it."""
    terms: Array
    vectors: Array
    """As int8, each of length 127."""
    weights: Array

    def find(self, terms: Array) -> tuple[Array, Array]:
        """The indices of the terms that it has, and their entries."""
        entries = self.slots.take(terms >> _LOW_BITS)
        known = (self.terms.take(entries) == terms).nonzero()[0]
        return known, entries[known]


@cache
def _table() -> _Table:
    with np.load(WEIGHTS_FILE) as arrays:
        terms, vectors, weights = arrays["terms"], arrays["vectors"], arrays["weights"].astype(np.float32)
    slots = np.zeros(1 << 32 - _LOW_BITS, np.min_scalar_type(len(terms)))
    order = np.argsort(-weights, kind="stable")
    slots[terms[order] >> _LOW_BITS] = order
    return _Table(slots, terms, vectors, weights)


def subjects(snapshot: Snapshot, rows: Array) -> Array:
    """For each memory, the weighted sum of its words' vectors, of length 1."""
    table, sums = _table(), np.zeros((len(rows), _table().vectors.shape[1]), np.float32)
    terms, holders = snapshot.openings(rows, _TOLD_TERMS)
    known, entries = table.find(terms)
    if len(known):
        starts = np.flatnonzero(np.diff(holders[known], prepend=-1))
        weighted = table.vectors.take(entries, axis=0) * table.weights[entries, None]
        sums[holders[known[starts]]] = np.add.reduceat(weighted, starts)
    return unit_vectors(sums)


def measure(snapshot: Snapshot, asked: list[int], rows: Array) -> dict[str, Array]:
    """How related each memory's words are to those asked: all to all, and the best for each of those."""
    table = _table()
    _, ours = table.find(np.array(list(dict.fromkeys(asked)), np.uint32))
    ours = ours[np.argsort(-table.weights[ours], kind="stable")[:_ASKED_TERMS]]
    terms, holders = snapshot.openings(rows, _TOLD_TERMS)
    known, theirs = table.find(terms)
    if not len(ours) or not len(theirs):
        return {}
    holders, weights, wanted = holders[known], table.weights[theirs], table.weights[ours]
    wanted /= np.linalg.norm(wanted)
    products = numkong.dots_packed(table.vectors.take(theirs, axis=0), numkong.dots_pack(table.vectors[ours]))
    cosines = np.asarray(products).T.astype(np.float32, order="C") / 127**2
    sums = np.bincount(holders, np.einsum("i,ij", wanted, cosines) * weights, len(rows))
    sizes = np.sqrt(np.bincount(holders, weights * weights, len(rows)) + 1)
    # The very same word is a keyword match, which has its own features.
    strengths = np.square(np.maximum(cosines, 0)) * (ours[:, None] != theirs) * weights
    starts, best = np.flatnonzero(np.diff(holders, prepend=-1)), np.zeros(len(rows))
    best[holders[starts]] = np.einsum("i,ij", wanted, np.maximum.reduceat(strengths, starts, axis=1))
    return dict(zip(NAMES, (5 * (sums / sizes).round(4), 5 * best.round(4)), strict=True))
