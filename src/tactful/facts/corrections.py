"""What follows when a person edits or forgets something that was learned."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal

from tactful import units
from tactful.access.model import SECRET
from tactful.access.rule import Audience
from tactful.engine.reader import visible_now
from tactful.errors import InvalidInput
from tactful.storage import memories
from tactful.storage.rows import Row
from tactful.text.dates import find_periods

if TYPE_CHECKING:
    from tactful.engine.change import Change

Fate = Literal["removed", "reworded", "relabelled"]
"""What became of a source. `relabelled` is any change but to its words, such as to its audience or life."""


def survives(change: Change, learned: Row, changed: Sequence[Row], fate: Fate) -> bool:
    """Whether a learned row stays, as it is adjusted here, when these sources meet that fate.

    What a person has corrected cannot be learned again, so it narrows with its sources instead.
    """
    sources = [row for row in changed if row.id in learned.details["sources"]]
    if fate != "relabelled" or learned.version == 1:
        return False
    if any(row.label.home != learned.label.home or row.label.sensitivity == SECRET for row in sources):
        return False
    every = (learned, *sources)
    learned.label = learned.label._replace(sensitivity=max(row.label.sensitivity for row in every))
    learned.expires = min((row.expires for row in every if row.expires is not None), default=None)
    return True


def lesson(source: Row, what: str) -> str:
    """Names one thing learned from a source as it is now worded. New words may teach it again."""
    return hashlib.blake2b(f"{what}\0{source.text}".encode(), digest_size=6).hexdigest()


def topic(learned: Row) -> str:
    """A rule always learns the same key from the same words. A model may put anything another way."""
    origin = learned.details.get("origin", "")
    return learned.details.get("key", "") if origin == "rules" else origin


def is_forgotten(source: Row, what: str) -> bool:
    return "forgotten" in source.details and lesson(source, what) in source.details["forgotten"]


def keep_forgotten(change: Change, rows: Iterable[Row]) -> None:
    """Note on their sources that learned rows are deleted or corrected. Their homes are locked."""
    cited = [(row, row.details.get("sources", [])[: row.details.get("cited")]) for row in rows]
    if not (ids := {id for _, some in cited for id in some}):
        return
    sources = memories.fetch(change.tx, ids)
    for row, some in cited:
        for source in (sources[id] for id in some if id in sources):
            if not is_forgotten(source, topic(row)):
                source.details.setdefault("forgotten", []).append(lesson(source, topic(row)))
    change.save(list(sources.values()))


def drop_repeats(change: Change, audience: Audience, ids: list[int]) -> None:
    """A fact that is corrected or forgotten takes its repeats with it, or one would take its place."""
    if ids:
        locked = change.lock_rows(memories.fetch(change.tx, ids).values())
        rows = visible_now(change.tx, audience, locked.values())
        theirs = [row for row in rows if row.label.owner in audience.asker or row.label.owner is None]
        keep_forgotten(change, theirs)
        change.remove(theirs)


def reworded(learned: Row) -> dict[str, Any]:
    """The details that a learned row's new words call for."""
    found: dict[str, Any] = {}
    if ":" in learned.details.get("key", ""):  # Such a key quotes the old words.
        found |= {"key": None, "value": None}
    if "until" in learned.details:
        said = units.moment(learned.at, learned.details.get("zone", 0))
        for period in find_periods(learned.text, said, prefer="future")[:1]:
            found |= {"due": units.micros(period.start), "until": units.micros(period.end)}
    return found


def require_within_sources(change: Change, row: Row) -> None:
    for source in memories.fetch(change.tx, row.details.get("sources", ())).values():
        outlives = (row.expires or units.FOREVER) > (source.expires or units.FOREVER)
        if outlives or row.label.sensitivity < source.label.sensitivity:
            raise InvalidInput(
                "A learned memory cannot be less sensitive than its sources, nor outlive them. "
                "Change those, or remember it as a note."
            )


def unmerge(change: Change, row: Row) -> None:
    """A note that is edited or shared stands by itself again."""
    if row.digest is not None:
        learned = memories.learned_from(change.tx, [row.id])
        change.remove([mark for mark in learned if mark.details.get("folds") == "duplicate"])
