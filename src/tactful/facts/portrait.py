"""Which of the visible memories make up the asker's profile."""

from typing import NamedTuple

import numpy as np

from tactful import units
from tactful.facts.reconcile import Claims
from tactful.index.arrays import Array, largest
from tactful.index.segment import KINDS
from tactful.index.snapshot import Snapshot
from tactful.storage.rows import PROFILE_KINDS

_DESCRIBING = [KINDS.index(kind) for kind in (*PROFILE_KINDS, "fact")]
_PLAN = KINDS.index("intention")


class Portrait(NamedTuple):
    """Positions in a snapshot, in no order."""

    ever: Array
    """The facts and preferences that the profile has held, outdated ones too."""
    current: Array
    plans: Array
    starts: Array
    """For each plan, when it is due; `FOREVER` if it has no date."""
    ends: Array


class _Kept:
    """The last portrait drawn from a snapshot, which holds until a standing memory arrives."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.standing = -1
        self.portrait: Portrait | None = None
        self.periods: dict[int, tuple[int, int]] = {}


def portrait(snapshot: Snapshot, claims: Claims, as_of: int | None = None) -> Portrait:
    kept, standing = snapshot.derived(_Kept), int(np.count_nonzero(snapshot.column("standing")))
    if as_of is not None:
        found = _draw(snapshot, claims, as_of, kept.periods)
    else:
        if kept.portrait is None or kept.standing != standing:
            kept.standing, kept.portrait = standing, _draw(snapshot, claims, units.FOREVER, kept.periods)
        found = kept.portrait
    archived = snapshot.column("archived")
    live = ~archived[found.plans]
    return Portrait(
        found.ever[~archived[found.ever]],
        found.current[~archived[found.current]],
        *(column[live] for column in (found.plans, found.starts, found.ends)),
    )


def _draw(snapshot: Snapshot, claims: Claims, as_of: int, periods: dict[int, tuple[int, int]]) -> Portrait:
    own = np.flatnonzero(snapshot.column("standing"))
    own = own[np.isin(snapshot.column("owner")[own], snapshot.asker)]
    own = own[snapshot.column("at")[own] <= as_of]
    ids, kinds = snapshot.column("id")[own].tolist(), snapshot.column("kind")[own]
    listed = np.array([claims.is_listed(id) and id not in claims.merged for id in ids], bool)
    current = listed & np.array([id not in claims.successors for id in ids], bool)
    ever = listed | np.array([id in claims.news for id in ids], bool)
    describing = np.isin(kinds, _DESCRIBING)
    plans = own[current & (kinds == _PLAN)]
    for position in set(plans.tolist()) - periods.keys():
        details = snapshot.details(position)
        periods[position] = (details.get("due", units.FOREVER), details.get("until", units.FOREVER))
    dates = np.array([periods[position] for position in plans.tolist()], np.int64).reshape(-1, 2)
    return Portrait(own[ever & describing], own[current & describing], plans, *dates.T)


def foremost(snapshot: Snapshot, positions: Array, limit: int) -> Array:
    """The most important first, then the latest."""
    keys = [snapshot.column(name)[positions] for name in ("importance", "at", "written")]
    chosen: Array = positions[largest(keys, limit)]
    return chosen


def upcoming(snapshot: Snapshot, found: Portrait, now: int, limit: int, within: int | None = None) -> Array:
    """The plans that are not over, the soonest first, then those with no date."""
    ahead = found.ends > now
    if within is not None:
        ahead &= (found.starts < now + within) | (found.starts == units.FOREVER)
    plans = found.plans[ahead]
    chosen: Array = plans[largest([-found.starts[ahead], snapshot.column("written")[plans]], limit)]
    return chosen
