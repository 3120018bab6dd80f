"""The audit log."""

from collections.abc import Sequence

from tactful import units
from tactful.records import Event
from tactful.storage.spaces import Tx


def add(tx: Tx, events: Sequence[Event]) -> None:
    tx.db.run_many(
        "INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (
                tx.space,
                units.micros(e.at),
                units.new_id(),
                e.action,
                e.person,
                e.room,
                bytes.fromhex("".join(e.ids)),
                e.detail,
            )
            for e in events
        ],
    )
