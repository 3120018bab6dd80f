"""What cosine an embedder gives to unrelated texts. It is about 0 for some models and 0.75 for others."""

from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from tactful.engine.embedder import Embedder
from tactful.errors import Unavailable
from tactful.index.arrays import Array

_probes: WeakKeyDictionary[Embedder, Array] = WeakKeyDictionary()


def prepare(embedder: Embedder) -> None:
    """Embed a few sentences about nothing in particular, once. Call it before a read begins."""
    if embedder not in _probes:
        texts = Path(__file__).with_name("calibration.txt").read_text(encoding="utf-8").splitlines()
        # Without them more counts as relevant, which is no reason to fail a read.
        with suppress(Unavailable):
            _probes[embedder] = embedder.encoder.encode(texts)


def unrelated(embedder: Embedder, vector: Array | None) -> float:
    """The cosine that this query has with a text that has nothing to do with it."""
    probes = _probes.get(embedder)
    if vector is None or probes is None or probes.shape[1] != len(vector):
        return 0.0
    query = vector.astype(np.float32)
    return max(float(np.median(probes @ query)) / max(float(np.linalg.norm(query)), 1), 0.0)
