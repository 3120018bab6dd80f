"""Making, changing and removing links. A link is kept in the memory that it starts from."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from tactful import units
from tactful.access import rights
from tactful.access.model import Caller
from tactful.engine import edits
from tactful.engine.core import Engine
from tactful.engine.reader import not_found, visible_now
from tactful.errors import InvalidInput, NotFound
from tactful.storage import memories
from tactful.storage.rows import Row, StoredLink

LinkType = Literal["semantic", "temporal", "causal", "thematic", "hierarchical", "reference", "custom"]

REMOVED = "removed"
"""The type of the mark, with no strength, that keeps an automatic link from coming back."""


@dataclass(frozen=True, slots=True)
class Link:
    source: str
    target: str
    type: LinkType
    strength: float
    automatic: bool = False


def no_link() -> NotFound:
    return NotFound("No such link from that source to that target. See `links`.", code="link_not_found")


@contextmanager
def _editing(engine: Engine, caller: Caller, source: str, target: str, act: str) -> Iterator[tuple[Row, int]]:
    with edits.holding(engine, caller, source) as (change, audience, row):
        far = units.parse_id(target)
        # The target's home is not locked: if it goes meanwhile, the link is never seen and upkeep drops it.
        if not visible_now(change.tx, audience, memories.fetch(change.tx, [far]).values()):
            raise not_found()
        if far == row.id:
            raise InvalidInput("target: a memory cannot be linked to itself.")
        rights.require_edit(engine.settings, audience, row.label, ["links"])
        yield row, far
        change.save([row])
        change.record("update", [row.id, far], act)


def put(
    engine: Engine, caller: Caller, source: str, target: str, type: LinkType, strength: float, *, only: bool
) -> Link:
    """Set a link. With `only`, it replaces the links of other types to that target too."""
    with _editing(engine, caller, source, target, "link") as (row, far):
        row.links = [
            one for one in row.links if one.target != far or not (only or one.type in (type, REMOVED))
        ]
        row.links.append(StoredLink(far, type, strength, units.now()))
    return Link(source, target, type, strength)


def remove(engine: Engine, caller: Caller, source: str, target: str, type: LinkType | None) -> None:
    with _editing(engine, caller, source, target, "unlink") as (row, far):
        row.links = [one for one in row.links if one.target != far or type not in (None, one.type)]
        if all(one.target != far for one in row.links):
            row.links.append(StoredLink(far, REMOVED, 0.0, units.now()))
