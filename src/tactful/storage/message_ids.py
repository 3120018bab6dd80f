"""Which memory holds a platform's message. An entry outlives its memory, so nothing forgotten comes back."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from tactful.storage.rows import Row
from tactful.storage.spaces import Tx

DELETED = 0
"""In place of a memory: the host said that the message was deleted, perhaps before it arrived."""


class Entry(NamedTuple):
    memory: int
    sender: int = 0
    thread: int = 0
    size: int = 0


def entry(tx: Tx, row: Row) -> Entry:
    sender = tx.vault.digest("sender", row.by_assistant, row.speaker, row.label.agent)
    return Entry(row.id, sender, tx.vault.digest("session", row.details.get("session")), len(row.whole_text))


def _key(tx: Tx, home: int, id: str) -> int:
    return tx.vault.digest("message", home, id)


def find(tx: Tx, home: int, ids: Iterable[str]) -> defaultdict[str, list[Entry]]:
    found: defaultdict[str, list[Entry]] = defaultdict(list)
    if by_key := {_key(tx, home, id): id for id in ids}:
        sql = "SELECT id, memory, sender, thread, size FROM message_ids WHERE space = ? AND id IN [?]"
        for key, *rest in tx.db.run(sql, [tx.space, list(by_key)]):
            found[by_key[key]].append(Entry(*rest))
    return found


def add(tx: Tx, rows: Iterable[Row]) -> None:
    """Note the turns among rows that have a platform's id."""
    known = (row for row in rows if "message_id" in row.details)
    _insert(tx, [(row.label.home, row.details["message_id"], entry(tx, row)) for row in known])


def mark_deleted(tx: Tx, home: int, ids: Iterable[str]) -> None:
    _insert(tx, [(home, id, Entry(DELETED)) for id in ids])


def _insert(tx: Tx, entries: list[tuple[int, str, Entry]]) -> None:
    if entries:
        tx.db.run_many(
            "INSERT INTO message_ids VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            [(tx.space, _key(tx, home, id), *one) for home, id, one in entries],
        )
