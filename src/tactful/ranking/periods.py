"""How well memories fit the periods that a query names."""

from datetime import datetime

import numpy as np

from tactful import units
from tactful.index.arrays import Array
from tactful.text.dates import find_periods
from tactful.text.wording import is_from_now

DAY = 86_400 * 10**6
Span = tuple[int, int]

# People tell of an event for days after it, and of a plan only shortly before.
_DAYS_BEFORE, _DAYS_AFTER = 2, 6
_MOST_PERIODS = 4


def periods(text: str, now: datetime) -> tuple[list[Span], str]:
    """The periods in a query, in microseconds. "In May" stands for the last May as well as the next.

    Also the query without words such as "yesterday", which meant another day when a memory used them.
    """
    found, rest = find_periods(text, now)[:_MOST_PERIODS], text
    for start, end in (period.span for period in found if is_from_now(text[slice(*period.span)])):
        rest = rest[:start] + " " * (end - start) + rest[end:]
    if any(period.start > now for period in found):
        found += find_periods(text, now, prefer="past")[:_MOST_PERIODS]
    return sorted({(units.micros(period.start), units.micros(period.end)) for period in found}), rest


def around(spans: list[Span], at: Array) -> Array:
    """A cheap mask of the times in or just after any of the periods."""
    masks = [(at >= start - DAY) & (at < end + 3 * DAY) for start, end in spans]
    found: Array = np.logical_or.reduce(masks) if len(masks) > 1 else masks[0]
    return found


def fit(spans: list[Span], at: Array, traits: Array) -> tuple[Array, Array]:
    """Whether each memory was made in a period or tells of a part of it, and if not, how near it was made."""
    starts, ends = np.array(spans).T[:, :, None]
    days = (ends - starts) / DAY
    early, late = np.maximum(starts - at, 0) / DAY, np.maximum(at - ends + 1, 0) / DAY
    since = at + traits["since"].astype(np.int64) * DAY
    told = traits["days"].astype(np.int64)
    # `since` keeps the memory's time of day, so it lies within the first day that the text names.
    refers = (
        (told > 0) & (told <= np.maximum(2 * days, 7)) & (since < ends) & (since + (told - 1) * DAY >= starts)
    )
    narrow = 1 / (1 + np.log10(np.maximum(days, 1)) / 2)
    during = (((early + late == 0) | refers) * narrow).max(axis=0)
    return during, np.maximum(np.exp(-early / _DAYS_BEFORE - late / _DAYS_AFTER), refers).max(axis=0)
