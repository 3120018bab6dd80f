"""Later turns that may correct an earlier one, whoever said them: "make it 8 instead".

Facts are tied to their own speaker's changes when they are learned. This is for news and arrangements.
"""

import numpy as np

from tactful.context.features import Candidates
from tactful.index.arrays import Array
from tactful.index.columns import TURN
from tactful.ranking import overlap

_ENOUGH, _OF_LIKELY, _OF_RIVAL = 0.85, 0.18, 0.35
_OF_WORDS, _OF_CHANGE = 0.6, 0.25


def corrections(candidates: Candidates, chances: Array) -> dict[int, int]:
    """By a turn's id, that of a later candidate that is like it and sounds like a change.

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
    needed -= _OF_LIKELY * np.log(np.maximum(chances * len(chances), 1))
    scores[~follows] = -np.inf
    old = (scores.max(axis=1) >= needed).nonzero()[0]
    return dict(zip(ids[old].tolist(), ids[scores[old].argmax(axis=1)].tolist(), strict=True))
