"""The latest turn of each speaker and session."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields

from tactful.storage.rows import Row
from tactful.storage.spaces import Tx

ANY = 0
"""In a thread's name, stands for any speaker or any session."""

ASKED, IN_RUN = 1, 2
"""A turn asked for discretion, or is in a run of turns that such a request covers."""


@dataclass(slots=True)
class Tail:
    memory: int
    person: str
    stamp: int
    sensitivity: int
    hushed: int
    """`ASKED`, `IN_RUN` or 0: whether its speaker's next turn is private too, or may be."""
    answered: int
    since: int
    """The stamp of the first turn of its session after the last reply. One reply answers them all."""
    earlier: int
    """The highest sensitivity among those, itself aside."""


_COLUMNS = [field.name for field in fields(Tail)]
_SAVE = (
    f"INSERT INTO tails VALUES (?, ?, ?{', ?' * len(_COLUMNS)}) ON CONFLICT (space, home, thread)"
    f" DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in _COLUMNS)}"
)


def thread(tx: Tx, person: str | int, session: str | int | None) -> int:
    return tx.vault.digest("thread", (person, session))


def load(tx: Tx, home: int, threads: Iterable[int]) -> dict[int, Tail]:
    """Threads that end in the same turn share one `Tail`."""
    records = tx.db.run(
        f"SELECT thread, {', '.join(_COLUMNS)} FROM tails WHERE space = ? AND home = ? AND thread IN [?]"
        " ORDER BY answered DESC",  # A reply marks only the copies that its write loaded.
        [tx.space, home, list(threads)],
    )
    shared: dict[int, Tail] = {}
    return {id: shared.setdefault(rest[0], Tail(*rest)) for id, *rest in records}


def save(tx: Tx, home: int, tails: Mapping[int, Tail]) -> None:
    records = [(tx.space, home, id, *(getattr(one, name) for name in _COLUMNS)) for id, one in tails.items()]
    tx.db.run_many(_SAVE, records)


def keep_hushed(tx: Tx, row: Row) -> None:
    sql = "UPDATE tails SET hushed = ? WHERE space = ? AND home = ? AND memory = ? AND hushed = 0"
    tx.db.run(sql, [IN_RUN, tx.space, row.label.home, row.id])


def follow(tx: Tx, home: int, row: Row, *, hushed: bool = False) -> None:
    """Keep the tails that end in this turn, or that wait for a reply with it, in step with an edit to it."""
    level, session = row.label.sensitivity, thread(tx, ANY, row.details.get("session"))
    tx.db.run(
        "UPDATE tails SET sensitivity = ?, hushed = CASE WHEN ? = 1 THEN 1 ELSE hushed END"
        " WHERE space = ? AND home = ? AND memory = ?",
        [level, int(hushed), tx.space, home, row.id],
    )
    tx.db.run(
        "UPDATE tails SET earlier = ? WHERE space = ? AND home = ? AND earlier < ? AND since <= ?"
        " AND stamp > ? AND memory = (SELECT memory FROM tails WHERE space = ? AND home = ? AND thread = ?)",
        [level, tx.space, home, level, row.stamp, row.stamp, tx.space, home, session],
    )
