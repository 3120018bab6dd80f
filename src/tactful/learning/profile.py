"""The profile and its versions, and an overview. None of them searches or calls a model."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from tactful import units
from tactful.engine.prompting import as_told
from tactful.engine.reading import Reader
from tactful.inputs import Filters
from tactful.recall import portrait, selection
from tactful.recall.arrays import Array
from tactful.recall.segment import KINDS
from tactful.records import Kind, Memory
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
    corpus, edge = reader.corpus(Depth.STANDING), units.micros(as_of) if as_of else None
    claims = selection.claims_for(corpus, Filters(as_of=as_of))
    drawn = portrait.portrait(corpus, claims, edge)
    tastes = corpus.column("kind")[drawn.current] == KINDS.index("preference")
    chosen = (
        portrait.foremost(corpus, drawn.current[~tastes], limit),
        portrait.foremost(corpus, drawn.current[tastes], limit),
        portrait.upcoming(corpus, drawn, reader.now if edge is None else edge, limit),
    )
    seen: set[int] = set()
    parts = []
    for positions in chosen:
        rows = [row for row in as_told(reader, corpus, claims, positions) if row.id not in seen]
        seen.update(row.id for row in rows)
        parts.append(reader.memories(rows, claims))
    moments = np.unique(corpus.column("at")[drawn.ever])
    latest = units.moment(int(moments[-1])) if len(moments) else None
    return Profile(reader.audience.caller.person, len(moments), latest, *parts)


def versions(reader: Reader, limit: int) -> list[ProfileVersion]:
    corpus = reader.corpus(Depth.STANDING)
    claims = corpus.claims
    ever = portrait.portrait(corpus, claims).ever
    if not len(ever):
        return []
    at = corpus.column("at")[ever]
    moments = np.unique(at).tolist()
    wanted = ever[at >= moments[-limit:][0]]
    rows = sorted(reader.rows_at(corpus, wanted), key=lambda row: row.written)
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
    corpus = reader.corpus(Depth.HEADS)
    listed = np.flatnonzero(selection.allowed(corpus, {}, corpus.claims))
    kinds = corpus.column("kind")[listed]
    outdated = np.isin(corpus.column("id")[listed], list(corpus.claims.successors))
    groups = []
    for number in np.unique(kinds).tolist():
        some: Array = listed[(kinds == number) & (~outdated | (KINDS[number] == "turn"))]
        if len(some):
            rows = reader.rows_at(corpus, portrait.foremost(corpus, some, limit))
            groups.append(Group(KINDS[number], len(some), reader.memories(rows)))
    groups.sort(key=lambda group: group.kind == "turn")
    return Summary(sum(group.count for group in groups), groups)
