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
_OF_THE_LIKELY = ("said.note", "said.fact", "closeness.centred", "earlier.closeness")
SIGNS = (*GATE_NAMES, *_OF_THE_LIKELY, "bias")
_NEW_STORE, _SOMEWHAT_CLOSE, _CLOSE = 2.0, 0.3, 0.5
_ROWS = [NAMES.index(name) for name in _OF_THE_LIKELY]


@cache
def _weights() -> tuple[Array, Array]:
    fitted = json.loads(WEIGHTS_FILE.read_bytes())
    lines = np.array([fitted["lines"][name] for name in NAMES]).T
    return lines, np.array([fitted["gate"][name] for name in SIGNS])


def judge(candidates: Candidates) -> tuple[Array, bool]:
    """Each candidate's chance, and whether any is needed."""
    lines, gate = _weights()
    likely = chances(lines, candidates.mix, candidates.matrix)
    known = dict(zip(GATE_NAMES, candidates.gate.tolist(), strict=True))
    if known["named"] and known["closest"] >= _CLOSE:  # Of someone who is here, it is no general knowledge.
        return likely, True
    # The sets have no new stores, where the closest memory is less close, since there are few to choose from.
    personal = known["recall"] + known["advice"] + known["experience"]
    benefit = _NEW_STORE * candidates.few * personal * min(known["closest"] / _SOMEWHAT_CLOSE, 1)
    return likely, bool(gate @ signs(candidates.gate, candidates.matrix, likely) + benefit > 0)


def chances(lines: Array, mix: Array, matrix: Array) -> Array:
    """They sum to 1. Each kind of message has weights of its own, and a message is partly of each kind."""
    scores = (mix @ lines @ matrix).round(6)
    odds: Array = np.exp(scores - scores.max())
    return odds / float(odds.sum())


def signs(gate: Array, matrix: Array, likely: Array) -> Array:
    """A value for each of `SIGNS`: what is known of the message, and of its likely candidates."""
    return np.concatenate([gate, matrix[_ROWS] @ likely, [1]])
