"""What upkeep reads and writes in bulk."""

from collections.abc import Sequence

from tactful.storage import memories
from tactful.storage.database import Record
from tactful.storage.rows import Row
from tactful.storage.spaces import Tx


def set_importance(tx: Tx, rows: Sequence[Row]) -> None:
    tx.db.run_many(
        "UPDATE memories SET importance = ?, changed = ? WHERE space = ? AND id = ?",
        [(row.importance, row.changed, tx.space, row.id) for row in rows],
    )


def linked(tx: Tx) -> list[Row]:
    return memories.select(tx, "links IS NOT NULL", [])


def ticks(tx: Tx, ids: list[int]) -> dict[int, tuple[int, int]]:
    """The home of each row that exists, and its clock at the row's last change."""
    sql = "SELECT id, home, changed FROM memories WHERE space = ? AND id IN [?]"
    return {id: (home, changed) for id, home, changed in tx.db.run(sql, [tx.space, ids])}


def unarchived(tx: Tx, home: int, now: int) -> list[Record]:
    """The id, label, stamp and whether it is a note, of a home's live rows, the most important first."""
    return tx.db.run(
        "SELECT id, label, stamp, digest IS NOT NULL FROM memories WHERE space = ? AND home = ?"
        " AND archived = 0 AND (expires IS NULL OR expires > ?)"
        " ORDER BY importance DESC, at DESC, written DESC",
        [tx.space, home, now],
    )
