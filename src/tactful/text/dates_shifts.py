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
    """None for one that is only asked about, proposed or denied, or that was on another occasion."""
    folded = fold(sentence)
    match = BOOK.pattern["shift_by"].search(folded) or BOOK.pattern["shift_alone"].search(folded)
    if not match:
        return None
    before, after = folded[: match.start()], folded[match.end() :]
    if not _has_happened(before, match[0], after):
        return None
    found, lead = fields(match), BOOK.pattern["earlier_clauses"].match(before)
    days = _days(found, is_more=BOOK.pattern["and_more"].match(after) is not None)
    if max(map(abs, days)) > FURTHEST or ("weak" in found and lead and mentions_time(lead[0])):
        return None
    return Shift(
        days,
        "unit" in found or "hours" in found,
        _is_further(before, match[0], after),
        BOOK.pattern["moved_by_someone"].search(folded) is not None,
        BOOK.pattern["shift_words"].sub(" ", folded),
        folded if BOOK.pattern["new_day"].search(before) else BOOK.pattern["old_day"].sub(" ", after),
    )


def _has_happened(before: str, moving: str, after: str) -> bool:
    return not (
        BOOK.pattern["not_shifted"].search(before)
        or BOOK.pattern["asks_zh"].search(after)
        or (BOOK.pattern["unfinished"].match(moving) and not BOOK.pattern["settled"].search(before))
        or BOOK.pattern["not_this_time"].search(f"{before} {after}")
    )


def _is_further(before: str, moving: str, after: str) -> bool:
    return bool(
        BOOK.pattern["further"].search(moving)
        or BOOK.pattern["further_before"].search(before)
        or BOOK.pattern["further_after"].match(after)
    )


def _days(found: Fields, *, is_more: bool) -> tuple[int, int]:
    if "hours" in found:
        fewest = most = int(found["hours"] or 0) // 24
    else:
        fewest, most = length(found) if "unit" in found else _UNSTATED
        most = 2 * most if is_more else most
    if "earlier" in found:
        return -most, -fewest
    return (-most, most) if "either" in found else (fewest, most)
