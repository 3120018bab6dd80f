"""Telling what bears on a query from what is merely the best of a bad lot."""

from tactful.recall.arrays import Array
from tactful.recall.evidence import Evidence
from tactful.recall.signals import Signals


def relevant(found: Evidence, rows: Array, signals: Signals, scores: Array) -> Array:
    """A mask of the shortlisted memories that are worth a place in a prompt."""
    mask: Array = (found.meaning.cosines[rows] >= 0.3) | (found.words.scores[rows] > 0)
    return mask
