"""BM25 over the visible memories alone. It is Lucene's form, so any library's scores can check it."""

import numpy as np

from tactful.index.arrays import Array
from tactful.index.layout import Layout
from tactful.index.postings import Matches

K1, B = 0.8, 0.6
UNSEEN = 8
"""Added to a snapshot's size: a word is not common just because each of two or three memories has it."""


def idf(holders: Array, total: int) -> Array:
    """The inverse document frequency of terms that this many of `total` memories hold."""
    found: Array = np.log((total + 1) / (holders + 0.5))
    return found


def saturate(counts: Array, lengths: Array, mean_length: float) -> Array:
    """From 0 towards 1 as a term is repeated; lower in longer texts."""
    found: Array = counts / (counts + (lengths * (K1 * B / max(mean_length, 1)) + K1 * (1 - B)))
    return found


def scores(layout: Layout, matches: Matches, weights: Array) -> Array:
    """Each memory's score, given a weight for each term."""
    parts = saturate(matches.counts.astype(np.float32), layout.lengths[matches.rows], layout.mean_length)
    parts *= weights.astype(np.float32)[matches.which]
    total = np.zeros(layout.size, np.float32)
    np.add.at(total, matches.rows, parts)
    return total
