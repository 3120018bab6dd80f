"""When a plan is for."""

from datetime import datetime, timedelta, tzinfo

from tactful import units
from tactful.facts.classifier import Classifier, Labels
from tactful.ranking.periods import DAY
from tactful.text.dates import Period, find_periods
from tactful.text.dates_shifts import Shift
from tactful.text.terms import has_han

_FURTHEST_UNSTATED_YEAR = timedelta(days=300)
_HOUR = DAY // 24  # A clock change makes a day that much longer or shorter.
_MAY_TELL, _SURE = 0.3, 0.85


def due(text: str, at: datetime, *, has_moved: bool) -> Period | None:
    """When a plan is for. One that has moved names its new day last, often as no more than "the 22nd"."""
    found = [] if has_moved else find_periods(text, at, prefer="future", in_plan=True)
    if all(one.is_feast for one in found):
        found = find_periods(text, at, prefer="future", in_plan=True, bare_days=True)
    periods = [
        one
        for one in found
        if one.end > at and not (one.relative and one.start - at > _FURTHEST_UNSTATED_YEAR)
    ]
    # In "home on the 20th for Christmas" the feast is only the occasion.
    plain = [] if has_moved else [one for one in periods if one.start > at and not one.is_feast]
    # In "the 20th, next month" the last only tells where the other lies.
    within = (one for last in (plain or periods)[-1:] for one in periods if _holds(last, one))
    return min(within, key=lambda one: one.end - one.start, default=None)


def _holds(outer: Period, inner: Period) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def new_day(shift: Shift, at: datetime) -> Period | None:
    """Where news of a shift says when the plan now is. "Today" is only when they heard."""
    period = due(shift.outcome, at, has_moved=True)
    return period if period and period.start > at else None


def only_day(start: int, end: int, zone: tzinfo | None) -> datetime | None:
    """The midnight that opens a plan's day, unless it may be on any of several."""
    if not start < end < start + 2 * DAY - _HOUR:
        return None
    return units.moment((start + end) // 2).astimezone(zone).replace(hour=0, minute=0)


def ahead(text: str, at: datetime) -> list[Period]:
    """The periods that it names and, by its tense, puts in the future."""
    return [one for one in find_periods(text, at, in_plan=True) if one.start > at]


def labels_of(text: str, at: datetime, classify: Classifier) -> Labels:
    """The classifier knows few ways to name a day, so it may see a plan only once that is "next Friday"."""
    labels = classify(text)
    is_settled = min(labels.states, labels.matters[labels.matter]) >= _SURE
    if is_settled or labels.states < _MAY_TELL or not (periods := ahead(text, at)):
        return labels
    start, end = periods[0].span
    plain = classify(text[:start] + ("下周五" if has_han(text) else "next friday") + text[end:])
    return plain if min(plain.states, plain.matters["plans"]) >= _SURE else labels
