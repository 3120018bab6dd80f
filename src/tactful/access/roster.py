"""The thousands of people in a large room, without an object for each."""

from array import array
from bisect import bisect_left
from collections.abc import Collection, ItemsView, Iterator, Mapping, Sequence
from copy import copy
from itertools import chain, pairwise

import numpy as np

from tactful.access.model import Accounts, Membership

LARGE = 64
"""From this many memberships on, a `Roster` is worth making."""


class Roster(Mapping[str, Membership]):
    """A home's memberships, in a sixth of the memory of a dict. It never changes: `|` gives a later one."""

    def __init__(self, groups: Sequence[tuple[Membership, Sequence[str]]]) -> None:
        """Most of a large room were listed at once and have never spoken, so they share a membership."""
        people = list(chain.from_iterable(some for _, some in groups))
        hashes = np.fromiter(map(hash, people), np.int64, len(people))
        order = hashes.argsort()
        people = [people[nth] for nth in order.tolist()]
        self._names = "".join(people)
        # The garbage collector passes over plain tuples, but not over named ones.
        self._memberships = tuple(tuple(one) for one, _ in groups)
        self._hashes = array("q", hashes[order].tobytes())
        self._edges = array("I", np.cumsum([0, *map(len, people)], dtype="I").tobytes())
        numbers = np.arange(len(groups), dtype="I").repeat([len(some) for _, some in groups])
        self._numbers = array("I", numbers[order].tobytes())
        self._later: dict[str, Membership] = {}
        self._added: tuple[str, ...] = ()
        """Those in `_later` alone."""

    def __or__(self, changed: Mapping[str, Membership]) -> "Roster":
        later = copy(self)
        later._later = {**self._later, **changed}
        later._added += tuple(person for person in changed if person not in self)
        if len(later._later) < LARGE:
            return later
        groups: dict[Membership, list[str]] = {}
        for person, membership in later.items():
            groups.setdefault(membership, []).append(person)
        return Roster(list(groups.items()))

    def __getitem__(self, person: str) -> Membership:
        if person in self._later:
            return self._later[person]
        nth = bisect_left(self._hashes, wanted := hash(person))
        while nth < len(self._hashes) and self._hashes[nth] == wanted:
            if self._names[self._edges[nth] : self._edges[nth + 1]] == person:
                return Membership._make(self._memberships[self._numbers[nth]])
            nth += 1
        raise KeyError(person)

    def __iter__(self) -> Iterator[str]:
        names = self._names
        return chain((names[start:end] for start, end in pairwise(self._edges)), self._added)

    def __len__(self) -> int:
        return len(self._hashes) + len(self._added)

    def items(self) -> ItemsView[str, Membership]:
        return _Items(self)

    def memory(self) -> Iterator[tuple[object, int]]:
        """What it keeps allocated, with the bytes of each. Later versions share the first."""
        yield self._names, self._names.__sizeof__() + 17 * len(self._hashes) + 250 * len(self._memberships)
        yield self._later, 400 + 200 * len(self._later)


class _Items(ItemsView[str, Membership]):
    _mapping: Roster

    def __iter__(self) -> Iterator[tuple[str, Membership]]:
        """With no search for each."""
        roster = self._mapping
        later, memberships = roster._later, list(map(Membership._make, roster._memberships))
        for person, number in zip(roster, roster._numbers, strict=False):
            yield person, later.get(person, memberships[number])
        yield from ((person, later[person]) for person in roster._added)


class Listeners(Collection[Accounts]):
    """The members of a room. `links` has all the accounts of each who has several."""

    def __init__(self, memberships: Mapping[str, Membership], links: Mapping[str, Accounts]) -> None:
        self._memberships, self._links = memberships, links
        self._linked = frozenset(person for account, person in links.items() if self._is_member(account))

    def _is_member(self, account: str) -> bool:
        return self._memberships.get(account, Membership()).is_member

    def __iter__(self) -> Iterator[Accounts]:
        yield from self._linked
        for account, membership in self._memberships.items():
            if membership.is_member and account not in self._links:
                yield frozenset([account])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, person: object) -> bool:
        if isinstance(person, frozenset) and len(person) == 1 and min(person) not in self._links:
            return self._is_member(min(person))
        return person in self._linked
