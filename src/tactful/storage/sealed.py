"""Visiting every sealed value of a space: to change its key, or to check it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tactful.errors import Unavailable
from tactful.storage import spaces
from tactful.storage.database import Record
from tactful.storage.spaces import Tx
from tactful.storage.tables import SEALED, Seal
from tactful.storage.vault import Vault

_BATCH = 200


class _Value(NamedTuple):
    stored: bytes | None
    name: str
    row: int


def _batches(tx: Tx, table: str, seal: Seal) -> Iterator[list[tuple[Record, list[_Value]]]]:
    """Rows as their key and their sealed values. No statement is open between batches, so they may change."""
    first, width = seal.key[0], len(seal.key)
    ids = [id for (id,) in tx.db.run(f"SELECT DISTINCT {first} FROM {table} WHERE space = ?", [tx.space])]
    sql = f"SELECT {', '.join([*seal.key, *seal.names])} FROM {table} WHERE space = ? AND {first} IN [?]"
    for start in range(0, len(ids), _BATCH):
        batch = []
        for record in tx.db.run(sql, [tx.space, ids[start : start + _BATCH]]):
            key = dict(zip(seal.key, record, strict=False))
            named = zip(record[width:], seal.names.values(), strict=True)
            batch.append((record[:width], [_Value(v, name.format_map(key), record[0]) for v, name in named]))
        yield batch


def reseal(tx: Tx, new: Vault) -> None:
    """Move the space to another vault. It needs `write(alone=True)`, and so is all or nothing."""

    def moved(stored: bytes | None, name: str, row: int) -> bytes | None:
        return stored and new.seal(tx.vault.unseal(stored, name, row), name, row)

    for table, seal in SEALED.items():
        changes = ", ".join(f"{column} = ?" for column in seal.names)
        sql = f"UPDATE {table} SET {changes} WHERE {' = ? AND '.join(('space', *seal.key))} = ?"
        for batch in _batches(tx, table, seal):
            tx.db.run_many(sql, [(*(moved(*v) for v in values), tx.space, *key) for key, values in batch])
    spaces.set_vault(tx.db, tx.space, new)
    tx.vault = new
    tx.db.needs_scrub()


def opened(tx: Tx, table: str, row: dict[str, Any]) -> dict[str, Any]:
    """A row with its sealed values as text."""
    return row | {c: tx.vault.unseal(row[c], *place).decode() for c, place in _places(table, row).items()}


def closed(tx: Tx, table: str, row: dict[str, Any]) -> dict[str, Any]:
    """The reverse of `opened`."""
    return row | {c: tx.vault.seal(row[c].encode(), *place) for c, place in _places(table, row).items()}


def _places(table: str, row: dict[str, Any]) -> dict[str, tuple[str, int]]:
    key, names = SEALED.get(table, Seal((), {}))
    return {c: (name.format_map(row), row[key[0]]) for c, name in names.items() if row[c] is not None}


def count_damaged(tx: Tx) -> int:
    """How many values fail to decrypt."""
    damaged = 0
    for table, seal in SEALED.items() if tx.vault.encrypted else ():
        for batch in _batches(tx, table, seal):
            for stored, name, row in (value for _, values in batch for value in values):
                try:
                    tx.vault.unseal(stored or b"", name, row)
                except Unavailable:
                    damaged += 1
    return damaged
