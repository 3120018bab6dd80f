"""Which facts are current.

Nothing stored says that a fact is outdated or confirmed. That is worked out here, from the memories one
view can see, so a hidden successor changes nothing and forgetting one brings its predecessor back.
"""

import math
from bisect import insort
from collections.abc import Callable, Hashable, Iterable
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from tactful.access.model import Accounts, Label


class Claim(NamedTuple):
    """What a keyed memory says. Claims sort oldest first."""

    at: int
    written: int
    id: int
    label: Label
    key: str
    value: str
    confidence: float
    sources: list[int]


class Claims:
    def __init__(self, accounts: Callable[[str], Accounts], claims: Iterable[Claim] = ()) -> None:
        self._accounts = accounts
        self.slots: dict[tuple[Hashable, str], list[Claim]] = {}
        """Each person's claims for each key, oldest first. Unowned claims count as their home's."""
        self.successors: dict[int, int] = {}
        """For each outdated claim, and for the memory it was learned from, what replaced it."""
        self.repeats: dict[int, int] = {}
        """For each learned claim that only confirms another, that other."""
        self.confirmed: dict[int, list[Claim]] = {}
        """For each claim that has repeats, itself and them."""
        self.changes = 0
        self.add(claims)

    def add(self, claims: Iterable[Claim]) -> None:
        touched = set()
        for claim in claims:
            owner = claim.label.owner
            slot = (claim.label.home if owner is None else self._accounts(owner), claim.key)
            insort(self.slots.setdefault(slot, []), claim)
            touched.add(slot)
        for slot in touched:
            if len(self.slots[slot]) > 1:
                self._settle(self.slots[slot])
                self.changes += 1

    def as_of(self, at: int) -> "Claims":
        return Claims(self._accounts, (one for slot in self.slots.values() for one in slot if one.at <= at))

    def _settle(self, slot: list[Claim]) -> None:
        for claim in slot:
            self.repeats.pop(claim.id, None)
            self.confirmed.pop(claim.id, None)
        runs = [list(run) for _, run in groupby(slot, attrgetter("value"))]
        for run in runs:
            head = spokesman(run)
            if repeats := [claim for claim in run if claim.sources and claim is not head]:
                self.confirmed[head.id] = [head, *repeats]
                self.repeats.update({claim.id: head.id for claim in repeats})
        for run, newer in pairwise(runs):
            for claim in run:
                self.successors.update(dict.fromkeys([claim.id, *claim.sources[:1]], spokesman(newer).id))


def spokesman(run: list[Claim]) -> Claim:
    """The claim that stands for a run of equal ones: the latest note, or else the first learned."""
    return next((claim for claim in reversed(run) if not claim.sources), run[0])


def joint_confidence(claims: Iterable[Claim]) -> float:
    return round(1 - math.prod(1 - claim.confidence for claim in claims), 6)
