"""What the rest of the storage layer needs from a database.

Statements are written once, with `?` for a value and `IN [?]` for a list of values.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

Values = Sequence[Any]
Record = tuple[Any, ...]


class Connection(Protocol):
    """A connection inside a transaction."""

    def run(self, sql: str, values: Values = ()) -> list[Record]: ...

    def run_many(self, sql: str, values: Iterable[Values]) -> None: ...

    def stream(self, sql: str, values: Values, size: int) -> Iterator[list[Record]]:
        """The result in batches of `size`, never held whole."""

    def mark(self) -> object:
        """A value that differs from any earlier snapshot's if a home or a space has changed since."""


class Database(Protocol):
    """Driver errors never leave these methods or their transactions: they become `tactful` errors."""

    types: dict[str, str]
    """How this database spells the schema's placeholders."""

    def read(self) -> AbstractContextManager[Connection]:
        """A transaction on one snapshot."""

    def write(self, *, quiet: bool = False) -> AbstractContextManager[Connection]:
        """A durable transaction. `quiet` promises that it changes no home and no space."""

    def tables(self, connection: Connection) -> set[str]: ...

    def lock_schema(self, connection: Connection) -> None:
        """Keep other processes from creating or migrating the store until this transaction ends."""

    def scrub(self) -> bool:
        """Remove deleted content from the files. False if a reader is in the way."""

    def problems(self) -> list[str]:
        """Damage that the database itself can find."""

    def close(self) -> None: ...


def connect(location: str) -> Database:
    from tactful.storage.sqlite import SQLite

    return SQLite(location)
