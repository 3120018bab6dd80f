"""What imports have met before, and the connected sources."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from tactful import units
from tactful.storage.spaces import Tx


class State(IntEnum):
    KEPT = 0
    ERASED = 1
    """It went with its source, and may come back if that is connected again."""
    RETIRED = 2
    """A note that was archived because it left its file."""


class Entry(NamedTuple):
    id: int
    memory: int | None
    connection: int | None = None
    notebook: int | None = None
    state: int = State.KEPT
    run: int | None = None


class Connection(NamedTuple):
    id: int
    person: str
    body: dict[str, Any]
    synced: int | None


def ids_of(tx: Tx, scope: str, name: str, keys: Iterable[str]) -> list[int]:
    """The ids under which a `person` or a `room` knows a record."""
    return [tx.vault.digest("imported", scope, name, key) for key in keys]


def _entries(tx: Tx, condition: str, value: object) -> list[Entry]:
    sql = f"SELECT id, memory, connection, notebook, state, run FROM imported WHERE space = ? AND {condition}"
    return list(map(Entry._make, tx.db.run(sql, [tx.space, value])))


def known(tx: Tx, ids: Iterable[int]) -> dict[int, Entry]:
    return {entry.id: entry for entry in _entries(tx, "id IN [?]", list(ids))}


def in_notebook(tx: Tx, notebook: int) -> list[Entry]:
    return _entries(tx, "notebook = ?", notebook)


def in_connection(tx: Tx, connection: int) -> list[Entry]:
    return _entries(tx, "connection = ?", connection)


def save(tx: Tx, entries: Iterable[Entry]) -> None:
    tx.db.run_many(
        "INSERT INTO imported VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (space, id) DO UPDATE SET"
        " memory = excluded.memory, connection = excluded.connection, notebook = excluded.notebook,"
        " state = excluded.state, run = excluded.run",
        [(tx.space, *entry._replace(state=int(entry.state))) for entry in entries],
    )


def rooms_of(tx: Tx, memories: Iterable[int]) -> dict[int, str | None]:
    """The room of each of these memories that still exists."""
    return dict(
        tx.db.run(
            "SELECT m.id, h.room FROM memories m JOIN homes h ON h.space = m.space AND h.id = m.home"
            " WHERE m.space = ? AND m.id IN [?]",
            [tx.space, list(memories)],
        )
    )


def connections(tx: Tx) -> list[Connection]:
    sql = "SELECT id, person, body, synced FROM connections WHERE space = ? AND body IS NOT NULL"
    return [
        Connection(id, person, from_json(tx.vault.unseal(body, "body", id)), synced)
        for id, person, body, synced in tx.db.run(sql, [tx.space])
    ]


def is_connected(tx: Tx, id: int) -> bool:
    sql = "SELECT 1 FROM connections WHERE space = ? AND id = ? AND body IS NOT NULL"
    return bool(tx.db.run(sql, [tx.space, id]))


def connect(tx: Tx, id: int, person: str, body: dict[str, Any]) -> None:
    """Connect a source, or change its options. Either way all its files are read again."""
    tx.db.run(
        "INSERT INTO connections VALUES (?, ?, ?, ?, NULL)"
        " ON CONFLICT (space, id) DO UPDATE SET body = excluded.body",
        [tx.space, id, person, tx.vault.seal(to_json(body), "body", id)],
    )
    tx.db.run(
        "DELETE FROM imported WHERE space = ? AND connection = ? AND state = ?",
        [tx.space, id, int(State.ERASED)],
    )
    tx.db.run("DELETE FROM fingerprints WHERE space = ? AND connection = ?", [tx.space, id])


def note_sync(tx: Tx, id: int, at: int) -> None:
    sql = "UPDATE connections SET synced = ? WHERE space = ? AND id = ? AND body IS NOT NULL"
    tx.db.run(sql, [at, tx.space, id])


def note_error(tx: Tx, id: int, error: str | None) -> None:
    for one in connections(tx):
        if one.id == id:
            body = tx.vault.seal(to_json(one.body | {"error": error}), "body", id)
            sql = "UPDATE connections SET body = ? WHERE space = ? AND id = ? AND body IS NOT NULL"
            tx.db.run(sql, [body, tx.space, id])


def disconnect(tx: Tx, id: int) -> None:
    """The row stays, so that erasing its person finds what it left in `imported`."""
    tx.db.run("UPDATE connections SET body = NULL, synced = NULL WHERE space = ? AND id = ?", [tx.space, id])
    tx.db.run("DELETE FROM fingerprints WHERE space = ? AND connection = ?", [tx.space, id])


def drop_person(tx: Tx, person: str) -> None:
    """Disconnect an erased person's sources, and keep what they have said so far out of every import."""
    add_speakers(tx, [(person, person)])
    sql = "UPDATE speakers SET erased = ? WHERE space = ? AND person = ?"
    tx.db.run(sql, [units.now(), tx.space, tx.vault.digest("speaker", person)])
    tx.db.run("DELETE FROM import_runs WHERE space = ? AND person = ?", [tx.space, person])
    gone = tx.db.run(
        "DELETE FROM connections WHERE space = ? AND person = ? RETURNING id", [tx.space, person]
    )
    for (id,) in gone:
        tx.db.run("DELETE FROM fingerprints WHERE space = ? AND connection = ?", [tx.space, id])
        tx.db.run("UPDATE imported SET connection = NULL WHERE space = ? AND connection = ?", [tx.space, id])


def add_speakers(tx: Tx, speakers: Iterable[tuple[str, str]]) -> None:
    """Each is what a speaker is known by, and the person that they are."""
    _add_speakers(tx, [tuple(tx.vault.digest("speaker", name) for name in pair) for pair in speakers])


def add_hashed_speakers(tx: Tx, known_as: Iterable[int], person: str) -> None:
    _add_speakers(tx, [(id, tx.vault.digest("speaker", person)) for id in known_as])


def _add_speakers(tx: Tx, pairs: Iterable[tuple[int, ...]]) -> None:
    rows = [(tx.space, *pair) for pair in pairs]
    tx.db.run_many("INSERT INTO speakers VALUES (?, ?, ?, NULL) ON CONFLICT DO NOTHING", sorted(rows))


def erased_speakers(tx: Tx, names: Iterable[str]) -> dict[str, int]:
    """When each of these speakers was last erased, if they ever were."""
    by_id = {tx.vault.digest("speaker", name): name for name in names}
    sql = "SELECT id, max(erased) FROM speakers WHERE space = ? AND id IN [?] AND erased > 0 GROUP BY id"
    return {by_id[id]: at for id, at in tx.db.run(sql, [tx.space, list(by_id)])}


def fingerprints(tx: Tx, connection: int) -> set[int]:
    sql = "SELECT id FROM fingerprints WHERE space = ? AND connection = ?"
    return {id for (id,) in tx.db.run(sql, [tx.space, connection])}


def add_fingerprints(tx: Tx, connection: int, ids: Iterable[int]) -> None:
    sql = "INSERT INTO fingerprints VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
    tx.db.run_many(sql, [(tx.space, connection, id) for id in ids])


def drop_fingerprints(tx: Tx, connection: int, ids: Iterable[int]) -> None:
    sql = "DELETE FROM fingerprints WHERE space = ? AND connection = ? AND id IN [?]"
    tx.db.run(sql, [tx.space, connection, list(ids)])
