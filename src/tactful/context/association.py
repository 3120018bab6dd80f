"""What a message calls to mind: "gym plan" is unlike "no lifting till spring", and should bring it up.

Small talk is close to everything that is said in its manner, so the view's average memory is taken out of a
message's vector. A linear map, fitted by training/fit_associations.py, then takes it to the vector of the
memories that bear on it. The map holds for the default model. Under another, a message calls up its like.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tactful.embedding.calibration import Calibration, unit_vectors
from tactful.embedding.catalogue import DEFAULT_MODEL
from tactful.index.arrays import Array
from tactful.index.layout import layout_of
from tactful.index.snapshot import Snapshot
from tactful.index.vectors import quantise

WEIGHTS_FILE = Path(__file__).with_name("association.npz")
TRAITS = ("tells", "remarks", "asks", "idle", "changes", "limits")

_SAMPLE = 512
# What all texts share under the embedder counts as this many memories.
_FEW = 40


class Cue(NamedTuple):
    subject: Array
    associated: Array
    """Both are of length 1."""

    @property
    def query(self) -> Array:
        """Both in one int8 vector, to scan with."""
        return quantise(self.subject + self.associated)


class Associations:
    def __init__(self, snapshot: Snapshot, model: str, calibration: Calibration) -> None:
        self._snapshot, self.calibration = snapshot, calibration
        total, count = snapshot.shared(_sampled)
        usual = 0 if calibration.centres is None else calibration.centres.mean(axis=0)
        self._average = (total + _FEW * usual) / (count + _FEW) if count else 0
        # An endpoint may serve the same model cut to fewer dimensions.
        fits = model == DEFAULT_MODEL and np.shape(usual) == _weights()["shift"].shape
        self._fitted = _weights() if fits else {}

    @property
    def are_fitted(self) -> bool:
        return bool(self._fitted)

    def cue(self, vector: Array | None) -> Cue | None:
        if vector is None:
            return None
        message = unit_vectors(vector.astype(np.float32))
        subject = self.centred(message)
        if not self._fitted:
            return Cue(subject, subject)
        # vecdot, because a matrix product would wake BLAS's threads, which then spin.
        mapped = np.vecdot(self._fitted["map"], unit_vectors(message - self._fitted["centre"]))
        return Cue(subject, unit_vectors(mapped + self._fitted["shift"]))

    def centred(self, units: Array) -> Array:
        """Zero stays zero."""
        rests: Array = units - self._average * units.any(axis=-1, keepdims=True)
        return unit_vectors(rests)

    def of(self, positions: Array) -> Array:
        """The centred vectors of some memories."""
        return self.centred(unit_vectors(self._snapshot.vectors(positions).astype(np.float32)))

    def traits(self, units: Array) -> dict[str, Array]:
        """How likely each memory is to have each of `TRAITS`. Under another model, nothing is known."""
        if not self._fitted or not units.size:
            return {}
        logits = np.vecdot(self._fitted["traits"][:, None], units) + self._fitted["traits_bias"][:, None]
        return dict(zip(TRAITS, (units.any(axis=1) / (1 + np.exp(-logits))).round(5), strict=True))


@cache
def _weights() -> dict[str, Array]:
    with np.load(WEIGHTS_FILE) as arrays:
        return {name: np.ascontiguousarray(array.T, np.float32) for name, array in arrays.items()}


def _sampled(snapshot: Snapshot) -> tuple[Array, int]:
    """A sum over memories spread evenly through the order of writing, so that it rests on nothing hidden."""
    order = snapshot.column("written").argsort(kind="stable")
    order = order[(layout_of(snapshot).own_words & snapshot.column("embedded"))[order]]
    sample = unit_vectors(snapshot.vectors(order[:: len(order) // _SAMPLE + 1]).astype(np.float32))
    return sample.sum(axis=0), len(sample) if sample.size else 0
