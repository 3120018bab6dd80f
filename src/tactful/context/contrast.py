"""What sets a message apart from the talk that a view has heard.

Small talk is close to everything that is said in its manner. Without the average memory in it, a message's
vector finds what it is about.
"""

import numpy as np

from tactful.embedding.calibration import unit_vectors
from tactful.index.arrays import Array
from tactful.index.layout import layout_of
from tactful.index.snapshot import Snapshot

_SAMPLE = 512
# The average of this many memories is trusted by half.
_FEW = 40


def contrasted(snapshot: Snapshot, vector: Array | None) -> Array | None:
    """From an int8 vector to another."""
    if vector is None or not (average := snapshot.shared(_average)).any():
        return vector
    rest = unit_vectors(vector.astype(np.float32)) - average
    found: Array = np.round(rest * (127 / max(float(np.abs(rest).max()), 1e-9))).astype(np.int8)
    return found


def centred_cosines(snapshot: Snapshot, vectors: Array, vector: Array | None) -> Array:
    """With a contrasted vector, once the average is taken out of the memories' vectors too."""
    if vector is None or not (average := snapshot.shared(_average)).any():
        return np.zeros(len(vectors))
    rests = unit_vectors(unit_vectors(vectors.astype(np.float32)) - average)
    cosines: Array = (rests @ unit_vectors(vector.astype(np.float32))).round(5)
    return cosines


def _average(snapshot: Snapshot) -> Array:
    """Over memories spread evenly through the order of writing, so that it rests on nothing hidden."""
    order = snapshot.column("written").argsort(kind="stable")
    order = order[(layout_of(snapshot).own_words & snapshot.column("embedded"))[order]]
    sample = unit_vectors(snapshot.vectors(order[:: len(order) // _SAMPLE + 1]).astype(np.float32))
    average: Array = sample.sum(axis=0) / (len(sample) + _FEW)
    return average
