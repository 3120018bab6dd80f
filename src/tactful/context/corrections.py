"""Later turns that may correct an earlier one, whoever said them: "make it 8 instead".

Facts are tied to their own speaker's changes when they are learned. This is for news and arrangements.
"""

import numpy as np

from tactful.context.features import Candidates
from tactful.index.arrays import Array
from tactful.index.columns import TURN

_ENOUGH, _OF_CHANGE, _OF_LIKELY, _LEAST_ALIKE = 0.62, 0.35, 0.09, 0.1
_LEARNED_CHANGE = 0.7
_MOST = 2


def corrections(candidates: Candidates, chances: Array) -> dict[int, list[int]]:
    """By a turn's id, the positions of later candidates that are like it and sound like a change.

    The likelier a turn is to be relied on, the less it takes for another to come with it.
    """
    column, rows, alike = candidates.found.snapshot.column, candidates.rows, candidates.alike
    at, turns = column("at")[rows], column("kind")[rows] == TURN
    sounds = np.maximum(
        candidates.feature("said.change") * _LEARNED_CHANGE, candidates.feature("reads.changes")
    )
    likely = np.log(np.maximum(chances * len(chances), 1))
    scores = alike + _OF_CHANGE * sounds + _OF_LIKELY * likely[:, None]
    follows = turns[:, None] & (at > at[:, None]) & (turns & ~column("assistant")[rows])
    old, new = np.nonzero(follows & (scores >= _ENOUGH) & (alike >= _LEAST_ALIKE))
    best = np.argsort(-scores[old, new], kind="stable")
    found: dict[int, list[int]] = {}
    for id, position in zip(column("id")[rows[old[best]]].tolist(), rows[new[best]].tolist(), strict=True):
        if len(some := found.setdefault(id, [])) < _MOST:
            some.append(position)
    return found
