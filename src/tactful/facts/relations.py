"""Who knows whom, read from visible turns. A relation grants nothing."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Literal, cast

import numpy as np

from tactful import units
from tactful.engine.reader import Reader
from tactful.index import selection
from tactful.index.arrays import Array, largest
from tactful.index.layout import layout_of
from tactful.index.snapshot import Snapshot
from tactful.index.speakers import code
from tactful.jobs.tasks import in_own_voice, teaches
from tactful.storage.rows import Row
from tactful.storage.scans import Depth
from tactful.text.people import find_relations, relation_words
from tactful.text.terms import terms

RelationType = Literal["friend", "colleague", "family", "partner", "talks_with"]

_REPLY_WITHIN = 10 * 60 * 1_000_000
_LATEST = 1_000
_EVIDENCE = 5
_ADDRESSED = re.compile(r"(?<![A-Za-z0-9_])@([^\s,，:：;!?！？。>]+)|^\s*([^\s,，:：]+)[,，:：]")


@dataclass(frozen=True, slots=True)
class Relation:
    person: str
    other: str
    """An account, or the name as it was said where that matches nobody known here."""
    type: RelationType
    here: bool
    """The other person is listening."""
    count: int
    """The turns that show it."""
    last_at: datetime
    evidence: list[str]
    """The ids of the latest of them."""


def relations(reader: Reader, person: str | None) -> list[Relation]:
    snapshot, audience = reader.snapshot(Depth.FULL), reader.audience
    if not len(snapshot):
        return []
    person = person or audience.caller.person
    theirs = audience.accounts(person) if person in audience.asker else frozenset([person])
    spoken = selection.allowed(snapshot, {"kinds": ["turn"]}, snapshot.claims) & ~snapshot.column("assistant")
    own = spoken & np.isin(snapshot.column("owner"), [code(account) for account in theirs])
    present = {account for listener in audience.listeners for account in listener}
    owners, names = _people(reader, snapshot, spoken, present)
    shown: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for owner, positions in _exchanges(snapshot, spoken, own):
        shown[owners[owner], "talks_with"] += positions.tolist()
    for position, row in _mentioning(reader, snapshot, own, _tie_terms()):
        for name, tie in find_relations(row.text):
            shown[names.get(name.casefold()) or name, tie].append(position)
    for position, row in _mentioning(reader, snapshot, own, {t for name in names for t in terms(name)[-1:]}):
        for at, leading in _ADDRESSED.findall(row.text) if row.label.room else ():
            if account := names.get((at or leading).rstrip(".").casefold()):
                shown[account, "talks_with"].append(position)
    for position in _latest(
        snapshot, np.flatnonzero(own & snapshot.where_details(_mentions)), _LATEST
    ).tolist():
        for account in snapshot.details(position).get("mentions", ()):
            shown[account, "talks_with"].append(position)
    found = []
    for (other, tie), turns in shown.items():
        if other not in theirs:
            latest = _latest(snapshot, unique := np.unique(turns), _EVIDENCE)
            ids, last = (
                snapshot.column("id")[latest].tolist(),
                units.moment(int(snapshot.column("at")[latest[0]])),
            )
            reader.shown += ids
            counted = (other in present, len(unique), last, list(map(units.show_id, ids)))
            found.append(Relation(person, other, cast(RelationType, tie), *counted))
    return sorted(found, key=lambda one: (not one.here, -one.count, one.other, one.type))


def _mentions(details: bytes) -> bool:
    return b'"mentions"' in details


def _latest(snapshot: Snapshot, positions: Array, limit: int) -> Array:
    chosen: Array = positions[
        largest([snapshot.column(name)[positions] for name in ("at", "written")], limit)
    ]
    return chosen


def _people(
    reader: Reader, snapshot: Snapshot, spoken: Array, present: set[str]
) -> tuple[dict[int, str], dict[str, str | None]]:
    """The accounts known here by their codes, and by each name; None for a name that two of them share."""
    positions = np.flatnonzero(spoken)
    positions = positions[np.argsort(snapshot.column("written")[positions])[::-1]]
    latest = positions[np.unique(snapshot.column("owner")[positions], return_index=True)[1]]
    rows = reader.rows_at(snapshot, latest)
    owners = {code(account): account for account in (*present, *(row.label.owner for row in rows)) if account}
    bearers: defaultdict[str, set[str]] = defaultdict(set)
    for account in owners.values():
        bearers[account.casefold()].add(account)
    for row in rows:
        if in_own_voice(row) and row.label.owner and "display_name" in row.details:
            bearers[row.details["display_name"].casefold()].add(row.label.owner)
    return owners, {name: min(some) if len(some) == 1 else None for name, some in bearers.items()}


def _exchanges(snapshot: Snapshot, spoken: Array, own: Array) -> Iterator[tuple[int, Array]]:
    """For each other speaker, the turns in which one of the two replied to the other, or followed closely."""
    positions = np.flatnonzero(spoken)
    order = positions[np.lexsort([snapshot.column(name)[positions] for name in ("stamp", "session", "home")])]
    home, session, at, owner = (snapshot.column(name)[order] for name in ("home", "session", "at", "owner"))
    mine = own[order]
    follows = (home[1:] == home[:-1]) & (session[1:] == session[:-1]) & (np.abs(np.diff(at)) <= _REPLY_WITHIN)
    parents = layout_of(snapshot).parents(order)
    earlier = np.where(parents >= 0, parents, np.append(-1, np.where(follows, order[:-1], -1))[: len(order)])
    paired = (earlier >= 0) & spoken[earlier] & (own[earlier] != mine)
    others = np.where(mine, snapshot.column("owner")[earlier], owner)
    for other in np.unique(others[paired]).tolist():
        yield other, order[paired & (others == other)]


@cache
def _tie_terms() -> frozenset[int]:
    ties = [*relation_words(), "worker", "mate"]  # "Co-worker" and "team-mate" are indexed as two words.
    return frozenset(found for word in ties for found in terms(word)[-1:])


def _mentioning(
    reader: Reader, snapshot: Snapshot, own: Array, wanted: Iterable[int]
) -> Iterator[tuple[int, Row]]:
    """The latest of a person's turns that hold any of these terms."""
    if not (some := sorted(wanted)):
        return
    holding = np.unique(snapshot.postings(some).rows)
    positions = _latest(snapshot, holding[own[holding]], _LATEST)
    for position, row in zip(positions.tolist(), reader.rows_at(snapshot, positions), strict=True):
        if in_own_voice(row) and teaches(row, reader.now):
            yield position, row
