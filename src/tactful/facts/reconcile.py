"""Which facts are current.

Nothing stored says that a fact is outdated or confirmed. That is worked out here, from the memories one
view can see, so a hidden successor changes nothing and forgetting one brings its predecessor back.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Generic, TypeVar

import numpy as np
from msgspec.structs import replace

from tactful.access.model import Accounts
from tactful.facts import changes
from tactful.facts.claim_table import MERGE, UNLISTED, ClaimTable
from tactful.facts.claims import Claim
from tactful.facts.verdicts import Verdicts
from tactful.index.arrays import Array

V = TypeVar("V")


class Lookup(Generic[V]):
    """By a memory's id, like a dict that cannot be listed. Each value is worked out when it is asked for."""

    def __init__(self, get: Callable[[int], V | None]) -> None:
        self._get = get

    def get(self, id: int) -> V | None:
        return self._get(id)

    def __contains__(self, id: int) -> bool:
        return self.get(id) is not None

    def __getitem__(self, id: int) -> V:
        if (found := self.get(id)) is None:
            raise KeyError(id)
        return found


class Successors(Lookup[int]):
    """For each outdated claim, and for the memory it was learned from, what replaced it."""

    def __init__(self, table: ClaimTable) -> None:
        self._table = table
        self._any: bool | None = None
        self._known: dict[int, int | None] = {}

    def __bool__(self) -> bool:
        if self._any is None:
            self._any = any(one.outdated for one in self._table.contested_subjects())
        return self._any

    def __iter__(self) -> Iterator[int]:
        return (id for id in self._table.at_stake(self._table.contested_subjects()) if id in self)

    def get(self, id: int) -> int | None:
        if id not in self._known:
            table = self._table
            if not (rows := table.rows(id)):
                return None
            self._known[id] = self._latest(id, rows) if any(map(self.of_row, rows)) else None
        return self._known[id]

    def of_row(self, row: int) -> Claim | None:
        table = self._table
        subject = table.subject_of.item(row)
        return (
            table.verdicts(subject).successor(table.stored.id.item(row)) if table.contested[subject] else None
        )

    def _latest(self, id: int, rows: list[int]) -> int | None:
        """One turn may make several claims. It is outdated while any is, by the latest successor."""
        if len(rows) > 1:
            # A note that was said again is the source of an old claim and of a current one.
            claims = sorted(zip(self._table.read(rows), rows, strict=True))
            rows = list({(claim.key, claim.id == id): row for claim, row in claims}.values())
        newer = max(filter(None, map(self.of_row, rows)), default=None)
        return newer.shown_as if newer else None


class Claims:
    """The verdicts on all that one view can see. They never change."""

    def __init__(self, table: ClaimTable) -> None:
        self.table, self.count = table, len(table.marks)
        self.by_id: Lookup[Claim] = Lookup(partial(_claim, table))
        self.by_source: Lookup[list[Claim]] = Lookup(
            lambda id: [one for one in table.within(id) if one.id != id] or None
        )
        """What was learned from each memory."""
        self.successors = Successors(table)
        self.merged: dict[int, int] = {}
        """For each note that was merged into another, that other."""
        merges: dict[int, list[Claim]] = {}
        for mark in sorted(table.read(np.flatnonzero(table.marks & MERGE))):
            duplicate, kept = mark.sources
            self.merged[duplicate] = kept
            agreeing = merges.setdefault(kept, [replace(mark, id=kept, sources=())])
            agreeing.append(replace(mark, id=duplicate, sources=(duplicate,)))
        self.confirmed: Lookup[Sequence[Claim]] = Lookup(lambda id: merges.get(id) or _confirmed(table, id))
        """For each memory that has repeats, itself and them."""
        self._sequels: dict[tuple[int, bool], list[Claim]] = {}

    def as_of(self, at: int) -> "Claims":
        return Claims(self.table.only(self.table.stored.at <= at))

    def repeats(self, among: Array | None = None) -> Array:
        """The ids of the learned memories that are not listed, since they only restate or follow another.

        Given the ids `among`, it may leave out others, whose subjects then need not be judged.
        """
        table = self.table
        if among is None:
            subjects = table.contested_subjects()
        else:
            subjects = table.subjects(np.isin(table.stored.id, among) & table.contested[table.subject_of])
        return np.concatenate(
            [table.stored.id[table.marks & UNLISTED > 0], *(one.repeats for one in subjects)]
        )

    def is_repeat(self, id: int) -> bool:
        """Whether it is one of those."""
        table = self.table
        if (row := _row(table, id)) < 0 or table.marks[row] & UNLISTED:
            return row >= 0
        return (
            table.contested.item(subject := table.subject_of.item(row))
            and id in table.verdicts(subject).repeats
        )

    def current_without(self, gone: Collection[int]) -> list[Claim]:
        """What is outdated and listed, and would be current if these memories were gone."""
        table = self.table
        if not (going := np.isin(table.stored.id, list(gone))).any():
            return []
        after = Claims(table.only(~going))
        freed = (
            id
            for id in table.at_stake(table.contested_subjects(after.table))
            if id not in after.successors and id in self.successors
        )
        return sorted(after.by_id[id] for id in freed if id in after.by_id and not after.is_repeat(id))

    def verdicts(self, claim: Claim) -> Verdicts:
        """Those of its own subject."""
        return self.table.verdicts(self.table.subject_of.item(_row(self.table, claim.id)))

    def of(self, person: Accounts, *, of_others: bool = False) -> Mapping[str, Verdicts]:
        """By topic, what a person said of themself or of others."""
        return {verdicts.subject.topic: verdicts for verdicts in self.table.of(person, of_others)}

    def on(self, *matters: str) -> Iterator[Verdicts]:
        """The subjects with a claim on any of these, whoever made it."""
        return self.table.subjects(self.table.with_matters(matters))

    def named(self, name: str) -> list[Verdicts]:
        """Where the current claims about a name are. It is in lower case."""
        return self.table.naming(name)

    def successor(self, claim: Claim) -> Claim | None:
        return self.successors.of_row(_row(self.table, claim.id))

    def moved(self, id: int) -> Claim | None:
        """The plan with this id as later news has left it, if that shifted it."""
        verdicts = _contested(self.table, id)
        return verdicts.moved.get(id) if verdicts else None

    def within(self, id: int) -> list[Claim]:
        """The claim with this id, and those learned from it."""
        return self.table.within(id)

    def replacements(self, ids: Iterable[int]) -> list[int]:
        """All that has outdated any of these. A turn has a successor for each of its outdated facts."""
        rows = (row for id in ids if id in self.successors for row in self.table.rows(id))
        return [newer.shown_as for newer in map(self.successors.of_row, rows) if newer]

    def sequels(self, claim: Claim, *, doubtful: bool = True) -> list[Claim]:
        """The later statements that it must never be shown without, oldest first.

        `doubtful` ones speak of no change, but are on the same matter.
        """
        if (known := self._sequels.get((claim.id, doubtful))) is None:
            known = self._sequels[claim.id, doubtful] = self._follow(claim, doubtful)
        return known

    def _follow(self, claim: Claim, doubtful: bool) -> list[Claim]:
        found, waiting = {claim.id: claim}, [claim]
        while waiting:
            for later in self._next(one := waiting.pop(), doubtful and one is claim):
                if later.id not in found:
                    found[later.id] = later
                    waiting.append(later)
        del found[claim.id]
        # Of a long chain, the links that are outdated themselves add nothing.
        return sorted(one for one in found.values() if not self.successor(one))

    def _next(self, claim: Claim, doubtful: bool) -> Iterator[Claim]:
        verdicts = self.verdicts(claim)
        if successor := verdicts.successor(claim.id):
            yield successor
            return
        yield from verdicts.followers(claim.id)
        if doubtful and claim.fact.matter:
            later = [one for one in verdicts.latest if one.at > claim.at and one.key != claim.key]
            yield from filter(None, [changes.restatement(claim, later)])


def _claim(table: ClaimTable, id: int) -> Claim | None:
    return next((one for one in table.within(id) if one.id == id), None)


def _row(table: ClaimTable, id: int) -> int:
    return next((row for row in table.rows(id) if table.stored.id.item(row) == id), -1)


def _contested(table: ClaimTable, id: int) -> Verdicts | None:
    """Those of a claim's subject, unless no claim there can bear on another."""
    if (row := _row(table, id)) < 0 or not table.contested[subject := table.subject_of.item(row)]:
        return None
    return table.verdicts(subject)


def _confirmed(table: ClaimTable, id: int) -> Sequence[Claim] | None:
    verdicts = _contested(table, id)
    return (verdicts and verdicts.confirmed(id)) or None
