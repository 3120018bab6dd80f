"""A space, and transactions on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from tactful.storage import migrations
from tactful.storage.database import Connection, Database, connect
from tactful.storage.vault import Vault


class State(NamedTuple):
    """What holds for the whole space."""

    epoch: int
    embedder: str | None
    embedder_source: str | None
    dimension: int | None


@dataclass(slots=True)
class Tx:
    """A transaction on one space."""

    db: Connection
    space: int
    vault: Vault
    state: State


class Space:
    """One tenant of a database."""

    def __init__(self, database: Database, name: str) -> None:
        self.database = database
        self.id, stored = self._find(name) or self._create(name)
        self.vault = Vault(stored)
        self._seen: tuple[object, State] | None = None

    @classmethod
    def open(cls, location: str, name: str) -> "Space":
        database = connect(location)
        try:
            migrations.prepare(database)
            return cls(database, name)
        except BaseException:
            database.close()
            raise

    def _find(self, name: str) -> tuple[int, bytes] | None:
        with self.database.read() as db:
            found = db.run("SELECT space, secrets FROM spaces WHERE name = ?", [name])
        return (found[0][0], found[0][1]) if found else None

    def _create(self, name: str) -> tuple[int, bytes]:
        with self.database.write() as db:
            self.database.lock_schema(db)
            db.run(
                "INSERT INTO spaces (space, name, secrets, epoch)"
                " SELECT coalesce(max(space), 0) + 1, ?, ?, 0 FROM spaces WHERE true ON CONFLICT DO NOTHING",
                [name, Vault.new().stored],
            )
            ((id, stored),) = db.run("SELECT space, secrets FROM spaces WHERE name = ?", [name])
        return id, stored

    def _state(self, db: Connection) -> State:
        epoch = f"epoch + {self.database.incarnation}"
        sql = f"SELECT {epoch}, embedder, embedder_source, dimension FROM spaces WHERE space = ?"
        return State(*db.run(sql, [self.id])[0])

    @contextmanager
    def read(self) -> Iterator[tuple[Tx, object]]:
        """One snapshot, and its mark. While the mark stays the same, nothing a view can see has changed."""
        with self.database.read() as db:
            mark, seen = db.mark(), self._seen
            if seen is None or seen[0] != mark:
                seen = self._seen = (mark, self._state(db))
            yield Tx(db, self.id, self.vault, seen[1]), mark

    @contextmanager
    def write(self, *, alone: bool = False, quiet: bool = False) -> Iterator[Tx]:
        """A write. With `alone`, no other write runs in the space: needed to change its `State`."""
        with self.database.write(quiet=quiet) as db:
            self.database.lock_space(db, self.id, alone=alone)
            yield Tx(db, self.id, self.vault, self._state(db))


def drop_caches(tx: Tx) -> None:
    tx.db.run("UPDATE spaces SET epoch = epoch + 1 WHERE space = ?", [tx.space])


def set_embedder(tx: Tx, name: str, source: str | None, dimension: int) -> None:
    tx.db.run(
        "UPDATE spaces SET embedder = ?, embedder_source = ?, dimension = ? WHERE space = ?",
        [name, source, dimension, tx.space],
    )
    drop_caches(tx)
