"""What the rest of the storage layer needs from a database.

Statements are written once, with `?` for a value and `IN [?]` for a list of values.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol

from tactful.errors import InvalidInput, Unavailable

PATIENCE_SECONDS = 60.0
BRIEF_SECONDS = 2.0
"""The patience for bookkeeping, which is not worth a caller's long wait."""

Values = Sequence[Any]
Record = tuple[Any, ...]


_longest_wait = ContextVar("longest_wait", default=PATIENCE_SECONDS)


@contextmanager
def briefly() -> Iterator[None]:
    """Meanwhile, this thread's transactions soon give up waiting for another writer."""
    outer = _longest_wait.set(BRIEF_SECONDS)
    try:
        yield
    finally:
        _longest_wait.reset(outer)


def longest_wait(database: "Database") -> float:
    return min(database.patience, _longest_wait.get())


class Usage(NamedTuple):
    bytes: int
    connections: int
    in_use: int


class Connection(Protocol):
    """A connection inside a transaction."""

    def run(self, sql: str, values: Values = ()) -> list[Record]: ...

    def run_many(self, sql: str, values: Iterable[Values]) -> None: ...

    def stream(self, sql: str, values: Values, size: int) -> Iterator[list[Record]]:
        """The result in batches of `size`, never held whole."""

    def needs_scrub(self) -> None:
        """Note, durably, that this write removes content which must also leave the files."""

    def mark(self) -> object:
        """A value that differs from any earlier snapshot's if a home or a space has changed since."""


class Database(Protocol):
    """Driver errors never leave these methods or their transactions: they become `tactful` errors."""

    kind: str
    name: str
    """Where it is, without any password."""
    incarnation: str
    """An SQL integer that changes when the data may have gone back in time."""
    types: dict[str, str]
    """How this database spells the schema's placeholders."""
    patience: float
    """How many seconds a transaction waits for other writers."""

    def read(self) -> AbstractContextManager[Connection]:
        """A transaction on one snapshot."""

    def write(self, *, quiet: bool = False) -> AbstractContextManager[Connection]:
        """A durable transaction. `quiet` promises that it changes no home and no space."""

    def tables(self, connection: Connection) -> set[str]: ...

    def lock_schema(self, connection: Connection) -> None:
        """Keep other processes from creating or migrating the store until this transaction ends."""

    def lock_space(self, connection: Connection, space: int, *, alone: bool) -> None:
        """Until this transaction ends, keep out the space's `alone` writes; if `alone`, all its writes."""

    def scrub(self, patience: float) -> bool:
        """Remove from the files what any process deleted. False if a reader stays for `patience` seconds."""

    def problems(self) -> list[str]:
        """Damage that the database itself can find."""

    def risks(self) -> list[str]:
        """What in its set-up endangers the data, each with the remedy."""

    def is_full(self) -> bool:
        """Whether its disk is known to have no room for a write."""

    def usage(self) -> Usage: ...

    def close(self) -> None: ...


def is_file(location: str) -> bool:
    """Whether a location is a path. One that is neither that nor any other kind is refused."""
    if location == ":memory:" or location.startswith(("postgresql://", "postgres://")):
        return False
    # Only the scheme is quoted, since the rest may hold a password.
    if url := re.match(r"\s*[A-Za-z][\w+.-]+://|\s*postgres(ql)?:|(host|dbname|user)=(?=.* \w+=)", location):
        raise InvalidInput(
            f'A store cannot be at "{url[0]}…". Give a file\'s path, ":memory:" or a postgresql:// URL.',
            code="invalid_setting",
        )
    return True


def connect(location: str) -> Database:
    if not is_file(location) and location != ":memory:":
        return _postgres(location)
    from tactful.storage.sqlite import SQLite

    return SQLite(location)


def _postgres(url: str) -> Database:
    try:
        from tactful.storage.postgres import Postgres
    except ImportError as error:
        message = 'PostgreSQL needs an extra. In the source folder, run: pip install ".[postgres]"'
        raise Unavailable(message, code="missing_extra") from error
    return Postgres(url)
