"""Later turns that may correct an earlier one, whoever said them: "make it 8 instead".

Facts are tied to their own speaker's changes when they are learned. This is for news and arrangements.
"""

import numpy as np

from tactful.context.features import Candidates
from tactful.index.arrays import Array
from tactful.index.columns import TURN
from tactful.ranking import overlap

_ENOUGH, _OF_LIKELY, _OF_RIVAL = 0.9, 0.18, 0.35
_OF_WORDS, _OF_CHANGE = 0.6, 0.25
_MOST, _UNLIKELY = 2, 0.012


def corrections(candidates: Candidates, chances: Array) -> dict[int, list[int]]:
    """By a turn's id, those of later candidates that are like it and sound like a change.

    The likelier a turn is to be relied on, the less it takes for another to come with it.
    """
    snapshot, rows = candidates.found.snapshot, candidates.rows
    ids, at, kinds, by_assistant = (snapshot.column(name)[rows] for name in ("id", "at", "kind", "assistant"))
    follows = (kinds == TURN)[:, None] & (at > at[:, None]) & ((kinds == TURN) & ~by_assistant)
    alike = np.where(follows, candidates.alike + _OF_WORDS * overlap.pairwise_words(snapshot, rows), -1)
    # A change is mostly to the one thing that it is most like.
    scores = alike - _OF_RIVAL * (alike.max(axis=0) - alike)
    scores += _OF_CHANGE * (candidates.feature("reads.changes") + candidates.feature("said.change"))
    # Long turns on one subject are all alike, which says nothing.
    needed = _ENOUGH + candidates.alike.mean(axis=1)
    needed -= _OF_LIKELY * np.log(np.maximum(chances / _UNLIKELY, 1))
    found: dict[int, list[int]] = {}
    old = np.arange(len(rows))
    for _ in range(_MOST):  # The best, and then the best of those that are later still.
        scores[~follows] = -np.inf
        old = old[scores[old].max(axis=1) >= needed[old]]
        new = scores[old].argmax(axis=1)
        for earlier, later in zip(ids[old].tolist(), ids[new].tolist(), strict=True):
            found.setdefault(earlier, []).append(later)
        follows[old] &= at > at[new, None]
    return found
