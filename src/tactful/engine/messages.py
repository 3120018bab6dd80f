"""Stored turns by the platform's ids: following an edit or a deletion, and reading a conversation."""

from collections.abc import Sequence

import numpy as np

from tactful import units
from tactful.engine import edits, forgetting, turns
from tactful.engine.change import changing
from tactful.engine.core import Engine
from tactful.engine.reader import Reader, not_found
from tactful.errors import InvalidInput
from tactful.index.columns import TURN
from tactful.records import Erasure, Memory
from tactful.storage import homes, memories, message_ids
from tactful.storage.rows import Row
from tactful.storage.scans import Depth
from tactful.storage.spaces import Tx


def _home(tx: Tx, room: str | None, person: str | None) -> int:
    if (room is None) == (person is None):
        raise InvalidInput("Give the `room` that the message is in or, for a direct message, the `person`.")
    return homes.own_id(tx, person or "") if room is None else homes.room_id(tx, room)


def _memory_ids(tx: Tx, home: int, ids: Sequence[str]) -> list[int]:
    return [one.memory for some in message_ids.find(tx, home, ids).values() for one in some]


def edit(engine: Engine, id: str, text: str, room: str | None, person: str | None) -> bool:
    with engine.space.read() as (tx, _):
        rows = memories.fetch(tx, _memory_ids(tx, _home(tx, room, person), [id])).values()
    if (row := max(rows, key=lambda row: row.written, default=None)) is None:
        return False
    said, _ = turns.dialogue([{"role": row.details.get("role", "user"), "content": text}], turns.Turn())
    if not said:  # Its caption was removed.
        return delete(engine, [id], room, person).matched
    return said[0].text == row.whole_text or edits.reword(engine, row, said[0].text)


def delete(engine: Engine, ids: Sequence[str], room: str | None, person: str | None) -> Erasure:
    with changing(engine, None) as change:
        tx = change.tx
        home = _home(tx, room, person)
        # Under the lock, the message either is stored already or will meet the mark.
        change.lock({home: room})
        rows = change.lock_rows(memories.fetch(tx, _memory_ids(tx, home, ids)).values())
        message_ids.mark_deleted(tx, home, ids)
        if not rows:
            return Erasure([], matched=False)
        forgetting.remove_with_copies(change, list(rows.values()))
        change.record("forget", change.removed, "deleted message")
    edits.embed_what_was_cut(change)
    went = [units.show_id(row.id) for row in change.removed.values() if row.is_listed]
    return Erasure(went, pending=not engine.scrub())


def conversation(reader: Reader, id: str, before: int, after: int) -> list[Memory]:
    turn = _turn(reader, id)
    if turn.label.kind != "turn":
        return reader.memories([turn])
    snapshot = reader.snapshot(Depth.HEADS)
    column, (own,) = snapshot.column, snapshot.positions([turn.id])
    same = (column("home") == column("home")[own]) & (column("session") == column("session")[own])
    same &= (column("kind") == TURN) & ~column("archived") & ~column("silent")
    same[own] = True
    line = np.flatnonzero(same)
    line = line[np.lexsort((column("written")[line], column("at")[line]))]
    nth = int(np.flatnonzero(line == own)[0])
    return reader.memories(reader.rows_at(snapshot, line[max(nth - before, 0) : nth + after + 1]))


def _turn(reader: Reader, id: str) -> Row:
    """By a memory's id, or the platform's in the view's own home. A learned memory stands for its source."""
    caller = reader.audience.caller
    home = _home(reader.tx, caller.room, caller.person if caller.room is None else None)
    found = reader.rows([units.parse_id(id)]) or reader.rows(_memory_ids(reader.tx, home, [id]))
    if not found:
        raise not_found()
    row = max(found, key=lambda row: row.written)
    sources = reader.rows(row.details.get("sources", ())[:1])
    return next((one for one in sources if one.label.kind == "turn"), row)
