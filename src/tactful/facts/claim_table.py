"""The claims that one view can see, as arrays, sorted into their subjects.

A subject is judged when a read first needs it, and a claim becomes an object only while it is used.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, get_args

import numpy as np

from tactful.access.model import Accounts, Label
from tactful.facts.claims import Claim, Stored
from tactful.facts.labels import MATTERS
from tactful.facts.verdicts import Verdicts
from tactful.index.arrays import Array, Sorted, distinct
from tactful.index.speakers import code
from tactful.records import Topic

FILING = np.dtype(
    [
        ("place", "i8"),
        ("key", "i4"),
        ("names", "i4", 2),
        ("visits", "u2"),
        ("matter", "u1"),
        ("marks", "u1"),
        ("hint", "u1"),
    ]
)
"""What sorts a claim, whoever sees it. `place` stands for its subject but for the person; 0 is no claim.
`hint` is in hundredths."""
UNLISTED, BEARS, LEARNED, MERGE, OF_OTHERS = (1 << n for n in range(5))
"""The marks. A claim `BEARS` on those with other keys, and is `LEARNED` from its first source."""

_TOPICS: tuple[Topic, ...] = get_args(Topic)
_KEPT = 2048
_OF_A_CHANGE = 0.5
FILED_MATTERS = [None, *MATTERS]
_PLACES = np.array([[hash((topic, of_others, None)) for topic in _TOPICS] for of_others in (False, True)])


def filings(claims: Sequence[Claim], labels: Sequence[Label]) -> Array:
    """The `FILING` of each claim as it was decoded, given their labels."""
    numbers: dict[object, int] = {}
    which: list[int] = []
    filed: list[object] = []
    for claim, label in zip(claims, labels, strict=True):
        fact = claim.fact
        alike = (
            fact.matter or claim.key, fact.near, fact.handles, fact.change, fact.tentative, claim.folds,
            claim.about, claim.display_name, not claim.sources, claim.cited, label.owner, label.project,
        )  # fmt: skip
        which.append(number := numbers.setdefault(alike, len(numbers)))
        if number == len(filed):
            claim.complete(label)
            filed.append(_filing(claim))
    found: Array = np.array(filed, FILING)[which]
    found["key"] = np.fromiter([hash(claim.key) for claim in claims], np.int64, len(claims)) >> 32
    found["hint"] = [round(100 * (one.fact.hint or _OF_A_CHANGE * one.fact.change)) for one in claims]
    return found


def _filing(claim: Claim) -> tuple[object, ...]:
    fact = claim.fact
    marks = (
        UNLISTED * bool(claim.folds or fact.tentative)
        | BEARS * bool(fact.change or fact.verdict)
        | LEARNED * (claim.folds in (None, "note") and bool(claim.sources))
        | MERGE * (claim.folds == "duplicate")
        | OF_OTHERS * bool(fact.handles)
    )
    visited = {MATTERS[one][0] for one in fact.near} - {claim.topic} if claim.project is None else ()
    return (
        hash((claim.topic, bool(fact.handles), claim.project)),
        0,
        [*map(_name_code, claim.names), 0, 0][:2],
        sum(1 << _TOPICS.index(topic) for topic in visited),
        FILED_MATTERS.index(fact.matter),
        marks,
        0,
    )


def _name_code(name: str) -> int:
    return hash(name) >> 32


class Columns(NamedTuple):
    """Those of the index that sort claims, beside those that they are read from."""

    source: Array
    owner: Array
    home: Array
    filing: Array


class ClaimTable:
    """Subjects are numbered. `earlier` has the same links, and only spares judging every subject afresh."""

    def __init__(
        self, stored: Stored, columns: Columns, links: Mapping[str, Accounts], earlier: "ClaimTable | None"
    ) -> None:
        self.stored, self.columns, self.links = stored, columns, links
        ids, filing, rows = stored.id, columns.filing, np.arange(len(stored.id))
        self.marks = filing["marks"]
        learned = rows[self.marks & LEARNED > 0]
        by_id = Sorted.of(np.concatenate([ids, columns.source[learned]]), np.concatenate([rows, learned]))
        self._ids, self._rows = by_id.keys.data, by_id.rows.data
        self._within: dict[int, list[Claim]] = {}
        self._names = Sorted.of(filing["names"].ravel(), rows.repeat(2))

        people = np.where(columns.owner == 0, columns.home, columns.owner)
        if links:
            linked = Sorted.of(*np.array([[code(one), code(min(all))] for one, all in links.items()]).T)
            people = np.where((same := linked.find(people)) == -1, people, same)
        codes, self.subject_of = np.unique(people ^ filing["place"], return_inverse=True)
        self._subjects = Sorted(codes, np.arange(len(codes)))
        visitors = np.flatnonzero(filing["visits"])
        which, topics = (filing["visits"][visitors, None] >> np.arange(len(_TOPICS)) & 1).nonzero()
        visitors = visitors[which]
        places = _PLACES[(self.marks[visitors] & OF_OTHERS > 0).astype(np.intp), topics]
        visited = self._subjects.find(people[visitors] ^ places)
        members = Sorted.of(
            np.concatenate([self.subject_of, visited[visited >= 0]]),
            np.concatenate([rows, visitors[visited >= 0]]),
        )
        self._members, self._starts = members.rows, members.keys.searchsorted(np.arange(len(codes) + 1))

        starts = self._starts[:-1]
        bears = np.logical_or.reduceat(self.marks[members.rows] & BEARS, starts)
        self.contested: Array = bears & (np.diff(self._starts) > 1)
        """Whether any claim of each subject can repeat or outdate another."""
        keys = np.sort(members.keys << 32 | filing["key"][members.rows].view(np.uint32))
        self.contested[keys[1:][keys[1:] == keys[:-1]] >> 32] = True
        self._editions = codes + np.add.reduceat((ids + stored.changed)[members.rows], starts)
        known = earlier.judged if earlier else {}
        self.judged: dict[int, tuple[Verdicts, int]] = (
            {one: known[one] for one in codes.tolist() if one in known} if known else {}
        )
        """By a subject's code, the latest verdicts on it, and the edition of its claims that they are on."""

    def only(self, keep: Array) -> "ClaimTable":
        rows = np.flatnonzero(keep)
        return ClaimTable(
            self.stored.take(rows), Columns(*[one[rows] for one in self.columns]), self.links, self
        )

    def read(self, rows: Array | Sequence[int]) -> list[Claim]:
        return self.stored.take(rows).read() if len(rows) else []

    def rows(self, id: int) -> list[int]:
        """Of the claim with this id, and of those that were learned from it."""
        start = end = bisect_left(self._ids, id)
        while end < len(self._ids) and self._ids[end] == id:
            end += 1
        return self._rows[start:end].tolist()

    def within(self, id: int) -> list[Claim]:
        """Those claims, in that order."""
        if (found := self._within.get(id)) is None:
            if not (rows := self.rows(id)):
                return []
            found = sorted(self.read(rows), key=lambda claim: (claim.id != id, claim))
            if len(self._within) > _KEPT:
                self._within = {}
            self._within[id] = found
        return found

    def with_matters(self, matters: Sequence[str]) -> Array:
        return np.flatnonzero(np.isin(self.columns.filing["matter"], list(map(FILED_MATTERS.index, matters))))

    def contested_subjects(self, unless_in: "ClaimTable | None" = None) -> Iterator[Verdicts]:
        same = np.isin(self._editions, unless_in._editions) if unless_in else np.False_
        return map(self.verdicts, np.flatnonzero(self.contested & ~same).tolist())

    def at_stake(self, subjects: Iterable[Verdicts]) -> set[int]:
        """Their outdated claims, and the sources of those."""
        outdated = [id for verdicts in subjects for id in verdicts.outdated]
        return {*outdated, *self.columns.source[np.isin(self.stored.id, outdated)].tolist()}

    def subjects(self, rows: Array) -> Iterator[Verdicts]:
        """Those of some claims."""
        return map(self.verdicts, distinct(self.subject_of[rows]).tolist())

    def naming(self, name: str) -> list[Verdicts]:
        """The subjects with a current claim by this name."""
        wanted, (codes, rows) = np.int32(_name_code(name)), self._names
        start = codes.searchsorted(wanted)
        if start == len(codes) or codes[start] != wanted:
            return []
        return [
            one
            for one in self.subjects(rows[start : codes.searchsorted(wanted, "right")])
            if name in one.names
        ]

    def of(self, person: Accounts, of_others: bool) -> Iterator[Verdicts]:
        """A person's subjects with a topic and no project."""
        found = self._subjects.find(code(min(person)) ^ _PLACES[int(of_others)])
        return map(self.verdicts, found[found >= 0].tolist())

    def verdicts(self, subject: int) -> Verdicts:
        key, edition = self._subjects.keys.item(subject), self._editions.item(subject)
        found, judged_on = self.judged.get(key, (None, None))
        if found is None or judged_on != edition:
            rows = self._members[self._starts[subject] : self._starts[subject + 1]]
            rows = rows[np.lexsort([column[rows] for column in self.stored[2::-1]])]
            home, owner = (label := self.stored.label[rows[0]]).home, label.owner
            person = home if owner is None else self.links.get(owner, frozenset([owner]))
            found = Verdicts(
                person, self.stored.take(rows), (self.subject_of[rows] == subject).tolist(), found
            )
            self.judged[key] = found, edition
        return found
