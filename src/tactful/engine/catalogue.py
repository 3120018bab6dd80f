"""What a view's memories can be browsed by: conversations, rooms, speakers and tags."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from pydantic_core import from_json

from tactful import units
from tactful.access.model import SECRET, Home
from tactful.engine.reader import Reader
from tactful.index import selection
from tactful.index.arrays import Array
from tactful.index.columns import TURN
from tactful.index.snapshot import Snapshot
from tactful.inputs import Filters
from tactful.storage.rows import Row
from tactful.storage.scans import Depth
from tactful.text import credentials

_OPENING_CHARS = 120
_MOST_FACETS = 1_000


@dataclass(frozen=True, slots=True)
class Conversation:
    """The visible turns of one session in one home."""

    first: str
    """The id of its first turn, for `view.conversation`."""
    last: str
    title: str | None
    """The `title` in its latest turn's metadata, as imports give it."""
    opening: str | None
    """The start of its first turn; None if that is a secret."""
    room: str | None
    session: str | None
    origin: str
    turns: int
    started_at: datetime
    ended_at: datetime


class Conversations(list[Conversation]):
    """One page of conversations, the latest first, out of `total`."""

    def __init__(self, items: Iterable[Conversation] = (), total: int = 0) -> None:
        super().__init__(items)
        self.total = total


@dataclass(frozen=True, slots=True)
class Facet:
    id: str
    name: str | None
    """A room's name, or a speaker's latest display name."""
    count: int


@dataclass(frozen=True, slots=True)
class Facets:
    """The values that filters can take in a view, the commonest first: up to 1,000 of each."""

    rooms: list[Facet]
    """Alone, also those that the person is in and that hold nothing yet."""
    speakers: list[Facet]
    tags: list[Facet]
    agents: list[Facet]
    people: list[Facet]
    """The accounts among the speakers: not the names in a chat that someone imported for themself."""


def conversations(reader: Reader, query: str | None, filters: Filters, window: slice) -> Conversations:
    snapshot = reader.snapshot(Depth.HEADS)
    turns = np.flatnonzero(selection.allowed(snapshot, {**filters, "kinds": ["turn"]}, snapshot.claims))
    if not len(turns):
        return Conversations()
    keys = [snapshot.column(name)[turns] for name in ("stamp", "at", "session", "home")]
    order = np.lexsort(keys)
    turns, sessions, homes = turns[order], keys[2][order], keys[3][order]
    starts = np.flatnonzero(np.r_[True, (sessions[1:] != sessions[:-1]) | (homes[1:] != homes[:-1])])
    sizes = np.diff(starts, append=len(turns))
    firsts, lasts = turns[starts], turns[starts + sizes - 1]
    chosen = np.lexsort([snapshot.column(name)[lasts] for name in ("written", "at")])[::-1].tolist()
    if words := (query or "").casefold().split():
        names = {id: _room_name(reader, home) or home.room or "" for id, home in reader.homes.items()}
        called = (
            f"{_title(snapshot, lasts[n]) or ''} {names[int(homes[starts[n]])]}".casefold() for n in chosen
        )
        chosen = [n for n, name in zip(chosen, called, strict=True) if all(word in name for word in words)]
    shown = chosen[window]
    ends = zip(
        shown, reader.rows_at(snapshot, firsts[shown]), reader.rows_at(snapshot, lasts[shown]), strict=True
    )
    found = [
        _conversation(reader, first, last, _title(snapshot, lasts[n]), int(sizes[n]))
        for n, first, last in ends
    ]
    return Conversations(found, len(chosen))


def _title(snapshot: Snapshot, position: int) -> str | None:
    title = snapshot.details(position).get("metadata", {}).get("title")
    return title if isinstance(title, str) else None


def _conversation(reader: Reader, first: Row, last: Row, title: str | None, turns: int) -> Conversation:
    zone = reader.engine.settings.timezone
    reader.shown.append(first.id)
    return Conversation(
        units.show_id(first.id),
        units.show_id(last.id),
        title and credentials.mask(title),
        None if first.label.sensitivity == SECRET else first.text[:_OPENING_CHARS],
        first.label.room,
        first.details.get("session"),
        first.details.get("origin", "observe"),
        turns,
        first.local_time(zone),
        last.local_time(zone),
    )


def _is_inside(reader: Reader, home: Home) -> bool:
    ties = (home.memberships[account] for account in reader.audience.asker & home.memberships.keys())
    return any(tie.is_member or (tie.spoke and not tie.left and not home.members_known) for tie in ties)


def _room_name(reader: Reader, home: Home) -> str | None:
    """A grant on one memory does not tell what its room is called."""
    is_told = home.access == "open" or home.room == reader.audience.caller.room or _is_inside(reader, home)
    return home.name if is_told else None


def facets(reader: Reader) -> Facets:
    snapshot, caller = reader.snapshot(Depth.HEADS), reader.audience.caller
    listed = selection.allowed(snapshot, {}, snapshot.claims)
    homes, counts = np.unique(snapshot.column("home")[listed], return_counts=True)
    held = dict(zip(homes.tolist(), counts.tolist(), strict=True))
    allowed = caller.limits.rooms

    def is_known(home: Home) -> bool:
        if home.id in held or home.room == caller.room:
            return True
        return caller.room is None and (allowed is None or home.room in allowed) and _is_inside(reader, home)

    rooms = [
        Facet(home.room, _room_name(reader, home), held.get(home.id, 0))
        for home in reader.homes.values()
        if home.room and is_known(home)
    ]
    spoken = listed & ~snapshot.column("assistant")
    speakers, people = (
        [
            Facet(row.speaker, row.details.get("display_name"), count)
            for row, count in _latest_of_each(reader, snapshot, "speaker", mask)
            if row.speaker
        ]
        for mask in (spoken, spoken & (snapshot.column("speaker") == snapshot.column("owner")))
    )
    agents = [
        Facet(row.label.agent, None, count)
        for row, count in _latest_of_each(reader, snapshot, "agent", listed)
        if row.label.agent
    ]
    tags = snapshot.shared(_tags) if len(snapshot) else {}
    return Facets(
        *map(_commonest, (rooms, speakers, [Facet(tag, None, n) for tag, n in tags.items()], agents, people))
    )


def _commonest(found: list[Facet]) -> list[Facet]:
    return sorted(found, key=lambda one: (-one.count, one.id))[:_MOST_FACETS]


def _tags(snapshot: Snapshot) -> dict[str, int]:
    """A secret's tags may be part of it."""
    told = selection.allowed(snapshot, {}, snapshot.claims) & (snapshot.column("sensitivity") < SECRET)
    tagged = snapshot.column("details")[told & snapshot.where_details(_has_tags)].tolist()
    return Counter(tag for details in tagged for tag in from_json(details).get("tags", ()))


def _has_tags(details: bytes) -> bool:
    return b'"tags"' in details


def _latest_of_each(reader: Reader, snapshot: Snapshot, column: str, mask: Array) -> list[tuple[Row, int]]:
    """For each value of a column, its count and its latest row: a turn if it has any, as they carry names."""
    positions = np.flatnonzero(mask)
    keys = [snapshot.column("written")[positions], snapshot.column("kind")[positions] == TURN]
    positions = positions[np.lexsort(keys)[::-1]]
    _, latest, counts = np.unique(snapshot.column(column)[positions], return_index=True, return_counts=True)
    return list(zip(reader.rows_at(snapshot, positions[latest]), counts.tolist(), strict=True))
