"""What is said again takes one place, and asking a question before does not answer it."""

import re

import numpy as np

from tactful.index.arrays import Array, best
from tactful.index.columns import wordings
from tactful.index.snapshot import Snapshot
from tactful.ranking.first_stage import Matched

_QUESTION = re.compile(
    r"\?|^\W*(?:wh(?:at|en|ere|ich|o|y)|how|is|are|was|do|does|did|can)(?:'?s)?\b|[？吗呢谁哪几啥]|什么|多少|怎么",
    re.IGNORECASE,
)
_COVERED = 0.7
_STEP, _FURTHER = 0.001, 0.5


def best_distinct(
    snapshot: Snapshot, scores: Array, count: int, among: Array | None = None
) -> tuple[Array, list[int]]:
    """The best of each of the `count` best wordings, in order. Also the last of each that repeats."""
    wordings, written, depth = snapshot.column("wording"), snapshot.column("written"), count + count // 4
    while True:
        rows = best(scores, written, depth, among)
        said = wordings.take(rows).tolist()
        if len(set(said[:count])) == min(count, len(said)):
            return rows[:count], []
        firsts: dict[int, int] = {}
        lasts = {}
        for one, row in zip(said, rows.tolist(), strict=True):
            if one in firsts:
                lasts[one] = row
            elif len(firsts) < count:
                firsts[one] = row
        if len(firsts) == count or len(rows) < depth:
            return np.array(list(firsts.values())), list(lasts.values())
        depth *= 4


def demotions(found: Matched, rows: Array, scores: Array, asks: Array, covered: Array) -> Array | None:
    """What takes the candidates that only ask the query again to below the best of the others."""
    column, query = found.snapshot.column, found.query.text
    again = (covered >= _COVERED) & (found.layout.lengths.take(rows) <= len(found.terms) + 1)
    if not np.count_nonzero(again):
        return None
    # Without a question mark, only the very words of a question show that a turn asks it.
    rest = column("wording")[rows] ^ wordings([query.encode(errors="replace")])
    same = (rest == 0) | (rest == column("speaker")[rows]) if _QUESTION.search(query) else False
    again &= (asks > 0) | same
    if again.all() or not again.any():
        return None
    lowered = np.minimum(scores, scores[~again].max() - _STEP) - _FURTHER * (scores < scores[again].max())
    changes: Array = (lowered - scores) * again
    return changes
