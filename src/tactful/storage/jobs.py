"""The queue of learning: for each task and home, how far along the home's clock the task has got."""

from collections.abc import Iterable
from dataclasses import dataclass

from tactful.storage.spaces import Tx

_JOINED = (
    "FROM homes h LEFT JOIN jobs j ON j.space = h.space AND j.task = ? AND j.home = h.id WHERE h.space = ?"
)
_SELECT = (
    "SELECT h.id, h.room, h.clock, coalesce(j.progress, 0), coalesce(j.era, 0), coalesce(j.attempts, 0),"
    f" coalesce(j.due, 0), j.worker, j.error {_JOINED}"
)


@dataclass(slots=True)
class JobState:
    home: int
    room: str | None
    clock: int
    progress: int
    era: int
    attempts: int
    due: int
    worker: int | None
    error: str | None
    ours: int = 0
    """Not stored: the clock after this round's last results, or -1 once anything else has moved it."""


def behind(tx: Tx, task: str, era: int | None) -> list[JobState]:
    """The homes that have changed since the task last finished there, or that it last saw in another era."""
    sql = f"{_SELECT} AND (h.clock > coalesce(j.progress, 0) OR j.era <> CAST(? AS BIGINT))"
    return [JobState(*record) for record in tx.db.run(sql, [task, tx.space, era])]


def fetch(tx: Tx, task: str, homes: Iterable[int]) -> dict[int, JobState]:
    records = tx.db.run(f"{_SELECT} AND h.id IN [?]", [task, tx.space, list(homes)])
    return {record[0]: JobState(*record) for record in records}


def save(tx: Tx, task: str, states: Iterable[JobState]) -> None:
    """Their homes must be locked."""
    tx.db.run_many(
        "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (space, task, home) DO UPDATE SET"
        " progress = excluded.progress, era = excluded.era, attempts = excluded.attempts,"
        " due = excluded.due, worker = excluded.worker, error = excluded.error",
        [(tx.space, task, s.home, s.progress, s.era, s.attempts, s.due, s.worker, s.error) for s in states],
    )


def release(tx: Tx, worker: int) -> None:
    tx.db.run("UPDATE jobs SET worker = NULL, due = 0 WHERE space = ? AND worker = ?", [tx.space, worker])


def backlog(tx: Tx, home: int, since: int, *, any_change: bool = False) -> list[tuple[int, int]]:
    """The clock and id of each row that was written or revised after `since`, or changed at all, in order."""
    column = "changed" if any_change else "revised"
    sql = f"SELECT {column}, id FROM memories WHERE space = ? AND home = ? AND changed > ? AND {column} > ?"
    return sorted(tx.db.run(sql, [tx.space, home, since, since]))


def count_behind(tx: Tx, task: str) -> int:
    """How many homes have rows that the task has yet to read."""
    sql = (
        f"SELECT count(*) {_JOINED} AND h.clock > coalesce(j.progress, 0) AND EXISTS (SELECT 1 FROM"
        " memories m WHERE m.space = h.space AND m.home = h.id AND m.changed > coalesce(j.progress, 0)"
        " AND m.revised > coalesce(j.progress, 0))"
    )
    return int(tx.db.run(sql, [task, tx.space])[0][0])
