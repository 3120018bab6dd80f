"""The filters, sorts and pages that `list` and `recall` share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic_core import from_json, to_json

from tactful import units
from tactful.access.model import SENSITIVITIES
from tactful.errors import InvalidInput
from tactful.facts.reconcile import Claims
from tactful.index.arrays import Array, largest
from tactful.index.columns import KINDS, SCOPES, code
from tactful.index.layout import layout_of
from tactful.index.snapshot import Snapshot
from tactful.inputs import Filters

Sort = Literal["time", "oldest", "importance", "use"]

_SORT_COLUMNS = {"time": "at", "oldest": "at", "importance": "importance", "use": "uses"}


def claims_for(snapshot: Snapshot, filters: Filters) -> Claims:
    as_of = filters.get("as_of")
    return snapshot.claims if as_of is None else snapshot.claims.as_of(units.micros(as_of))


def _merged(snapshot: Snapshot, claims: Claims | None = None) -> tuple[Array, Array]:
    """The notes that were merged into another, and those others."""
    claims = claims or snapshot.claims
    pairs = [pair for pair in claims.merged.items() if pair[1] not in claims.successors]
    merged, kept = (snapshot.positions([pair[n] for pair in pairs]) for n in (0, 1))
    return merged, kept


def _listed(snapshot: Snapshot, claims: Claims | None = None, among: Array | None = None) -> Array:
    """A mask without the learned memories that restate another."""
    # Ids in order are looked up several times faster.
    repeats, listed = np.sort((claims or snapshot.claims).repeats(among)), np.ones(len(snapshot), bool)
    listed[snapshot.positions(repeats)] = False
    return listed


def _passing(snapshot: Snapshot, filters: Filters, claims: Claims) -> Array:
    mask: Array = snapshot.column("archived") == bool(filters.get("archived"))
    for passes in _conditions(snapshot, filters) if filters else ():
        mask &= passes
    if claims.merged:
        merged, kept = snapshot.shared(_merged) if claims is snapshot.claims else _merged(snapshot, claims)
        mask[merged[mask[kept]]] = False
    return mask


def allowed(snapshot: Snapshot, filters: Filters, claims: Claims) -> Array:
    """A mask of the memories that pass. A fact or a note stands for those that repeat it."""
    mask = _passing(snapshot, filters, claims)
    if claims.count:
        mask &= snapshot.shared(_listed) if claims is snapshot.claims else _listed(snapshot, claims)
    return mask


def searchable(snapshot: Snapshot) -> Array:
    """`allowed` with no filter, but it may keep the repeats that compete only through their sources.

    Finding those too would take a verdict on every claim.
    """
    mask, column = _passing(snapshot, {}, snapshot.claims), snapshot.column
    if snapshot.claims.count:
        layout, alone = layout_of(snapshot), mask & (column("source") != 0)
        alone[layout.learned[(mask & ~column("silent"))[layout.sources]]] = False
        mask &= _listed(snapshot, among=column("id")[alone])
    mask.flags.writeable = False
    return mask


def _conditions(snapshot: Snapshot, filters: Filters) -> Iterator[Array]:
    column = snapshot.column
    if (kinds := filters.get("kinds")) is not None:
        yield np.isin(column("kind"), [KINDS.index(kind) for kind in kinds])
    if scope := filters.get("scope"):
        yield column("scope") == SCOPES.index(scope)
    if (rooms := filters.get("rooms")) is not None:
        yield np.isin(column("room"), [code(room) for room in rooms])
    if sensitivity := filters.get("sensitivity"):
        yield column("sensitivity") == SENSITIVITIES.index(sensitivity)
    names = {
        "speaker": filters.get("speaker"),
        "session": filters.get("session"),
        "agent": filters.get("agent"),
    }
    yield from (column(name) == code(value) for name, value in names.items() if value is not None)
    if (current := filters.get("exclude_session")) is not None:
        start = filters.get("exclude_since")
        yield (column("session") != code(current)) | (column("at") < units.micros(start) if start else False)
    if since := filters.get("since"):
        yield column("at") >= units.micros(since)
    yield from (
        column("at") <= units.micros(end) for end in (filters.get("until"), filters.get("as_of")) if end
    )
    if (least := filters.get("min_importance")) is not None:
        yield column("importance") >= least
    if (most := filters.get("max_importance")) is not None:
        yield column("importance") <= most
    yield from _conditions_on_details(snapshot, filters)


def _conditions_on_details(snapshot: Snapshot, filters: Filters) -> Iterator[Array]:
    if scene := filters.get("scene"):
        working = snapshot.where_details(_is_working)
        yield working if scene == "working" else ~working
    if (tags := filters.get("tags")) is not None:
        yield snapshot.where_details(_HasTags(tuple(tags))) if tags else np.zeros(len(snapshot), bool)
    if metadata := filters.get("metadata"):
        _refuse_operators(metadata)
        yield from (
            snapshot.where_details(HasMetadata(to_json(key), to_json(v))) for key, v in metadata.items()
        )


def _refuse_operators(metadata: dict[str, Any]) -> None:
    nested = (key for value in metadata.values() if isinstance(value, dict) for key in value)
    if any(key.startswith("$") for key in (*metadata, *nested)):
        raise InvalidInput("metadata: the filter compares values exactly and has no $ operators.")


# Each test first looks for its words in the JSON, which spares parsing most of it.


def _is_working(details: bytes) -> bool:
    return b'"working"' in details and from_json(details).get("scene") == "working"


@dataclass(frozen=True)
class _HasTags:
    tags: tuple[str, ...]

    @cached_property
    def _words(self) -> bytes:
        return to_json(self.tags[-1])

    def __call__(self, details: bytes) -> bool:
        return self._words in details and set(self.tags) <= set(from_json(details).get("tags", ()))


@dataclass(frozen=True)
class HasMetadata:
    key: bytes
    value: bytes
    """Both as JSON."""

    def __call__(self, details: bytes) -> bool:
        # A string has one spelling, where a number or an object has several.
        if (self.value if self.value.startswith(b'"') else self.key) not in details:
            return False
        held, wanted = (
            from_json(details).get("metadata", {}).get(from_json(self.key), ...),
            from_json(self.value),
        )
        return bool(held == wanted) and isinstance(held, bool) == isinstance(wanted, bool)


def sort_keys(snapshot: Snapshot, positions: Array, sort: Sort) -> list[Array]:
    """Keys by which the first comes largest."""
    keys = [snapshot.column(name)[positions] for name in (_SORT_COLUMNS[sort], "written", "id")]
    if sort == "importance":
        # Such floats sort as their bits do, and cursors hold integers.
        keys[0] = np.abs(keys[0]).view(np.int64)
    return [-key for key in keys] if sort == "oldest" else keys


def foremost(snapshot: Snapshot, positions: Array, limit: int) -> Array:
    """The most important first, then the latest."""
    keys = [snapshot.column(name)[positions] for name in ("importance", "at", "written")]
    chosen: Array = positions[largest(keys, limit)]
    return chosen


def page(
    snapshot: Snapshot, mask: Array, sort: Sort, limit: int, cursor: str | None
) -> tuple[Array, str | None]:
    """The positions of one page, and the cursor of the next."""
    positions = np.flatnonzero(mask)
    keys = sort_keys(snapshot, positions, sort)
    if cursor is not None:
        later = np.zeros(len(positions), bool)
        for key, edge in reversed(list(zip(keys, _parse_cursor(cursor, sort), strict=True))):
            later = (key < edge) | ((key == edge) & later)
        positions, keys = positions[later], [key[later] for key in keys]
    chosen = largest(keys, limit)
    more = len(positions) > limit
    return positions[chosen], "_".join([sort, *(f"{key[chosen[-1]]:x}" for key in keys)]) if more else None


def _parse_cursor(cursor: str, sort: Sort) -> list[int]:
    try:
        name, *edges = cursor.split("_")
        if name == sort and len(edges) == 3:
            return [int(edge, 16) for edge in edges]
    except ValueError:
        pass
    raise InvalidInput("cursor: not one that `list` gave for this sort.")
