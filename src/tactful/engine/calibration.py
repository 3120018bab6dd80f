"""What a search needs of the embedder's calibration."""

from tactful.engine.embedder import Embedder
from tactful.index.arrays import Array


def prepare(embedder: Embedder) -> None:
    embedder.calibration()


def unrelated(embedder: Embedder, vector: Array | None) -> float:
    return 0.0 if vector is None else embedder.calibration().baseline(vector)
