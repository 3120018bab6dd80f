"""The record of each import that stored something, by which it is listed and undone."""

from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from tactful.storage import imports
from tactful.storage.spaces import Tx


class Run(NamedTuple):
    id: int
    person: str
    started: int
    body: dict[str, Any]


def _runs(tx: Tx, condition: str, *values: object) -> list[Run]:
    sql = f"SELECT id, person, started, body FROM import_runs WHERE space = ? {condition}"
    return [
        Run(id, person, started, from_json(tx.vault.unseal(body, "body", id)))
        for id, person, started, body in tx.db.run(sql, [tx.space, *values])
    ]


def newest_first(tx: Tx) -> list[Run]:
    return _runs(tx, "ORDER BY started DESC")


def find(tx: Tx, id: int) -> Run | None:
    return next(iter(_runs(tx, "AND id = ?", id)), None)


def add(tx: Tx, run: Run) -> None:
    body = tx.vault.seal(to_json(run.body), "body", run.id)
    tx.db.run("INSERT INTO import_runs VALUES (?, ?, ?, ?, ?)", [tx.space, *run[:-1], body])


def update(tx: Tx, id: int, **changes: Any) -> None:
    if run := find(tx, id):
        body = tx.vault.seal(to_json(run.body | changes), "body", id)
        tx.db.run("UPDATE import_runs SET body = ? WHERE space = ? AND id = ?", [body, tx.space, id])


def drop(tx: Tx, id: int) -> None:
    tx.db.run("DELETE FROM import_runs WHERE space = ? AND id = ?", [tx.space, id])
    tx.db.needs_scrub()


def voice(tx: Tx, name: str) -> str:
    """How a run's body refers to a speaker without naming them."""
    return f"{tx.vault.digest('voice', name):x}"


def memories_of(tx: Tx, id: int) -> list[int]:
    sql = "SELECT DISTINCT memory FROM imported WHERE space = ? AND run = ? AND memory IS NOT NULL"
    return [memory for (memory,) in tx.db.run(sql, [tx.space, id])]


def release(tx: Tx, id: int, memories: list[int]) -> None:
    """Let the records behind these memories be imported again. A private copy gets its keys back."""
    sql = "DELETE FROM imported WHERE space = ? AND run = ? AND memory IN [?] RETURNING id"
    freed = {tx.vault.digest("copy", key): key for (key,) in tx.db.run(sql, [tx.space, id, memories])}
    imports.save(tx, [copy._replace(id=freed[copy.id]) for copy in imports.known(tx, freed).values()])
