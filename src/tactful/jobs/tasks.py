"""What a task of the queue is, and what the learners share."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from tactful import units
from tactful.access.model import SECRET, Home, Label
from tactful.engine import drafts
from tactful.engine.change import Change
from tactful.engine.core import Engine
from tactful.jobs.importance import OF_KIND
from tactful.records import Kind
from tactful.storage import homes, memories
from tactful.storage.rows import DOCUMENT, Row
from tactful.storage.spaces import Tx

Counts = Counter[str]


@dataclass(slots=True)
class Outcome:
    """What a task made of a batch, before any lock was taken."""

    commit: Callable[[Change], Counts] | None = None
    """Writes it, with the batch's homes locked. None if there is nothing to write."""
    rows: list[Row] = field(default_factory=list)
    """New rows, which may still need a remote embedder afterwards."""


@dataclass(frozen=True, slots=True)
class Task:
    name: str
    prepare: Callable[[Engine, list[Row], Callable[[], None]], Outcome]
    """Takes a batch of rows, and a function that takes or renews the lease."""
    batch: int = 256
    slow: bool = False
    """It calls a model, so it takes one home at a time and leases it first."""
    timed: bool = False
    """It follows use and time too, not only new words."""
    whole: bool = False
    """It judges a home as a whole, so one changed row is enough to name the home."""
    version: int = 0
    """When it is raised, the task reads every row again."""


def teaches(row: Row, now: int) -> bool:
    """Nothing is learned from a secret, a document, what was itself learned, or what was taken back."""
    return (
        row.label.sensitivity < SECRET
        and "sources" not in row.details
        and row.details.get("origin") != DOCUMENT
        and not (row.archived and "retracted" in row.details)
        and (row.expires is None or row.expires > now)
    )


def in_own_voice(row: Row) -> bool:
    """In a person's own home, an imported chat holds other people's words too."""
    owner, speaker = (row.label.owner or "").casefold(), (row.speaker or "").casefold()
    if row.by_assistant or not owner or speaker == owner:
        return speaker == owner and not row.by_assistant
    # Namesakes are common among an import's contacts, so there the whole name must match. In the DM of an
    # id such as `qq:1`, a name can only be what its person is called.
    return "origin" not in row.details and (
        speaker.startswith(f"{owner} ") or not owner.isalpha() or owner == "local"
    )


def called(row: Row) -> str:
    return row.details.get("display_name") or row.speaker or "someone"


def learned(sources: Sequence[Row], kind: Kind, text: str, nth: int, **details: Any) -> Row:
    """The `nth` row learned from sources of one audience, and visible only where all of them are.

    `details["cited"]` says how many sources, from the first, it cites.
    """
    label, said = (
        sources[0].label,
        max(sources[: details.get("cited")], key=lambda row: (row.at, row.written)),
    )
    owner = label.owner if all(row.label.owner == label.owner for row in sources) else None
    inherited = {name: said.details.get(name) for name in ("zone", "session", "scene")}
    return Row(
        id=units.new_id(),
        label=Label(
            label.home, label.room, kind, owner, label.sensitivity, label.agent, None, label.was_open
        )._replace(project=label.project, imported=label.imported),
        text=text,
        details=drafts.pruned(inherited | details | {"sources": [row.id for row in sources]}),
        at=said.at,
        # Ties are broken by `written`, so it must not depend on the order in which homes are learned.
        written=said.written + 1 + nth,
        stamp=max(row.stamp for row in sources),
        expires=min((row.expires for row in sources if row.expires is not None), default=None),
        importance=OF_KIND.get(kind, 0.5),
    )


def still_founded(change: Change, rows: Sequence[Row], read: Sequence[Row]) -> list[Row]:
    """The learned rows whose sources, now locked, are as they were when `read`."""
    current = memories.fetch(change.tx, {id for row in rows for id in row.details["sources"]})

    def essence(row: Row) -> tuple[object, ...]:
        return row.label.home, row.revised, row.details.get("forgotten")

    same = {row.id for row in read if row.id in current and essence(current[row.id]) == essence(row)}
    return [row for row in rows if same.issuperset(row.details["sources"])]


def membership_changes(tx: Tx, home: int) -> list[int]:
    """The stamps at which anyone joined or left. Between two, rows of one label have one audience."""
    found = Home(home, None)
    homes.load_memberships(tx, {home: found})
    return sorted(
        {edge for membership in found.memberships.values() for span in membership.listed for edge in span}
    )
