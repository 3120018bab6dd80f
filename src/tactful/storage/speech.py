"""Who is in the space, and under what names they have spoken."""

from collections.abc import Iterator

from pydantic_core import from_json

from tactful.storage.rows import Details
from tactful.storage.spaces import Tx

_BATCH = 5_000


def turns(tx: Tx, now: int) -> Iterator[tuple[int, int, int, int, Details]]:
    """The home, label, stamp, time and details of each turn, and of each row that format 1 stored."""
    sql = (
        "SELECT home, label, stamp, at, id, details FROM memories"
        " WHERE space = ? AND (thread IS NULL OR thread <> 0) AND (expires IS NULL OR expires > ?)"
    )
    for batch in tx.db.stream(sql, [tx.space, now], _BATCH):
        for home, label, stamp, at, id, details in batch:
            yield home, label, stamp, at, from_json(tx.vault.unseal(details, "details", id))
