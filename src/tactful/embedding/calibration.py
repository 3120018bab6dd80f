"""One scale for every embedder's cosines.

Unrelated texts have a cosine of about 0 under some models and 0.75 under others. The scale is measured on
fixed sentences, never on stored memories, which would let hidden ones move a threshold.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Cosines = TypeVar("Cosines", float, NDArray[Any])

_LANGUAGES = 2
# An embedder that misses paraphrases, such as one that counts words, must not have its noise magnified.
_LEAST_PARAPHRASE = 0.7
_LEAST_RANGE = 0.02


def probes() -> list[str]:
    """Sentences about nothing in particular, each followed by its paraphrase: English, then Chinese."""
    lines = Path(__file__).with_name("calibration.txt").read_text(encoding="utf-8").splitlines()
    return [sentence for line in lines for sentence in line.split(" | ")]


@dataclass(frozen=True, slots=True, eq=False)
class Calibration:
    """By default, that of an embedder of which nothing is known."""

    unrelated: float = 0.0
    """The usual cosine of two texts that have nothing to do with each other."""
    paraphrase: float = 0.8
    """The usual cosine of two that say the same in other words."""
    centres: Floats | None = None
    """For each language, the mean of unit vectors of unrelated texts."""

    @classmethod
    def of(cls, vectors: Floats) -> Self:
        """From the unit vectors of `probes`."""
        pairs = vectors.reshape(_LANGUAGES, -1, 2, vectors.shape[1])
        cosines = np.einsum("lid,ljd->lij", pairs[:, :, 0], pairs[:, :, 1])
        same = np.eye(cosines.shape[1], dtype=bool)
        unrelated = _median(cosines[:, ~same])
        least = unrelated + max(_LEAST_PARAPHRASE * (1 - unrelated), _LEAST_RANGE)
        return cls(unrelated, max(_median(cosines[:, same]), least), pairs.mean(axis=(1, 2)))

    def scale(self, cosines: Cosines, query: NDArray[Any] | None = None) -> Cosines:
        """0 for unrelated, about 1 for a paraphrase. With the vector that they were taken to, it is truer."""
        zero, unit = self._axis(query)
        scaled: Cosines = (cosines - zero) / unit
        return scaled

    def cosine(self, scaled: float, query: NDArray[Any] | None = None) -> float:
        """The cosine at a point of the scale."""
        zero, unit = self._axis(query)
        return zero + scaled * unit

    def _axis(self, query: NDArray[Any] | None) -> tuple[float, float]:
        zero = self.baseline(query)
        return zero, max(self.paraphrase - zero, (self.paraphrase - self.unrelated) / 2)

    def baseline(self, query: NDArray[Any] | None) -> float:
        """The cosine that a vector, of any length, has with unrelated text in its own language."""
        if query is None or self.centres is None or self.centres.shape[1] != len(query):
            return self.unrelated
        vector = query.astype(np.float32)
        return float(np.vecdot(self.centres, vector).max()) / max(float(np.linalg.norm(vector)), 1e-9)

    def centred(self, vectors: NDArray[Any]) -> Floats:
        """Unit vectors without what all texts share, so unrelated ones give about 0. Zero stays zero."""
        units = unit_vectors(vectors.astype(np.float32))
        if self.centres is None or self.centres.shape[1] != vectors.shape[-1]:
            return units
        return unit_vectors(units - self.centres.mean(axis=0) * units.any(axis=-1, keepdims=True))


def _median(values: Floats) -> float:
    """NumPy's own imports its masked arrays, which delays a command."""
    ordered = np.sort(values, axis=None)
    return float(ordered[(values.size - 1) // 2 : values.size // 2 + 1].mean())


def unit_vectors(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-30)[..., None]
    return scaled
