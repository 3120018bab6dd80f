"""A profile and its versions. Neither searches or calls a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from tactful import units
from tactful.access.model import Accounts
from tactful.engine.reader import Reader
from tactful.facts.entries import TOPICS, Directory, Entry
from tactful.facts.reconcile import Claims
from tactful.facts.record import UNKEYED
from tactful.index import selection
from tactful.index.segment import KINDS
from tactful.index.snapshot import Snapshot
from tactful.inputs import Filters
from tactful.records import Memory, Topic, made
from tactful.storage.rows import PROFILE_KINDS, Row
from tactful.storage.scans import Depth

_A_TOPIC, _A_PART, _MOST_PEOPLE = 6, 100, 20
_DESCRIBING = [KINDS.index(kind) for kind in (*PROFILE_KINDS, "fact")]


@dataclass(frozen=True, slots=True)
class Profile:
    """What is currently true of a person, as far as this view can see: by topic, the newest first."""

    person: str
    version: int
    """The number of its latest `ProfileVersion`; 0 while it is empty."""
    updated_at: datetime | None
    facts: list[Memory]
    preferences: list[Memory]
    upcoming: list[Memory]
    people: list[str] = field(default_factory=list)
    """Whom they have told of, the most often first. `profile(about=…)` gives the card of each."""

    def by_topic(self) -> dict[Topic, list[Memory]]:
        """All three parts, under the topics that have any."""
        entries = [*self.upcoming, *self.facts, *self.preferences]
        grouped = {topic: [one for one in entries if one.topic == topic] for topic in TOPICS}
        return {topic: some for topic, some in grouped.items() if some}


@dataclass(frozen=True, slots=True)
class ProfileChange:
    id: str
    key: str | None
    text: str
    replaces: str | None
    """The text that it outdated."""


@dataclass(frozen=True, slots=True)
class ProfileVersion:
    """One moment at which the profile changed. `profile(as_of=at)` gives all of it."""

    version: int
    at: datetime
    changes: list[ProfileChange]


def profile(reader: Reader, about: str | None, as_of: datetime | None, limit: int | None) -> Profile:
    snapshot, asker = reader.snapshot(Depth.STANDING), reader.audience.asker
    claims, edge = (
        selection.claims_for(snapshot, Filters(as_of=as_of)),
        units.micros(as_of) if as_of else None,
    )
    directory = Directory(snapshot, claims, reader.now if edge is None else edge, edge or units.FOREVER)
    is_own, most = about is None or about in asker, limit or _A_TOPIC
    entries = directory.of(asker, most) if about is None or is_own else directory.about(about, asker, most)
    parts: dict[str, list[Entry]] = {"fact": [], "preference": [], "intention": []}
    for entry in sorted(entries, key=lambda one: (one.rank, TOPICS.index(one.topic), -one.written)):
        parts.get(entry.kind, parts["fact"]).append(entry)
    seen: set[str] = set()
    shown = []
    for kind, some in parts.items():
        kept = sorted(some[: limit or _A_PART], key=lambda one: (one.at, one.written), reverse=True)
        kept.sort(key=lambda one: one.period[0] if kind == "intention" else TOPICS.index(one.topic))
        shown.append([one for one in as_memories(reader, claims, kept) if one.id not in seen])
        seen.update(one.id for one in shown[-1])
    moments = sorted(
        {at for at, *_ in _news(snapshot, claims, asker, edge)} if is_own else {one.at for one in entries}
    )
    latest = units.moment(moments[-1]) if moments else None
    people = directory.acquaintances(asker, _MOST_PEOPLE) if is_own else []
    return Profile(
        about or reader.audience.caller.person, len(moments), latest, shown[0], shown[1], shown[2], people
    )


def as_rows(reader: Reader, claims: Claims, entries: Sequence[Entry]) -> list[tuple[Entry, Row]]:
    """A fact learned from a note gives way to the note, while all of that holds."""
    found = {
        row.id: row for row in reader.rows({id for one in entries for id in (one.id, (one.claim or one).id)})
    }
    told: dict[int, tuple[Entry, Row]] = {}
    for entry in entries:
        row = found.get(entry.id)
        if row and (row.archived or (entry.id in claims.by_id and claims.successor(claims.by_id[entry.id]))):
            continue
        if entry.claim and (row is None or row.id in claims.successors):
            row = found.get(entry.claim.id)
        if row:
            told.setdefault(row.id, (entry, row))
    return list(told.values())


def as_memories(reader: Reader, claims: Claims, entries: Sequence[Entry]) -> list[Memory]:
    told = as_rows(reader, claims, entries)
    fields = reader.fields([row for _, row in told], claims)
    return [made(Memory, one | {"topic": entry.topic}) for one, (entry, _) in zip(fields, told, strict=True)]


def _news(
    snapshot: Snapshot, claims: Claims, person: Accounts, as_of: int | None = None
) -> list[tuple[int, int, int]]:
    """When each statement that changed a person's profile was made and written, and its id."""
    said = [
        (one.at, one.written, one.id)
        for topic, verdicts in claims.of(person).items()
        for one in verdicts.news
        if topic != "plans" and verdicts.is_own(one) and one.sources
        if one.fact.ends or not one.fact.tentative
    ]
    notes = np.flatnonzero(snapshot.column("standing") & (snapshot.column("source") == 0))
    notes = notes[np.isin(snapshot.column("owner")[notes], snapshot.asker)]
    notes = notes[np.isin(snapshot.column("kind")[notes], _DESCRIBING)]
    noted = zip(*(snapshot.column(name)[notes].tolist() for name in ("at", "written", "id")), strict=True)
    told = (
        one
        for one in noted
        if one[2] not in claims.merged and (one[2] in claims.by_id or not claims.within(one[2]))
    )
    return sorted([*said, *(one for one in told if one[0] <= (as_of or units.FOREVER))])


def versions(reader: Reader, limit: int) -> list[ProfileVersion]:
    snapshot = reader.snapshot(Depth.STANDING)
    claims = snapshot.claims
    news = _news(snapshot, claims, reader.audience.asker)
    moments = sorted({at for at, *_ in news})
    changes: dict[int, list[ProfileChange]] = {moment: [] for moment in moments[-limit:]}
    rows = [row for row in reader.rows(id for at, _, id in news if at in changes) if not row.archived]
    outdated = (claims.by_id[id] for id in claims.successors if id in claims.by_id)
    before = {newer.id: one.id for one in sorted(outdated) if (newer := claims.successor(one))}
    texts = {row.id: row.text for row in reader.rows({before[row.id] for row in rows if row.id in before})}
    for row in rows:
        shown, key = row.details["sources"][0] if "folds" in row.details else row.id, row.details.get("key")
        key = None if key is None or key.startswith(UNKEYED) else key
        changes[row.at].append(
            ProfileChange(units.show_id(shown), key, row.text, texts.get(before.get(row.id, -1)))
        )
        reader.shown.append(shown)
    return [
        ProfileVersion(len(moments) - nth, units.moment(moment), some)
        for nth, (moment, some) in enumerate(reversed(changes.items()))
    ]
