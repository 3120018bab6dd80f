"""Cut a text into chunks of a limited size, at the coarsest boundaries that will do."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from tactful.text.sentences import sentence_ends
from tactful.text.terms import HAN

_Boundaries = Callable[[str], Iterable[int]]


def _after(pattern: str) -> _Boundaries:
    find = re.compile(pattern).finditer
    return lambda text: (found.end() for found in find(text))


_PARAGRAPHS = _after(r"\n\n+")
_FINER = (sentence_ends, _after("[，、,;:]"), _after(rf"[\s{HAN}]"), _after("(?s).{1,8}"))


def chunks(text: str, limit: int, size: Callable[[str], int], *, by_paragraph: bool = False) -> list[str]:
    """Between them, all of the text but the space at their ends. They are about equal, so none is a scrap."""
    pieces = list(_pieces(text, limit, size, (_PARAGRAPHS, *_FINER) if by_paragraph else _FINER))
    total = sum(cost for _, cost in pieces)
    even = total / max(-(-total // limit), 1)
    packed, filled = [""], 0
    for piece, cost in pieces:
        if cost and filled and (filled + cost > limit or filled >= even):
            packed.append("")
            filled = 0
        packed[-1] += piece
        filled += cost
    return [stripped for chunk in packed if (stripped := chunk.strip())]


def _pieces(
    text: str, limit: int, size: Callable[[str], int], boundaries: Sequence[_Boundaries]
) -> Iterator[tuple[str, int]]:
    for start, end in pairwise((0, *boundaries[0](text), len(text))):
        piece = text[start:end]
        if (cost := size(piece)) <= limit or len(boundaries) == 1:
            yield piece, cost
        else:
            yield from _pieces(piece, limit, size, boundaries[1:])
