"""Keeping a forgotten fact from being learned again while its source stays."""

import hashlib
from collections.abc import Iterable

from tactful.engine.change import Change
from tactful.storage import memories
from tactful.storage.rows import Row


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
    """Before learned rows are deleted on request, note that on their sources. Their homes are locked."""
    cited = [(row, row.details.get("sources", [])[: row.details.get("cited")]) for row in rows]
    if not (ids := {id for _, some in cited for id in some}):
        return
    sources = memories.fetch(change.tx, ids)
    for row, some in cited:
        for source in (sources[id] for id in some if id in sources):
            if not is_forgotten(source, topic(row)):
                source.details.setdefault("forgotten", []).append(lesson(source, topic(row)))
    change.save(list(sources.values()))
