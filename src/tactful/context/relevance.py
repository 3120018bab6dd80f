"""Whether a message needs any memory, and how likely each candidate is to be what it needs.

The weights are fitted by benchmarks/fit_context.py.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np

from tactful.context.features import GATE_NAMES, NAMES, Candidates
from tactful.index.arrays import Array, largest
from tactful.index.vectors import products
from tactful.text.wording import HAS_NUMBER

WEIGHTS_FILES = {
    True: Path(__file__).with_name("weights.json"),
    False: Path(__file__).with_name("weights_by_likeness.json"),
}
"""With associations, and for an embedder that has none."""
_OF_THE_LIKELY = (
    *("said.note", "said.fact", "closeness.centred", "closeness.associated", "earlier.centred"),
    *("related.all", "related.pairs"),
)
SIGNS = (*GATE_NAMES, *_OF_THE_LIKELY, "bias")
_NEW_STORE, _SOMEWHAT_CLOSE, _CLOSE = 5.5, 0.3, 0.5
# Of the chance that each candidate would have if all were alike.
_LEAST_CHANCE, _LEAST_OF_FEW = 0.12, 0.7
_LEAST_OF_BEST, _RELATED = 0.15, 0.23
_NAMED, _UNLIKELY, _SHORT_TERMS = 2.5, -1.5, 80
_SAME, _GENERAL = 0.96, 0.8
_PLAINLY, _ALL_WORDS = 0.68, 0.75
_ROWS = [NAMES.index(name) for name in _OF_THE_LIKELY]


@cache
def _weights(are_associated: bool) -> tuple[Array, Array]:
    fitted = json.loads(WEIGHTS_FILES[are_associated].read_bytes())
    lines = np.array([fitted["lines"][name] for name in NAMES]).T
    return lines, np.array([fitted["gate"][name] for name in SIGNS])


def judge(candidates: Candidates) -> tuple[Array, float]:
    """Each candidate's chance, and the log-odds that any is needed."""
    lines, gate = _weights(candidates.are_associated)
    likely = chances(lines, candidates.mix, candidates.matrix)
    odds = float(gate @ signs(candidates.gate, candidates.matrix, likely))
    known = dict(zip(GATE_NAMES, candidates.gate.tolist(), strict=True))
    if known["named"] and known["closest"] >= _CLOSE:  # Of someone who is here, it is no general knowledge.
        odds += _NAMED
    # The sets have no new stores, where the closest memory is less close, since there are few to choose from.
    acts = ("recall", "advice", "tells", "remark", *("frame",) * ("of_asker" in candidates.found.intents))
    personal = max(sum(known[name] for name in acts), known["personal"])
    benefit = _NEW_STORE * candidates.few**2 * personal * min(known["closest"] / _SOMEWHAT_CLOSE, 1)
    return likely, odds + benefit


def chances(lines: Array, mix: Array, matrix: Array) -> Array:
    """They sum to 1. Each kind of message has weights of its own, and a message is partly of each kind."""
    scores = (mix @ lines @ matrix).round(6)
    odds: Array = np.exp(scores - scores.max())
    return odds / float(odds.sum())


def signs(gate: Array, matrix: Array, likely: Array) -> Array:
    """A value for each of `SIGNS`: what is known of the message, and of its likely candidates."""
    return np.concatenate([gate, matrix[_ROWS] @ likely, [1]])


def shortlist(candidates: Candidates, chances: Array, plain: Array, asks: float, most: int) -> Array:
    """The indices of the likely candidates, the best first. Of those that say the same, only the best."""
    column = candidates.found.snapshot.column
    order = largest([chances, column("written")[candidates.rows]], most)
    few = candidates.few
    least = max(max(_LEAST_CHANCE, _LEAST_OF_FEW * few) / len(chances), _LEAST_OF_BEST * few * chances.max())
    # Of a few memories one is always the likeliest, so an answer must also have something in common.
    related = (
        (candidates.closeness >= _RELATED * few * asks)
        | (candidates.feature("keyword.window") > 0)
        | (few == 0)
    )
    order = order[((chances >= least) & related | plain)[order]]
    rows = candidates.rows[order]
    speakers, has_number = column("speaker")[rows], column("traits")["flags"][rows] & HAS_NUMBER > 0
    centred = candidates.centred[order]
    same = (products(centred, centred) > _SAME) & (speakers == speakers[:, None]) & ~has_number
    places = np.arange(len(order))
    distinct: Array = order[~(same & (places[:, None] < places)).any(axis=0)]
    return distinct


def is_plain_match(candidates: Candidates, odds: float) -> Array:
    """A mask of those that nearly say the message again, or hold nearly all its words.

    Small talk is close to much, and among many long texts one holds a few words by chance. Where memory is
    unlikely to be needed, neither counts.
    """
    closeness, has_words = candidates.closeness, candidates.feature("keyword.covered") >= _ALL_WORDS
    if odds >= _UNLIKELY:
        return has_words | (closeness >= _PLAINLY)
    is_short = candidates.found.layout.lengths[candidates.rows] <= _SHORT_TERMS
    found: Array = has_words & (is_short | (closeness >= _RELATED) | (candidates.few > 0))
    return found


def is_asked_for(candidates: Candidates, plain: Array, odds: float) -> Array:
    """Of the plain matches, those that the message is after. "What is a pension?" is after nobody's."""
    is_personal = odds > 0 and candidates.gate[GATE_NAMES.index("general")] < _GENERAL
    found: Array = plain & (is_personal | (candidates.closeness >= _PLAINLY))
    return found
