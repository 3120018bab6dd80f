"""Which of the visible memories make up a person's profile, or the card of someone who is talked about."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, cast, get_args

import numpy as np

from tactful.access.model import Accounts
from tactful.facts.claims import Claim
from tactful.facts.labels import MATTERS
from tactful.facts.reconcile import Claims
from tactful.index import selection
from tactful.index.arrays import Array
from tactful.index.segment import KINDS, code
from tactful.index.snapshot import Snapshot
from tactful.records import Kind, Topic
from tactful.storage.rows import PROFILE_KINDS
from tactful.text.people import relation_of
from tactful.units import FOREVER

TOPICS: tuple[Topic, ...] = get_args(Topic)

_MOST_SEQUELS = 2
_OF_NOTES = [KINDS.index(kind) for kind in (*PROFILE_KINDS, "fact", "intention")]


class Entry(NamedTuple):
    id: int
    """The note, for a fact that was learned from one."""
    topic: Topic
    kind: Kind
    at: int
    written: int
    rank: int
    """Its place among those of its topic: the lowest are the last to be left out."""
    claim: Claim | None = None

    @classmethod
    def of(cls, claim: Claim, rank: int, topic: Topic | None = None) -> "Entry":
        topic = topic or (MATTERS[claim.fact.matter][0] if claim.fact.matter else "other")
        return cls(claim.shown_as, topic, claim.label.kind, claim.at, claim.written, rank, claim)

    @property
    def period(self) -> tuple[int, int]:
        """When a plan is due, and when it is over."""
        return (self.claim.due, self.claim.until) if self.claim else (FOREVER, FOREVER)


class Directory:
    """The entries of one view, as of one moment."""

    def __init__(
        self, snapshot: Snapshot, claims: Claims, now: int, as_of: int = FOREVER, *, sequels: bool = True
    ) -> None:
        """With `sequels`, the statements that may change an entry are entries too."""
        self._snapshot, self._claims, self._now, self._as_of = snapshot, claims, now, as_of
        self._with_sequels = sequels

    def of(self, person: Accounts, most: int, topics: Iterable[Topic] = TOPICS) -> list[Entry]:
        """What a person said of themself: all their notes, and the foremost `most` facts of each topic."""
        own, wanted = self._claims.of(person), set(topics)
        found = [one for one in self._notes(person) if one.topic in wanted]
        for topic in wanted - {"plans"}:
            claims = own[topic].foremost if topic in own else []
            if topic == "family":
                others = self._claims.of(person, of_others=True).values()
                claims = [
                    *claims[: 2 * most],
                    *sorted((c for v in others for c in v.in_family), reverse=True),
                ]
            found += self._entries(claims, most, topic)
        if "plans" in wanted and "plans" in own:
            found += self._plans(own["plans"].current, most)
        return self.unarchived(found)

    def about(self, name: str, asker: Accounts, most: int) -> list[Entry]:
        """What a member said of themself, and what anyone said of someone by that name or relation."""
        found, names = [], {name.casefold()}
        for person in self.members(name):
            found += self.of(person, most)
            names |= {one for verdicts in self._claims.of(person).values() for one in verdicts.names}
        if relation := relation_of(name):
            told = [one for one in self._told_of([relation]) if one.label.owner in asker]
            names = {handle for one in told for handle in one.fact.handles[:-1]}
            told += [one for one in self._told_of(names) if one.label.owner in asker]
        else:
            told = self._told_of(names)
            told += [one for claim in told for one in self._by_relation_alone(claim)]
        by_topic: dict[Topic, list[Claim]] = {}
        for claim in sorted({one.id: one for one in told}.values(), reverse=True):
            by_topic.setdefault(Entry.of(claim, 0).topic, []).append(claim)
        entries = [one for topic, some in by_topic.items() for one in self._entries(some, most, topic)]
        return found + self.unarchived(entries)

    def members(self, name: str) -> set[Accounts]:
        """Those with facts of their own who have this id or display name."""
        subjects = (one.subject for one in self._claims.named(name.casefold()))
        found = {cast(Accounts, one.person) for one in subjects if not one.of_others}
        return {one for one in found if name in one} or found or {self._snapshot.audience.accounts(name)}

    def _told_of(self, handles: Iterable[str]) -> list[Claim]:
        return [
            claim
            for handle in handles
            for verdicts in self._claims.named(handle)
            for claim in verdicts.by_name.get(handle, ())
        ]

    def _by_relation_alone(self, named: Claim) -> list[Claim]:
        """ "My sister" is Ida, if Ida is the only sister whom that speaker has named."""
        if len(named.fact.handles) < 2 or named.fact.handles[1] in ("friend", "colleague", "classmate"):
            return []
        alike = [one for one in self._told_of(named.fact.handles[1:]) if one.label.owner == named.label.owner]
        is_only = all(one.fact.handles[:-1] in ((), named.fact.handles[:1]) for one in alike)
        return alike if is_only else []

    def _entries(self, claims: Sequence[Claim], most: int, topic: Topic) -> Iterator[Entry]:
        for rank, claim in enumerate([one for one in claims[: 4 * most] if one.until > self._now][:most]):
            yield Entry.of(claim, rank, topic)
            sequels = (
                self._claims.sequels(claim, doubtful=False)[-_MOST_SEQUELS:] if self._with_sequels else ()
            )
            yield from (Entry.of(later, rank, topic) for later in sequels)

    def _plans(self, claims: Sequence[Claim], most: int) -> Iterator[Entry]:
        ahead = sorted((one for one in claims if one.until > self._now), key=lambda one: one.due)
        return self._entries(ahead, most, "plans")

    def _notes(self, person: Accounts) -> Iterator[Entry]:
        """Those with a key or of the profile's kinds, the most important first."""
        snapshot, claims = self._snapshot, self._claims
        notes = snapshot.shared(_standing_notes)
        if not len(notes):
            return
        notes = notes[np.isin(snapshot.column("owner")[notes], [code(account) for account in person])]
        columns = (snapshot.column(name)[notes].tolist() for name in ("id", "kind", "at", "written"))
        ranks = dict.fromkeys(TOPICS, -len(notes))
        for id, kind, at, written in zip(*columns, strict=True):
            if at <= self._as_of and id not in claims.successors and id not in claims.merged:
                matters = (one.fact.matter for one in claims.within(id) if one.fact.matter)
                topic = next((MATTERS[one][0] for one in matters), None) or _TOPIC_OF_KIND.get(
                    KINDS[kind], "other"
                )
                ranks[topic] += 1
                plans = (claims.moved(one.id) or one for one in claims.within(id) if one.until != FOREVER)
                # A preference can read like a plan, and so can any note that names no day.
                is_plan, dated = KINDS[kind] == "intention", next(plans, None)
                if dated and not is_plan and (dated.due == FOREVER or KINDS[kind] != "fact"):
                    dated = None
                if not dated or dated.until > self._now:
                    yield Entry(id, topic, KINDS[kind], at, written, ranks[topic], dated)

    def unarchived(self, entries: list[Entry]) -> list[Entry]:
        entries = list({(one.claim or one).id: one for one in reversed(entries)}.values())[::-1]
        if not entries:
            return []
        archived = self._snapshot.column("archived")[
            self._snapshot.positions([(one.claim or one).id for one in entries])
        ]
        return [one for one, is_archived in zip(entries, archived.tolist(), strict=True) if not is_archived]

    def acquaintances(self, person: Accounts, most: int) -> list[str]:
        """Whom a person has told of, the most often first."""
        counts: dict[str, tuple[int, str]] = {}
        for verdicts in self._claims.of(person, of_others=True).values():
            for claim in verdicts.current:
                count, called = counts.get(claim.fact.handles[0], (0, claim.called or ""))
                counts[claim.fact.handles[0]] = count + 1, called
        return [called for _, called in sorted(counts.values(), key=lambda one: (-one[0], one[1]))[:most]]


_TOPIC_OF_KIND: dict[Kind, Topic] = {"preference": "tastes", "intention": "plans"}


def _standing_notes(snapshot: Snapshot) -> Array:
    notes = np.flatnonzero(snapshot.column("standing") & (snapshot.column("source") == 0))
    notes = notes[np.isin(snapshot.column("kind")[notes], _OF_NOTES)]
    return selection.foremost(snapshot, notes, len(notes))
