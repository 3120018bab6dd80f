"""How far a sentence says that something was moved: "pushed back two days", "提前一周"."""

from typing import NamedTuple

from tactful.text.cues import fields, fold
from tactful.text.dates import mentions_time
from tactful.text.dates_calendar import BOOK, Fields, length

FURTHEST = 1000
"""In days."""
_UNSTATED = (1, 30)


class Shift(NamedTuple):
    days: tuple[int, int]
    """The least and the most that it may be. Earlier is negative."""
    is_stated: bool
    """It says how far, if only "a few days"."""
    is_further: bool
    """It is on top of an earlier one: "another week"."""
    is_by_someone: bool
    """The sentence opens with who moved it, not with whose it is."""
    rest: str
    """The sentence without the words of moving."""
    outcome: str
    """The part of the sentence that may name the new day. Any other day in it is the old one."""


def find_shift(sentence: str) -> Shift | None:
    """None for one that is only asked about, wished for or denied."""
    folded = fold(sentence)
    match = BOOK.pattern["shift_by"].search(folded) or BOOK.pattern["shift_alone"].search(folded)
    if not match:
        return None
    before, after = folded[: match.start()], folded[match.end() :]
    if BOOK.pattern["not_shifted"].search(before) or BOOK.pattern["asks_zh"].search(after):
        return None
    found, lead = fields(match), BOOK.pattern["earlier_clauses"].match(before)
    days = _days(found)
    if max(map(abs, days)) > FURTHEST or ("weak" in found and lead and mentions_time(lead[0])):
        return None
    return Shift(
        days,
        "unit" in found or "hours" in found,
        BOOK.pattern["further"].search(folded) is not None,
        BOOK.pattern["moved_by_someone"].search(folded) is not None,
        BOOK.pattern["shift_words"].sub(" ", folded),
        folded if BOOK.pattern["new_day"].search(before) else BOOK.pattern["old_day"].sub(" ", after),
    )


def _days(found: Fields) -> tuple[int, int]:
    if "hours" in found:
        fewest = most = int(found["hours"] or 0) // 24
    else:
        fewest, most = length(found) if "unit" in found else _UNSTATED
    if "earlier" in found:
        return -most, -fewest
    return (-most, most) if "either" in found else (fewest, most)
