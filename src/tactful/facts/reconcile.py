"""Which facts are current.

Nothing stored says that a fact is outdated or confirmed. That is worked out here, from the memories one
view can see, so a hidden successor changes nothing and forgetting one brings its predecessor back.
"""

import math
from bisect import insort
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from tactful.access.model import Accounts, Label
from tactful.storage.rows import Details
from tactful.text.terms import has_han

_RETRACTED = "not "
NAMED_KEYS = ("location", "employer", "name", "occupation")
"""Their values are names, which a later claim may refine or retract."""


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
    folds: str | None = None
    """ "note": it only restates its source. "duplicate": its first source restates its second."""

    @classmethod
    def read(cls, at: int, written: int, id: int, label: Label, details: Details) -> "Claim":
        said = (details["key"], details["value"], details.get("confidence", 1.0))
        cited = details.get("sources", [])[: details.get("cited")]
        return cls(at, written, id, label, *said, cited, details.get("folds"))

    @property
    def shown_as(self) -> int:
        return self.sources[0] if self.folds else self.id


@dataclass(slots=True)
class _Run:
    """Claims in a row that agree."""

    value: str
    """The most exact of their values."""
    claims: list[Claim] = field(default_factory=list)
    news: list[int] = field(default_factory=list)
    """The first of them, and each that made the value more exact."""
    asides: list[Claim] = field(default_factory=list)
    """Retractions of other values: leaving Acme says nothing against working at Initech."""

    @property
    def spokesman(self) -> Claim:
        """Of those with the most exact value, the latest note, or else the first learned."""
        exact = [claim for claim in self.claims if claim.value == self.value]
        return next((claim for claim in reversed(exact) if claim.folds or not claim.sources), exact[0])


class Claims:
    def __init__(self, accounts: Callable[[str], Accounts], claims: Iterable[Claim] = ()) -> None:
        self._accounts = accounts
        self.slots: dict[tuple[Hashable, str], list[Claim]] = {}
        """Each person's claims for each key, oldest first. Unowned claims count as their home's."""
        self.successors: dict[int, int] = {}
        """For each outdated claim, and for the memory it was learned from, what replaced it."""
        self.repeats: dict[int, int] = {}
        """For each learned memory that only restates another, that other."""
        self.merged: dict[int, int] = {}
        """For each note that was merged into another, that other."""
        self.confirmed: dict[int, list[Claim]] = {}
        """For each memory that has repeats, itself and them."""
        self.noted: dict[int, int] = {}
        """For each claim that would be listed had it not been learned from a note, that note."""
        self.news: set[int] = set()
        """Among the repeats too, the claims that said something new at their time."""
        self.changes = 0
        self._outdating: dict[int, dict[str, Claim]] = {}
        """For each source with an outdated claim, the successor under each key."""
        self.add(claims)

    def add(self, claims: Iterable[Claim]) -> None:
        touched = set()
        for claim in claims:
            owner = claim.label.owner
            slot = (claim.label.home if owner is None else self._accounts(owner), claim.key)
            insort(self.slots.setdefault(slot, []), claim)
            touched.add(slot)
        for slot in touched:
            held = self.slots[slot]
            if len(held) > 1 or held[0].folds:
                self._merge([claim for claim in held if claim.folds == "duplicate"])
                self._settle([claim for claim in held if claim.folds != "duplicate"])
                self.changes += 1

    def updated(self, added: Iterable[Claim], removed: Iterable[Claim] = ()) -> "Claims":
        """The verdicts once these have come and gone. The old ones stay as they are, for their readers."""
        gone = {claim.id for claim in removed}
        kept = (claim for slot in self.slots.values() for claim in slot if claim.id not in gone)
        return Claims(self._accounts, [*kept, *added])

    def is_listed(self, id: int) -> bool:
        """Whether a profile shows it, itself or as the note that it was learned from."""
        return id not in self.repeats or id in self.noted

    def replacements(self, ids: Iterable[int]) -> list[int]:
        """All that has outdated any of these. A turn has a successor for each of its outdated facts."""
        return [one.shown_as for id in ids for one in self._outdating.get(id, {}).values()]

    def as_of(self, at: int) -> "Claims":
        return Claims(self._accounts, (one for slot in self.slots.values() for one in slot if one.at <= at))

    def _merge(self, marks: list[Claim]) -> None:
        agreeing: dict[int, list[Claim]] = {}
        for mark in marks:
            duplicate, kept = mark.sources
            self.repeats[mark.id] = self.merged[duplicate] = kept
            first = [mark._replace(id=kept, sources=[])]
            agreeing.setdefault(kept, first).append(mark._replace(id=duplicate, sources=[duplicate]))
        self.confirmed.update(agreeing)

    def _settle(self, slot: list[Claim]) -> None:
        for claim in slot:
            for verdicts in (self.repeats, self.confirmed, self.noted):
                verdicts.pop(claim.id, None)
            self.news.discard(claim.id)
            if claim.id in self.successors:
                self._outdate(claim, None)
        runs = _runs(slot)
        for run in runs:
            self._fold(run)
        for run, newer in pairwise(runs):
            successor = newer.spokesman
            for claim in (*run.claims, *run.asides):
                self._outdate(claim, successor)
        # A note that was said again is the source of an old claim and of a current one.
        for claim in runs[-1].claims if len(runs) > 1 else ():
            self._outdate(claim, None)

    def _fold(self, run: _Run) -> None:
        head = run.spokesman
        self.news.update(run.news)
        repeats = [claim for claim in run.claims if claim.sources and claim is not head]
        self.repeats.update({claim.id: head.shown_as for claim in repeats})
        if repeats and not head.folds:
            self.confirmed[head.id] = [head, *repeats]
        for claim in (head, *run.asides):
            if claim.folds:
                self.repeats[claim.id] = self.noted[claim.id] = claim.shown_as

    def _outdate(self, claim: Claim, successor: Claim | None) -> None:
        """One turn may make several claims. It is outdated while any is, by the latest successor."""
        for id in (claim.id, *claim.sources[:1]):
            by_key = self._outdating.setdefault(id, {})
            by_key.pop(claim.key, None)
            if successor:
                by_key[claim.key] = successor
            if by_key:
                self.successors[id] = max(by_key.values()).shown_as
            else:
                del self._outdating[id]
                self.successors.pop(id, None)


def _runs(slot: list[Claim]) -> list[_Run]:
    runs: list[_Run] = []
    for claim in slot:
        run = runs[-1] if runs else None
        if run and _agree(claim.key, run.value, claim.value):
            if len(claim.value) > len(run.value):
                run.value = claim.value
                run.news.append(claim.id)
            run.claims.append(claim)
        elif run and _retracts_another(claim, run.value):
            run.asides.append(claim)
        else:
            runs.append(_Run(claim.value, [claim], [claim.id]))
    return runs


def _retracts_another(claim: Claim, current: str) -> bool:
    return (
        claim.key in NAMED_KEYS
        and claim.value.startswith(_RETRACTED)
        and not _agree(claim.key, current, claim.value.removeprefix(_RETRACTED))
    )


def _agree(key: str, one: str, other: str) -> bool:
    """Whether two values are equal, or one refines the other."""
    if one == other:
        return True
    if key not in NAMED_KEYS or one.startswith(_RETRACTED) or other.startswith(_RETRACTED):
        return False
    vague, exact = sorted((one, other), key=len)
    if key == "location":  # By whole parts, since New York is not in York.
        return (
            exact.startswith(vague) or exact.endswith(vague) if has_han(vague) else vague in exact.split(", ")
        )
    space = "" if has_han(vague) else " "
    return exact.endswith(space + vague) if key == "occupation" else exact.startswith(vague + space)


def joint_confidence(claims: Iterable[Claim]) -> float:
    return round(1 - math.prod(1 - claim.confidence for claim in claims), 6)
