"""A space, and transactions on it."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from tactful.errors import NotFound, Unavailable
from tactful.storage import migrations, tables, vault
from tactful.storage.database import Connection, Database, connect, is_file
from tactful.storage.keys import Key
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

    def __init__(self, database: Database, name: str, key: Key | None = None) -> None:
        self.database, self.name, self.key = database, name, key
        self.id, stored = self._find() or self._create()
        if key and not vault.is_encrypted(stored):
            stored = self._encrypt_if_empty()
        self._vault = vault.unlock(stored, key, name)
        self._seen: tuple[object, Vault, State] | None = None
        self.disk_failure: str | None = None
        """Why the disk refused the last write, if it did."""

    @classmethod
    def open(cls, location: str, name: str, key: Key | None = None) -> "Space":
        database = connect(location)
        try:
            migrations.prepare(database)
            return cls(database, name, key)
        except BaseException:
            database.close()
            raise

    def _find(self) -> tuple[int, bytes] | None:
        with self.database.read() as db:
            return listing(db, self.name).get(self.name)

    def _create(self) -> tuple[int, bytes]:
        stored = vault.create(self.key).stored
        with self.database.write() as db:
            self.database.lock_schema(db)
            db.run(
                "INSERT INTO spaces (space, name, secrets, epoch)"
                " SELECT coalesce(max(space), 0) + 1, ?, ?, 0 FROM spaces WHERE true ON CONFLICT DO NOTHING",
                [self.name, stored],
            )
            return listing(db, self.name)[self.name]

    def _encrypt_if_empty(self) -> bytes:
        """A space that some command merely looked at takes a key as a new one does."""
        with self.database.write() as db:
            self.database.lock_space(db, self.id, alone=True)
            _, stored = listing(db, self.name)[self.name]
            if vault.is_encrypted(stored) or tables.holding(db, self.id, tables.SEALED):
                return stored
            sealing = vault.create(self.key, stored)
            set_vault(db, self.id, sealing)
            return sealing.stored

    def _load(self, db: Connection) -> tuple[Vault, State]:
        """The vault is the transaction's own, so nothing is ever written under a retired key."""
        epoch = f"epoch + {self.database.incarnation}"
        sql = f"SELECT secrets, {epoch}, embedder, embedder_source, dimension FROM spaces WHERE space = ?"
        ((stored, *state),) = db.run(sql, [self.id])
        if (current := self._vault).stored != stored:
            current = self._vault = vault.unlock(stored, self.key, self.name)
        return current, State(*state)

    @contextmanager
    def read(self) -> Iterator[tuple[Tx, object]]:
        """One snapshot, and its mark. While the mark stays the same, nothing a view can see has changed."""
        with self.database.read() as db:
            mark, seen = db.mark(), self._seen
            if seen is None or seen[0] != mark:
                seen = self._seen = (mark, *self._load(db))
            yield Tx(db, self.id, seen[1], seen[2]), mark

    @contextmanager
    def write(self, *, alone: bool = False, quiet: bool = False) -> Iterator[Tx]:
        """A write. With `alone`, no other write runs in the space: needed to change its `State` or vault."""
        try:
            with self.database.write(quiet=quiet) as db:
                self.database.lock_space(db, self.id, alone=alone)
                yield Tx(db, self.id, *self._load(db))
        except Unavailable as error:
            if error.code in ("disk_full", "disk_error"):
                self.disk_failure = str(error)
            raise
        self.disk_failure = None


def require(location: str, name: str | None = None) -> None:
    """Raise `NotFound` unless there is a store here, with this space. It creates neither."""
    if is_file(location) and not os.path.exists(os.path.expanduser(location)):  # noqa: PTH110, PTH111
        raise NotFound(f"There is no store at {location}.", code="store_not_found")
    with closing(connect(location)) as database:
        with database.read() as db:
            if "tactful" not in database.tables(db):
                raise NotFound(f"There is no store at {database.name}.", code="store_not_found")
        migrations.prepare(database)
        with database.read() as db:
            if name is not None and not listing(db, name):
                raise NotFound(f"The store has no space {name!r}.", code="store_not_found")


def listing(db: Connection, only: str | None = None) -> dict[str, tuple[int, bytes]]:
    """By name, each space's id and stored vault."""
    where, values = ("", []) if only is None else ("WHERE name = ?", [only])
    found = db.run(f"SELECT name, space, secrets FROM spaces {where} ORDER BY space", values)
    return {name: (id, stored) for name, id, stored in found}


def set_vault(db: Connection, space: int, new: Vault) -> None:
    db.run("UPDATE spaces SET secrets = ?, epoch = epoch + 1 WHERE space = ?", [new.stored, space])


def drop_caches(tx: Tx) -> None:
    tx.db.run("UPDATE spaces SET epoch = epoch + 1 WHERE space = ?", [tx.space])


def set_embedder(tx: Tx, name: str, source: str | None, dimension: int) -> None:
    tx.db.run(
        "UPDATE spaces SET embedder = ?, embedder_source = ?, dimension = ? WHERE space = ?",
        [name, source, dimension, tx.space],
    )
    drop_caches(tx)
