"""SQLite, through APSW, whose build is free of the WAL races in older system libraries."""

import json
import os
import shutil
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import islice
from pathlib import Path

import apsw

from tactful import forks
from tactful.errors import Conflict, Error, InvalidInput, Unavailable
from tactful.storage.database import PATIENCE_SECONDS, Connection, Record, Usage, Values, longest_wait

_POLL_SECONDS = 0.002
_LEAST_FREE_BYTES = 2**18
_NO_ROOM_FOR_INDEX = (apsw.SQLITE_IOERR_SHMOPEN, apsw.SQLITE_IOERR_SHMSIZE)

_inherited: set[str] = set()
"""The files that had a transaction open when this process was forked."""


class SQLite:
    kind = "sqlite"
    incarnation = "0"

    def __init__(self, location: str) -> None:
        self.types = {"BYTES": "BLOB", "CLUSTERED": "WITHOUT ROWID"}
        self._in_memory = location == ":memory:"
        self.name = location if self._in_memory else _create_privately(location)
        self._idle: list[apsw.Connection] = []
        self._busy: set[apsw.Connection] = set()
        self._closed = False
        # Threads queue here rather than poll SQLite's lock. In memory there is one connection to share.
        self._writing = threading.Lock()
        self.patience = PATIENCE_SECONDS
        forks.watch(self)
        with forks.working(transaction=True), self._connection() as connection:
            self._prepare(connection)

    def before_fork(self) -> None:
        """A child would believe that it holds the parent's locks on an open file, and lose writes."""
        if not self._in_memory:
            self._disconnect()

    def after_fork(self) -> None:
        self._writing = threading.Lock()
        if self._busy and not self._in_memory:
            _inherited.add(self.name)

    def _prepare(self, connection: apsw.Connection) -> None:
        tables = self.tables(_Transaction(connection))
        if tables and "tactful" not in tables:
            raise InvalidInput(f"{self.name} is some other program's database.", code="not_a_store")
        connection.pragma("page_size", 4096)
        deadline = time.monotonic() + self.patience
        while True:
            try:
                connection.pragma("journal_mode", "WAL")
                return
            except apsw.BusyError:  # The busy handler is not consulted for this switch.
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    @contextmanager
    def _connection(self) -> Iterator[apsw.Connection]:
        if self._closed:
            raise Unavailable("The store is closed. Open it again.", code="closed")
        if self.name in _inherited:
            message = f"This process was forked inside a transaction on {self.name}. Start it another way."
            raise Unavailable(message, code="forked_in_transaction")
        try:
            connection, exclusive = self._take()
            self._busy.add(connection)
            try:
                yield connection
            finally:
                self._busy.discard(connection)
                if connection.in_transaction:
                    connection.execute("ROLLBACK")
                if self._closed or exclusive:
                    connection.close()
                else:
                    self._idle.append(connection)
        except apsw.Error as error:
            raise _translate(error, self.name) from error

    def _take(self) -> tuple[apsw.Connection, bool]:
        """A connection, and whether it keeps all others out."""
        with suppress(IndexError):
            return self._idle.pop(), False
        try:
            return self._connect("NORMAL"), False
        except apsw.IOError as error:
            if getattr(error, "extendedresult", None) not in _NO_ROOM_FOR_INDEX:
                raise
        # The disk is too full for the WAL's shared index. Alone, a connection can read without one.
        return self._connect("EXCLUSIVE"), True

    def _connect(self, locking: str) -> apsw.Connection:
        connection = apsw.Connection(self.name, flags=apsw.SQLITE_OPEN_READWRITE, statementcachesize=200)
        connection.set_busy_handler(self._wait)
        try:
            connection.execute(
                f"PRAGMA locking_mode = {locking}; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
                "PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 16777216"
            ).fetchall()
        except BaseException:
            connection.close()
            raise
        return connection

    def _exclusive_if_in_memory(self) -> AbstractContextManager[object]:
        return self._writing if self._in_memory else nullcontext()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with (
            forks.working(transaction=True),
            self._exclusive_if_in_memory(),
            self._connection() as connection,
        ):
            connection.execute("BEGIN")
            yield _Transaction(connection)

    @contextmanager
    def write(self, *, quiet: bool = False) -> Iterator[Connection]:
        with forks.working(transaction=True), self._writing, self._connection() as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield _Transaction(connection)
            if not quiet:
                connection.execute("UPDATE tactful SET commits = commits + 1")
            connection.execute("COMMIT")

    def tables(self, connection: Connection) -> set[str]:
        return {name for (name,) in connection.run("SELECT name FROM sqlite_schema WHERE type = 'table'")}

    def lock_schema(self, connection: Connection) -> None:
        """A write already excludes every other."""

    def lock_space(self, connection: Connection, space: int, *, alone: bool) -> None:
        """A write already excludes every other."""

    def scrub(self, patience: float) -> bool:
        """`secure_delete` has zeroed the pages. Their older versions last until the WAL is emptied."""
        if self._in_memory:
            return True
        with forks.working(transaction=True), self._connection() as connection:
            if (deleted_at := connection.execute("SELECT unscrubbed FROM tactful").get) is None:
                return True
            with self._writing:
                if not self._empty_wal(connection, time.monotonic() + patience):
                    return False
                connection.execute("UPDATE tactful SET unscrubbed = NULL WHERE unscrubbed = ?", [deleted_at])
        return True

    def _wait(self, tries: int) -> bool:
        """Poll briskly: with SQLite's own growing sleeps, a busy writer starves the ones that wait."""
        time.sleep(_POLL_SECONDS)
        return tries * _POLL_SECONDS < longest_wait(self)

    def _empty_wal(self, connection: apsw.Connection, deadline: float) -> bool:
        def wait(tries: int) -> bool:
            return self._wait(tries) and time.monotonic() < deadline

        connection.set_busy_handler(wait)
        try:
            while True:
                try:
                    connection.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
                    return True
                except apsw.BusyError:  # Also raised at once while another checkpoint runs.
                    if not wait(0):
                        return False
        finally:
            connection.set_busy_handler(self._wait)

    def problems(self) -> list[str]:
        with self.read() as connection:
            return [found for (found,) in connection.run("PRAGMA integrity_check") if found != "ok"]

    def risks(self) -> list[str]:
        if self._in_memory or os.name != "posix" or not Path(self.name).stat().st_mode & 0o007:
            return []
        return [f"Every user of this machine can open {self.name}. Run: chmod 600 {self.name}*"]

    def is_full(self) -> bool:
        with suppress(OSError):  # It has been moved or deleted, which a write will report.
            return not self._in_memory and shutil.disk_usage(self.name).free < _LEAST_FREE_BYTES
        return False

    def usage(self) -> Usage:
        in_use = len(self._busy)
        with self.read() as connection:
            ((size,),) = connection.run(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            )
        with suppress(FileNotFoundError):
            size += 0 if self._in_memory else Path(f"{self.name}-wal").stat().st_size
        return Usage(size, len(self._idle) + len(self._busy), in_use)

    def close(self) -> None:
        self._closed = True
        with forks.working(transaction=True):
            self._disconnect()

    def _disconnect(self) -> None:
        while self._idle:
            self._idle.pop().close()


class _Transaction:
    def __init__(self, connection: apsw.Connection) -> None:
        self._connection = connection

    def _start(self, sql: str, values: Values) -> apsw.Cursor:
        bound = [json.dumps(value) if type(value) is list else value for value in values]
        return self._connection.execute(_dialect(sql), bound)

    def run(self, sql: str, values: Values = ()) -> list[Record]:
        return self._start(sql, values).fetchall()

    def run_many(self, sql: str, values: Iterable[Values]) -> None:
        self._connection.executemany(sql, values)

    def stream(self, sql: str, values: Values, size: int) -> Iterator[list[Record]]:
        cursor = self._start(sql, values)
        while batch := list(islice(cursor, size)):
            yield batch

    def needs_scrub(self) -> None:
        self._connection.execute("UPDATE tactful SET unscrubbed = commits")

    def mark(self) -> object:
        return self._connection.execute("SELECT commits FROM tactful").get


def _dialect(sql: str) -> str:
    return sql.replace("IN [?]", "IN (SELECT value FROM json_each(?))").replace(
        "json_agg(", "json_group_array("
    )


def _create_privately(location: str) -> str:
    """SQLite gives the WAL and its index the permissions of this file."""
    try:
        path = Path(location).expanduser().resolve()
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if path.is_dir():
            raise InvalidInput(f"{path} is a folder. Name a file for the store.", code="not_a_store")
        # Closing a descriptor drops this process's locks on the file, so never open one that is in use.
        with forks.working(), _CREATING:
            if not path.exists():
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    except (OSError, ValueError, RuntimeError) as error:
        raise Unavailable(f"Cannot create the store at {location!r}: {error}") from error
    return str(path)


_CREATING = threading.Lock()


def _translate(error: apsw.Error, path: str) -> Error:
    match error:
        case apsw.NotADBError():
            return InvalidInput(f"{path} is not a Tactful store.", code="not_a_store")
        case apsw.FullError():
            return Unavailable(f"The disk that holds {path} is full. Nothing was written.", code="disk_full")
        case apsw.IOError():
            message = f"Cannot read or write {path} ({error}). Is the disk full or failing?"
            return Unavailable(message, code="disk_error")
        case apsw.CorruptError():
            return Unavailable(f"{path} is damaged ({error}). Restore a backup.", code="damaged")
        case apsw.BusyError():
            return Unavailable(f"Another process has kept {path} locked for too long.", code="timed_out")
        case apsw.ConstraintError():
            return Conflict("Another write got there first. Try again.")
    return Unavailable(f"Cannot use {path}: {error}")
