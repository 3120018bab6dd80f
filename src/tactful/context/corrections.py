"""Later turns that may correct an earlier one, whoever said them: "make it 8 instead".

Facts are tied to their own speaker's changes when they are learned. This is for news and arrangements.
"""

import numpy as np

from tactful.context.features import Candidates
from tactful.index.arrays import Array
from tactful.index.columns import TURN
from tactful.ranking import overlap

_ENOUGH, _OF_LIKELY, _OF_RIVAL = 0.65, 0.09, 0.35
_OF_WORDS, _OF_SOUND, _OF_LEARNED_CHANGE = 0.6, 0.15, 0.25
_MOST = 2


def corrections(candidates: Candidates, chances: Array) -> dict[int, list[int]]:
    """By a turn's id, the ids of later candidates that are like it and sound like a change.

    The likelier a turn is to be relied on, the less it takes for another to come with it.
    """
    snapshot, rows = candidates.found.snapshot, candidates.rows
    at, turns, ids = (
        snapshot.column("at")[rows],
        snapshot.column("kind")[rows] == TURN,
        snapshot.column("id")[rows],
    )
    follows = turns[:, None] & (at > at[:, None]) & (turns & ~snapshot.column("assistant")[rows])
    alike = np.where(follows, candidates.alike + _OF_WORDS * overlap.pairwise_words(snapshot, rows), -1)
    # A change is mostly to the one thing that it is most like.
    scores = alike - _OF_RIVAL * (alike.max(axis=0) - alike)
    scores += _OF_SOUND * candidates.feature("reads.changes") + _OF_LEARNED_CHANGE * candidates.feature(
        "said.change"
    )
    scores += _OF_LIKELY * np.log(np.maximum(chances * len(chances), 1))[:, None]
    old, new = (scores >= _ENOUGH).nonzero()
    best = np.argsort(-scores[old, new], kind="stable")
    found: dict[int, list[int]] = {}
    for earlier, later in zip(ids[old[best]].tolist(), ids[new[best]].tolist(), strict=True):
        if len(some := found.setdefault(earlier, [])) < _MOST:
            some.append(later)
    return found
