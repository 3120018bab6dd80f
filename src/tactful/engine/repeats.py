"""Matching new turns with stored ones by the platform's ids: which are repeats, and what each replies to."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tactful.storage import memories, message_ids
from tactful.storage.message_ids import DELETED, Entry
from tactful.storage.rows import Row
from tactful.storage.spaces import Tx


@dataclass(slots=True)
class Matches:
    repeats: dict[int, int | None] = field(default_factory=dict)
    """For each row that must not be stored, the memory that its message became before, if any."""
    parents: dict[int, Row] = field(default_factory=dict)
    """For each row that replies to a turn, that turn."""


def match(tx: Tx, home: int, rows: Sequence[Row]) -> Matches:
    """For new rows, in order, of a locked home."""
    found = Matches()
    named = {id for row in rows for id in (row.details.get("message_id"), row.details.get("reply_to")) if id}
    if not named:
        return found
    known = message_ids.find(tx, home, named)
    alive = memories.fetch(tx, {one.memory for some in known.values() for one in some})
    stored = set(alive)
    after_a_forgotten = False
    for row in rows:
        id, own = row.details.get("message_id"), message_ids.entry(tx, row)
        same = [one for one in known.get(id or "", ()) if _is_repeat(row, own, one, alive, stored)]
        targets = known.get(row.details.get("reply_to", ""), [])
        parents = [alive[one.memory] for one in targets if one.memory in alive]
        # Forgetting a turn takes the replies to it, also one that comes late or again.
        if same or (row.by_assistant and not parents and (targets or after_a_forgotten)):
            found.repeats[row.id] = max((one.memory for one in same), default=DELETED) or None
            after_a_forgotten = not row.by_assistant and (
                after_a_forgotten or not any(one.memory in alive for one in same)
            )
            continue
        after_a_forgotten &= not row.by_assistant
        if parents:
            session = row.details.get("session")
            found.parents[row.id] = max(
                parents, key=lambda one: (one.details.get("session") == session, one.written)
            )
        if id:
            known[id].append(own)
            alive[row.id] = row
    return found


def _is_repeat(row: Row, own: Entry, earlier: Entry, alive: dict[int, Row], stored: set[int]) -> bool:
    """Apps number each session's messages afresh, and some model APIs give every answer one id.

    So other words make another message, unless one person sends them under one id in one session.
    """
    if earlier.memory == DELETED:
        return True
    if earlier.sender != own.sender:
        return False
    first = alive.get(earlier.memory)
    if earlier.thread == own.thread and not row.by_assistant and (first is None or first.id in stored):
        return True
    if first is not None and first.whole_text == row.text:
        return True
    return (first is None or first.version > 1) and earlier.size == own.size
