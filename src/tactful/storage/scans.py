"""Reading memories in bulk, column by column, for the in-memory index, and finding what has left it."""

from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from typing import Any

import numpy as np

from tactful.storage.spaces import Tx
from tactful.units import FOREVER

_BATCH = 2_000
_KEPT_TOMBSTONES = 1_000
_PRUNED = 0
"""The id in a home's oldest tombstone, once earlier ones have been dropped."""


class Depth(IntEnum):
    """How much of a home a read needs."""

    STANDING = 0
    """Only memories with a key or of the profile's kinds."""
    HEADS = 1
    """Every memory, without what is needed to search."""
    FULL = 2


NUMBERS = {
    **dict.fromkeys(("id", "label", "stamp", "changed", "at", "written", "updated", "expires", "used"), "i8"),
    "version": "i4",
    "uses": "i4",
    "importance": "f8",
    "standing": "?",
    "archived": "?",
}
"""The columns that come as arrays, with their types."""
_DEFAULTS = {"updated": "written", "expires": FOREVER, "used": 0}
_SELECTED = [f"coalesce({name}, {_DEFAULTS[name]})" if name in _DEFAULTS else name for name in NUMBERS]

Batch = dict[str, Any]
"""For each column, an array of numbers or a list of unsealed values."""


def count(tx: Tx, homes: list[int]) -> int:
    sql = "SELECT count(*) FROM memories WHERE space = ? AND home IN [?]"
    return int(tx.db.run(sql, [tx.space, homes])[0][0])


def changes(tx: Tx, homes: list[int], since: int, labels: list[int] | None, depth: Depth) -> Iterator[Batch]:
    """The rows of `homes` that changed after `since`; of any label if `labels` is None."""
    sealed = ["details", "links", *(["analysis", "vector", "text"] if depth == Depth.FULL else [])]
    sql = (
        f"SELECT {', '.join([*_SELECTED, *sealed])} FROM memories"
        " WHERE space = ? AND home IN [?] AND changed > ?"
    )
    values = [tx.space, homes, since]
    if depth == Depth.STANDING:
        sql += " AND standing = 1"
    if labels is not None:
        sql, values = f"{sql} AND label IN [?]", [*values, labels]
    record = np.dtype([*NUMBERS.items(), *((name, object) for name in sealed)])
    for records in tx.db.stream(sql, values, _BATCH):
        table = np.fromiter(records, record, len(records))
        batch: Batch = {name: table[name] for name in NUMBERS}
        ids = batch["id"].tolist()
        for column in sealed:
            batch[column] = tx.vault.unseal_all(table[column].tolist(), column, ids)
        yield batch


def deleted(tx: Tx, since: Mapping[int, int]) -> list[int] | None:
    """The ids that left each home after the given clock. None if that is too long ago to tell."""
    sql = "SELECT id FROM tombstones WHERE space = ? AND home = ? AND changed > ?"
    ids = [id for home, clock in since.items() for (id,) in tx.db.run(sql, [tx.space, home, clock])]
    return None if _PRUNED in ids else ids


def prune_tombstones(tx: Tx, homes: Iterable[int]) -> None:
    """Keep only the latest of each home's tombstones. Call it with the homes locked."""
    mine = "space = ? AND home = ?"
    for home in homes:
        sql = f"SELECT changed FROM tombstones WHERE {mine} ORDER BY changed DESC LIMIT 1 OFFSET ?"
        for (edge,) in tx.db.run(sql, [tx.space, home, _KEPT_TOMBSTONES]):
            tx.db.run(f"DELETE FROM tombstones WHERE {mine} AND changed < ?", [tx.space, home, edge])
            tx.db.run(
                f"UPDATE tombstones SET id = ? WHERE {mine} AND changed = ?", [_PRUNED, tx.space, home, edge]
            )
