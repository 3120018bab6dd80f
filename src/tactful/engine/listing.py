"""Reads that need no search."""

from datetime import UTC, datetime, time, timedelta
from math import fsum

import numpy as np

from tactful import units
from tactful.access import rights
from tactful.engine import edits
from tactful.engine.reader import Reader
from tactful.errors import Forbidden
from tactful.index import selection
from tactful.index.arrays import Array
from tactful.index.columns import KINDS, SCOPES
from tactful.index.selection import Sort
from tactful.inputs import Filters
from tactful.records import Day, Memory, Page, Revision, Stats
from tactful.storage import memories
from tactful.storage.scans import Depth


def page(reader: Reader, filters: Filters, sort: Sort, limit: int, cursor: str | None, offset: int) -> Page:
    snapshot = reader.snapshot(Depth.HEADS)
    claims = selection.claims_for(snapshot, filters)
    mask = selection.allowed(snapshot, filters, claims)
    positions, following = selection.page(snapshot, mask, sort, offset + limit, cursor)
    rows = reader.rows_at(snapshot, positions[offset:])
    return Page(reader.memories(rows, claims), following, int(np.count_nonzero(mask)))


def recent(reader: Reader, filters: Filters, limit: int, max_chars: int) -> list[Memory]:
    """The latest turns that fit, oldest first. The very latest is there even if it alone is too long."""
    snapshot = reader.snapshot(Depth.HEADS)
    mask = selection.allowed(snapshot, {"kinds": ["turn"], **filters}, snapshot.claims)
    mask &= ~snapshot.column("silent")
    rows = reader.rows_at(snapshot, selection.page(snapshot, mask, "time", limit, None)[0])
    fitting = int(np.searchsorted(np.cumsum([len(row.text) for row in rows]), max_chars, side="right"))
    return reader.memories(rows[: max(fitting, 1)][::-1])


def stats(reader: Reader) -> Stats:
    snapshot = reader.snapshot(Depth.HEADS)
    mask = selection.allowed(snapshot, {}, snapshot.claims)

    def column(name: str) -> Array:
        values: Array = snapshot.column(name)[mask]
        return values

    def counts(name: str, values: tuple[str, ...]) -> dict[str, int]:
        return {values[n]: count for n, count in enumerate(np.bincount(column(name)).tolist()) if count}

    total = int(mask.sum())
    return Stats(
        total=total,
        by_kind=counts("kind", KINDS),
        by_scope=counts("scope", SCOPES),
        people=int(np.count_nonzero(np.unique(column("owner")))),
        sessions=int(np.count_nonzero(np.unique(column("session")))),
        mean_importance=round(fsum(column("importance").tolist()) / total, 6) if total else None,
        last_update=units.moment(int(column("updated").max())) if total else None,
    )


def activity(reader: Reader, days: int) -> list[Day]:
    snapshot, today = reader.snapshot(Depth.HEADS), reader.engine.now().date()
    dates = [today + timedelta(nth + 1 - days) for nth in range(days + 1)]
    zone = reader.engine.settings.timezone
    edges = [units.micros(datetime.combine(day, time(), zone).astimezone(UTC)) for day in dates]
    times = np.sort(snapshot.column("at")[selection.allowed(snapshot, {}, snapshot.claims)])
    return list(map(Day, dates, np.diff(times.searchsorted(edges)).tolist()))


def history(reader: Reader, id: str) -> list[Revision]:
    row = reader.row(id)
    if not rights.all_listeners_have(reader.audience, row.label, rights.FULL):
        message = "Earlier wordings are told only to a memory's owner and those with a full grant."
        raise Forbidden(message, code="not_allowed")
    versions = [*memories.revisions(reader.tx, row.id), edits.revision(row)]
    if not rights.all_listeners_have(reader.audience, row.label, rights.OWNER):
        # What was a secret at the time stays its owner's.
        versions = [one for one in versions if not one["secret"]]
    reader.shown.append(row.id)
    return [
        Revision(
            v["version"],
            v["text"],
            v["title"],
            v["tags"],
            v["metadata"],
            v["by"],
            units.moment(v["at"]),
            v["secret"],
        )
        for v in versions
    ]
