"""Reading memories in bulk, column by column, for the in-memory index, and finding what has left it."""

import struct
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
    **dict.fromkeys(("id", "label", "stamp", "changed", "at", "written", "updated", "expires", "used"), "q"),
    "version": "i",
    "uses": "i",
    "importance": "d",
    "standing": "?",
    "archived": "?",
}
"""The columns that come as arrays, with their types."""
_UNSET = -1
"""A small number costs no object, as the defaults that it stands for would."""
_DEFAULTS = {"updated": _UNSET, "expires": _UNSET, "used": 0}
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
    names = [*NUMBERS, *sealed]
    for records in tx.db.stream(sql, values, _BATCH):
        cells = list(chain.from_iterable(records))
        batch: Batch = {name: cells[nth :: len(names)] for nth, name in enumerate(names)}
        batch |= {name: tx.vault.unseal_all(batch[name], name, batch["id"]) for name in sealed}
        batch |= {name: _array(batch[name], kind) for name, kind in NUMBERS.items()}
        batch["updated"] = np.where(batch["updated"] == _UNSET, batch["written"], batch["updated"])
        batch["expires"] = np.where(batch["expires"] == _UNSET, FOREVER, batch["expires"])
        yield batch


def _array(values: list[Any], kind: str) -> NDArray[Any]:
    """Most columns hold one value throughout, and `struct` reads the rest faster than NumPy does."""
    if len(values) > 1 and values[0] == values[-1] and values.count(values[0]) == len(values):
        return np.full(len(values), values[0], kind)
    return np.frombuffer(struct.pack(f"{len(values)}{kind}", *values), kind)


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
