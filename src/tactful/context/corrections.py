"""Later turns that may correct a likely one, whoever said them: "make it 8 instead".

Facts are tied to their own speaker's changes when they are learned. This is for news and arrangements.
"""

import numpy as np

from tactful.context.exchanges import Exchanges
from tactful.context.features import Candidates
from tactful.facts.classifier import by_words
from tactful.index.arrays import Array
from tactful.index.columns import TURN

# For the best few, the words of the later turns that are most like them are read too.
_BEST, _READ, _MOST_TERMS = 4, 3, 20
_SHOWN = 20
_ALIKE, _SOMEWHAT_ALIKE, _CHANGES = 0.3, 0.15, 0.3


def corrections(candidates: Candidates, ranked: Array, exchanges: Exchanges) -> dict[int, int]:
    """By a turn's id, the position of the likest later candidate that speaks of a change."""
    column, rows = candidates.found.snapshot.column, candidates.rows
    at, said = column("at")[rows], (column("kind")[rows] == TURN) & ~column("assistant")[rows]
    ranked = ranked[column("kind")[rows[ranked]] == TURN][:_SHOWN]
    alike = np.vecdot(candidates.vectors[ranked, None], candidates.vectors).round(5) * (
        said & (at > at[ranked, None])
    )
    changes = (candidates.feature("said.change") > 0) & (alike >= _ALIKE)
    worth_reading = (alike >= _SOMEWHAT_ALIKE) & (column("length")[rows] <= _MOST_TERMS) & ~changes
    likest = np.argsort(-alike[:_BEST], axis=1, kind="stable")[:, :_READ].tolist()
    unread = [(nth, one) for nth, some in enumerate(likest) for one in some if worth_reading[nth, one]]
    exchanges.fetch(int(rows[one]) for _, one in unread)
    told = {one: row for _, one in unread if (row := exchanges.row(int(rows[one])))}
    changing = {one for one, row in told.items() if by_words(row.text).flags["change"] >= _CHANGES}
    for nth, one in unread:
        changes[nth, one] = one in changing
    corrected = changes.any(axis=1)
    later = rows[(alike * changes).argmax(axis=1)[corrected]]
    return dict(zip(column("id")[rows[ranked[corrected]]].tolist(), later.tolist(), strict=True))
