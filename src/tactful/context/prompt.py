"""Sorting what is recalled into groups, and choosing what goes into a prompt."""

from collections.abc import Sequence
from datetime import timedelta

from tactful import units
from tactful.access.model import SECRET
from tactful.context import packing
from tactful.engine import search
from tactful.engine.reader import Reader
from tactful.engine.search import Search
from tactful.facts.entries import Directory
from tactful.facts.profile import as_rows
from tactful.facts.reconcile import Claims
from tactful.index import selection
from tactful.index.arrays import Array
from tactful.records import Memory
from tactful.storage.rows import Row
from tactful.storage.scans import Depth

_PROFILE_ROWS = 20
_UPCOMING_ROWS = 5
_SOON = timedelta(days=30) // units.MICROSECOND
_EXPERIENCES = ("procedural", "learning", "episodic", "summary")


def build(reader: Reader, wanted: Search, vector: Array | None, max_tokens: int, with_profile: bool) -> str:
    found, rows = groups(reader, wanted, vector, with_profile)
    withheld = {
        units.show_id(row.id)
        for row in rows
        if row.label.sensitivity == SECRET and row.details.get("withheld")
    }
    headed = {name.capitalize(): group for name, group in found.items()}
    return packing.pack(headed, wanted.text, max_tokens, withheld)


def groups(
    reader: Reader, wanted: Search, vector: Array | None, with_profile: bool
) -> tuple[dict[str, list[Memory]], list[Row]]:
    """The groups, in which no memory stands twice, and the rows of all their memories."""
    hits, rows = search.find(reader, wanted, vector)
    profile, plans, claims = _standing(reader, wanted) if with_profile else ([], [], None)
    working = wanted.filters.get("scene") == "working"
    standing = {"profile": profile, "upcoming": [] if working else plans}
    found = {name: _hits_first(reader, some, hits, claims) for name, some in standing.items()}
    taken = {memory.id for group in found.values() for memory in group}
    rest: list[Memory] = [hit for hit in hits if hit.id not in taken]
    if working:
        found = {
            "profile": found["profile"],
            "facts": [hit for hit in rest if hit.kind not in _EXPERIENCES],
            "experiences": [hit for hit in rest if hit.kind in _EXPERIENCES],
        }
    else:
        found = {"profile": found["profile"], "relevant": rest, "upcoming": found["upcoming"]}
    return found, [*rows, *profile, *plans]


def _standing(reader: Reader, wanted: Search) -> tuple[list[Row], list[Row], Claims]:
    snapshot, as_of = reader.snapshot(Depth.STANDING), wanted.filters.get("as_of")
    claims = selection.claims_for(snapshot, wanted.filters)
    now = units.micros(moment) if (moment := as_of or wanted.now) else reader.now
    entries = Directory(snapshot, claims, now, now if as_of else units.FOREVER).of(reader.audience.asker, 3)
    told = as_rows(reader, claims, entries)
    plans = [
        row
        for one, row in told
        if one.kind == "intention" and not now + _SOON < one.period[0] < units.FOREVER
    ]
    return (
        [row for one, row in told if one.kind != "intention"][:_PROFILE_ROWS],
        plans[:_UPCOMING_ROWS],
        claims,
    )


def _hits_first(
    reader: Reader, rows: list[Row], hits: Sequence[Memory], claims: Claims | None
) -> list[Memory]:
    """So that a tight budget cuts what the query did not ask for."""
    rest = {units.show_id(row.id): row for row in rows}
    first = [hit for hit in hits if rest.pop(hit.id, None)]
    return first + reader.memories(list(rest.values()), claims)
