"""What a ranking is given, and what it returns."""

from datetime import datetime, timedelta
from typing import NamedTuple

from tactful.embedding.calibration import Calibration
from tactful.index.arrays import Array
from tactful.inputs import Weights
from tactful.records import Method


class Query(NamedTuple):
    text: str
    vector: Array | None
    """int8; None for a keyword search, or when the embedder failed."""
    now: datetime
    method: Method = "hybrid"
    weights: Weights = Weights()
    threshold: float | None = None
    explain: bool = False
    calibration: Calibration = Calibration()
    half_life: timedelta = timedelta.max
    """How fast unused links fade."""


class Ranked(NamedTuple):
    position: int
    score: float
    similarity: float
    explanation: dict[str, float] | None
