"""What the words of a message call to mind: "cake" brings up "gluten", which a small encoder may not see.

Each common word has a short vector and a weight, fitted by training/fit_words.py. They suit any embedder.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numkong
import numpy as np

from tactful.embedding.calibration import unit_vectors
from tactful.index.arrays import Array, run_starts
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


@cache
def _weighted() -> Array:
    """Each word's vector times its weight, and then one of zeros."""
    table = _table()
    scaled = table.vectors * (table.weights / table.weights.max())[:, None]
    return np.pad(scaled.round().astype(np.int8), ((0, 1), (0, 0)))


def subjects(snapshot: Snapshot, rows: Array) -> Array:
    """For each memory, the weighted sum of its words' vectors, of length 1."""
    terms, holders = snapshot.openings(rows, _TOLD_TERMS)
    known, entries = _table().find(terms)
    # With a column for each memory, they are summed several times faster than in runs.
    places, holders = np.arange(len(known)), holders[known]
    places -= np.maximum.accumulate(places * run_starts(holders))
    words = np.full((places.max(initial=0) + 1, len(rows)), -1)
    words[places, holders] = entries
    return unit_vectors(np.add.reduce(_weighted().take(words, axis=0), dtype=np.int16).astype(np.float32))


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
    wanted /= wanted.dot(wanted) ** 0.5
    products = numkong.dots_packed(table.vectors.take(theirs, axis=0), numkong.dots_pack(table.vectors[ours]))
    cosines = np.asarray(products).T.astype(np.float32, order="C") / 127**2
    sums = np.bincount(holders, np.einsum("i,ij", wanted, cosines) * weights, len(rows))
    sizes = np.sqrt(np.bincount(holders, weights * weights, len(rows)) + 1)
    # The very same word is a keyword match, which has its own features.
    strengths = np.square(np.maximum(cosines, 0)) * (ours[:, None] != theirs) * weights
    starts, best = run_starts(holders).nonzero()[0], np.zeros(len(rows))
    best[holders[starts]] = np.einsum("i,ij", wanted, np.maximum.reduceat(strengths, starts, axis=1))
    return dict(zip(NAMES, (5 * (sums / sizes).round(4), 5 * best.round(4)), strict=True))
