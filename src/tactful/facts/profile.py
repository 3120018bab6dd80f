"""The profile and its versions, and an overview. None of them searches or calls a model."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from tactful import units
from tactful.engine.reader import Reader
from tactful.facts import portrait
from tactful.facts.reconcile import Claims
from tactful.index import selection
from tactful.index.arrays import Array
from tactful.index.segment import KINDS
from tactful.index.snapshot import Snapshot
from tactful.inputs import Filters
from tactful.records import Kind, Memory
from tactful.storage.rows import Row
from tactful.storage.scans import Depth


@dataclass(frozen=True, slots=True)
class Profile:
    """What is currently true of the asker, as far as this view can see."""

    person: str
    version: int
    """The number of its latest `ProfileVersion`; 0 while it is empty."""
    updated_at: datetime | None
    facts: list[Memory]
    preferences: list[Memory]
    upcoming: list[Memory]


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


@dataclass(frozen=True, slots=True)
class Group:
    kind: Kind
    count: int
    memories: list[Memory]


@dataclass(frozen=True, slots=True)
class Summary:
    """The current memories of a view by kind, with the most important of each."""

    total: int
    groups: list[Group]


def profile(reader: Reader, as_of: datetime | None, limit: int) -> Profile:
    snapshot, edge = reader.snapshot(Depth.STANDING), units.micros(as_of) if as_of else None
    claims = selection.claims_for(snapshot, Filters(as_of=as_of))
    drawn = portrait.portrait(snapshot, claims, edge)
    tastes = snapshot.column("kind")[drawn.current] == KINDS.index("preference")
    chosen = (
        portrait.foremost(snapshot, drawn.current[~tastes], limit),
        portrait.foremost(snapshot, drawn.current[tastes], limit),
        portrait.upcoming(snapshot, drawn, reader.now if edge is None else edge, limit),
    )
    seen: set[int] = set()
    parts = []
    for positions in chosen:
        rows = [row for row in as_told(reader, snapshot, claims, positions) if row.id not in seen]
        seen.update(row.id for row in rows)
        parts.append(reader.memories(rows, claims))
    moments = np.unique(snapshot.column("at")[drawn.ever])
    latest = units.moment(int(moments[-1])) if len(moments) else None
    return Profile(reader.audience.caller.person, len(moments), latest, *parts)


def as_told(reader: Reader, snapshot: Snapshot, claims: Claims, positions: Array) -> list[Row]:
    """The rows of a portrait. A fact learned from a note gives way to the note, while all of that holds."""
    if not len(positions):
        return []
    rows = reader.rows_at(snapshot, positions)
    notes = {note.id: note for note in reader.rows(claims.noted[r.id] for r in rows if r.id in claims.noted)}
    told = {}
    for row in rows:
        note = notes.get(claims.noted.get(row.id, -1))
        if note is None or (note.id in claims.successors and not note.archived):
            told[row.id] = row
        elif not note.archived:
            told[note.id] = note
    return list(told.values())


def versions(reader: Reader, limit: int) -> list[ProfileVersion]:
    snapshot = reader.snapshot(Depth.STANDING)
    claims = snapshot.claims
    ever = portrait.portrait(snapshot, claims).ever
    if not len(ever):
        return []
    at = snapshot.column("at")[ever]
    moments = np.unique(at).tolist()
    wanted = ever[at >= moments[-limit:][0]]
    rows = sorted(reader.rows_at(snapshot, wanted), key=lambda row: row.written)
    shown = {row.id: row.details["sources"][0] if "folds" in row.details else row.id for row in rows}
    before = {
        (claims.successors[one.id], one.key): one.id
        for slot in claims.slots.values()
        for one in slot
        if one.id in claims.successors and claims.is_listed(one.id)
    }
    replaced = {row.id: before.get((shown[row.id], row.details.get("key", "")), -1) for row in rows}
    texts = {row.id: row.text for row in reader.rows(set(replaced.values()))}
    restated = {note for id, note in shown.items() if id != note}
    changes: dict[int, list[ProfileChange]] = {moment: [] for moment in moments[-limit:]}
    for row in rows:
        if row.id not in restated or "key" in row.details:
            said = (row.details.get("key"), row.text, texts.get(replaced[row.id]))
            changes[row.at].append(ProfileChange(units.show_id(shown[row.id]), *said))
    reader.shown += shown.values()
    return [
        ProfileVersion(len(moments) - nth, units.moment(moment), some)
        for nth, (moment, some) in enumerate(reversed(changes.items()))
    ]


def summary(reader: Reader, limit: int) -> Summary:
    snapshot = reader.snapshot(Depth.HEADS)
    listed = np.flatnonzero(selection.allowed(snapshot, {}, snapshot.claims))
    kinds = snapshot.column("kind")[listed]
    outdated = np.isin(snapshot.column("id")[listed], list(snapshot.claims.successors))
    groups = []
    for number in np.unique(kinds).tolist():
        some: Array = listed[(kinds == number) & (~outdated | (KINDS[number] == "turn"))]
        if len(some):
            rows = reader.rows_at(snapshot, portrait.foremost(snapshot, some, limit))
            groups.append(Group(KINDS[number], len(some), reader.memories(rows)))
    groups.sort(key=lambda group: group.kind == "turn")
    return Summary(sum(group.count for group in groups), groups)
