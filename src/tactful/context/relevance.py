"""Whether a message needs any memory, and how likely each candidate is to be what it needs.

The weights are fitted by benchmarks/fit_context.py.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np

from tactful.context.features import GATE_NAMES, NAMES, Candidates
from tactful.index.arrays import Array

WEIGHTS_FILE = Path(__file__).with_name("weights.json")


@cache
def _weights() -> tuple[Array, Array, float]:
    fitted = json.loads(WEIGHTS_FILE.read_bytes())
    lines = np.array([fitted["lines"].get(name, [0] * 4) for name in NAMES]).T
    return lines, np.array([fitted["gate"][name] for name in GATE_NAMES]), fitted["gate"]["bias"]


def chances(candidates: Candidates) -> Array:
    """They sum to 1. Each kind of message has weights of its own, and a message is partly of each kind."""
    scores = (candidates.mix @ _weights()[0] @ candidates.matrix).round(6)
    odds: Array = np.exp(scores - scores.max())
    return odds / float(odds.sum())


def is_needed(candidates: Candidates) -> bool:
    _, weights, bias = _weights()
    return bool(weights @ candidates.gate + bias > 0)
