"""Sorting what is recalled into groups, and choosing what goes into a prompt."""

from collections.abc import Sequence
from datetime import timedelta

from tactful import units
from tactful.access.model import SECRET
from tactful.context import packing
from tactful.engine import search
from tactful.engine.reader import Reader
from tactful.engine.search import Search
from tactful.facts import portrait
from tactful.facts.profile import as_told
from tactful.facts.reconcile import Claims
from tactful.facts.retractions import afterthoughts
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
    later = _afterthoughts(reader, wanted, claims, [*standing["upcoming"], *profile], rows) if claims else []
    # Straight after the best hit, so that a tight budget does not leave a plan without its cancellation.
    rest[1:1] = reader.memories(later, claims)
    if working:
        found = {
            "profile": found["profile"],
            "facts": [hit for hit in rest if hit.kind not in _EXPERIENCES],
            "experiences": [hit for hit in rest if hit.kind in _EXPERIENCES],
        }
    else:
        found = {"profile": found["profile"], "relevant": rest, "upcoming": found["upcoming"]}
    return found, [*rows, *later, *profile, *plans]


def _afterthoughts(
    reader: Reader, wanted: Search, claims: Claims, told: list[Row], hits: list[Row]
) -> list[Row]:
    snapshot, shown = reader.snapshot(Depth.FULL), {row.id for row in hits}
    found = snapshot.column("id")[afterthoughts(snapshot, wanted.filters, claims, told)]
    return reader.rows(id for id in found.tolist() if id not in shown)


def _standing(reader: Reader, wanted: Search) -> tuple[list[Row], list[Row], Claims]:
    snapshot, as_of = reader.snapshot(Depth.STANDING), wanted.filters.get("as_of")
    claims = selection.claims_for(snapshot, wanted.filters)
    drawn = portrait.portrait(snapshot, claims, units.micros(as_of) if as_of else None)
    now = units.micros(moment) if (moment := as_of or wanted.now) else reader.now
    return (
        as_told(reader, snapshot, claims, portrait.foremost(snapshot, drawn.current, _PROFILE_ROWS)),
        as_told(reader, snapshot, claims, portrait.upcoming(snapshot, drawn, now, _UPCOMING_ROWS, _SOON)),
        claims,
    )


def _hits_first(
    reader: Reader, rows: list[Row], hits: Sequence[Memory], claims: Claims | None
) -> list[Memory]:
    """So that a tight budget cuts what the query did not ask for."""
    rest = {units.show_id(row.id): row for row in rows}
    first = [hit for hit in hits if rest.pop(hit.id, None)]
    return first + reader.memories(list(rest.values()), claims)
