"""Another program's SQLite database, whose columns vary by version."""

from collections.abc import Iterator
from functools import cached_property

import apsw

from tactful.sources.source import Source, decode
from tactful.sources.values import Json


class Database:
    def __init__(self, source: Source, connection: apsw.Connection) -> None:
        self.source = source
        self._connection = connection

    @cached_property
    def _tables(self) -> set[str]:
        # Not views: a view is a query of the file's own choosing, which need never end.
        return {
            name for (name,) in self._connection.execute("SELECT name FROM sqlite_schema WHERE type='table'")
        }

    def columns(self, table: str) -> set[str]:
        if table not in self._tables:
            return set()
        return {
            name for (name,) in self._connection.execute("SELECT name FROM pragma_table_info(?)", (table,))
        }

    def has(self, table: str, *columns: str) -> bool:
        return self.columns(table).issuperset(columns)

    def rows(self, table: str, columns: str, clause: str = "", *values: str) -> Iterator[Json]:
        """Rows with whichever of the space-separated `columns` exist. Blobs come back as text."""
        names = sorted(self.columns(table).intersection(columns.split()))
        if not names:
            return
        # Text is fetched as bytes, or one value that is not UTF-8 would end the query.
        selected = ", ".join(f"iif(typeof({name}) = 'text', CAST({name} AS BLOB), {name})" for name in names)
        for row in self._connection.execute(f"SELECT {selected} FROM {table} {clause}", values):
            yield {
                name: decode(value) if isinstance(value, bytes) else value
                for name, value in zip(names, row, strict=True)
            }
