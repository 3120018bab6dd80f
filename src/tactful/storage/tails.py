"""The latest turn of each speaker and session."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from tactful.storage.rows import Row
from tactful.storage.spaces import Tx


@dataclass(slots=True)
class Tail:
    memory: int
    person: str
    stamp: int
    sensitivity: int
    hushed: bool
    """It asked for discretion, so its speaker's next turn is private too."""
    answered: bool


def load(tx: Tx, home: int, threads: Iterable[int]) -> dict[int, Tail]:
    """Threads that end in the same turn share one `Tail`."""
    records = tx.db.run(
        "SELECT thread, memory, person, stamp, sensitivity, hushed, answered FROM tails"
        " WHERE space = ? AND home = ? AND thread IN [?]",
        [tx.space, home, list(threads)],
    )
    shared: dict[int, Tail] = {}
    return {thread: shared.setdefault(rest[0], Tail(*rest)) for thread, *rest in records}


def save(tx: Tx, home: int, tails: Mapping[int, Tail]) -> None:
    tx.db.run_many(
        "INSERT INTO tails VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (space, home, thread) DO UPDATE SET"
        " memory = excluded.memory, person = excluded.person, stamp = excluded.stamp,"
        " sensitivity = excluded.sensitivity, hushed = excluded.hushed, answered = excluded.answered",
        [
            (
                tx.space,
                home,
                thread,
                t.memory,
                t.person,
                t.stamp,
                t.sensitivity,
                int(t.hushed),
                int(t.answered),
            )
            for thread, t in tails.items()
        ],
    )


def follow(tx: Tx, home: int, row: Row, *, hushed: bool = False) -> None:
    """Keep the tails that end in this turn in step with an edit to it."""
    tx.db.run(
        "UPDATE tails SET sensitivity = ?, hushed = CASE WHEN ? = 1 THEN 1 ELSE hushed END"
        " WHERE space = ? AND home = ? AND memory = ?",
        [row.label.sensitivity, int(hushed), tx.space, home, row.id],
    )
