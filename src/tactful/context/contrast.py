"""What sets a message apart from the talk that a view has heard.

Small talk is close to everything that is said in its manner. Without the average memory in it, a message's
vector finds what it is about.
"""

import numpy as np

from tactful.embedding.calibration import Calibration, unit_vectors
from tactful.index.arrays import Array
from tactful.index.layout import layout_of
from tactful.index.snapshot import Snapshot

_SAMPLE = 512
# What all texts share under the embedder counts as this many memories.
_FEW = 40


class Contrast:
    def __init__(self, snapshot: Snapshot, calibration: Calibration) -> None:
        total, count = snapshot.shared(_sampled)
        usual = 0 if calibration.centres is None else calibration.centres.mean(axis=0)
        self._average = (total + _FEW * usual) / (count + _FEW) if count else 0

    def of(self, vector: Array | None) -> Array | None:
        """From an int8 vector to another."""
        if vector is None:
            return None
        rest = unit_vectors(vector.astype(np.float32)) - self._average
        found: Array = np.round(rest * (127 / max(float(np.abs(rest).max()), 1e-9))).astype(np.int8)
        return found

    def cosines(self, vectors: Array, contrasted: Array | None) -> Array:
        """With a contrasted vector, once the average is taken out of the memories' vectors too."""
        if contrasted is None or not vectors.size:
            return np.zeros(len(vectors))
        rests = unit_vectors(unit_vectors(vectors.astype(np.float32)) - self._average)
        cosines: Array = (rests @ unit_vectors(contrasted.astype(np.float32))).round(5) * vectors.any(axis=1)
        return cosines


def _sampled(snapshot: Snapshot) -> tuple[Array, int]:
    """A sum over memories spread evenly through the order of writing, so that it rests on nothing hidden."""
    order = snapshot.column("written").argsort(kind="stable")
    order = order[(layout_of(snapshot).own_words & snapshot.column("embedded"))[order]]
    sample = unit_vectors(snapshot.vectors(order[:: len(order) // _SAMPLE + 1]).astype(np.float32))
    return sample.sum(axis=0), len(sample) if sample.size else 0
