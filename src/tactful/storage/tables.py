"""What the calls that handle a whole space must know of each table."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from tactful.storage import migrations
from tactful.storage.database import Connection

# Every table is in exactly one of these four.
SHARED = ("tactful", "spaces")
"""They belong to the database, not to a space."""
AS_RECORDS = ("homes", "room_names", "ties", "labels", "memories", "sources", "revisions")
"""An export holds them as homes and memories."""
AS_ROWS = (
    "accounts",
    "tails",
    "requests",
    "message_ids",
    "imported",
    "import_runs",
    "connections",
    "fingerprints",
    "speakers",
    "tokens",
    "audit",
)
"""An export holds them row by row."""
TRANSIENT = ("tombstones", "jobs", "handles", "link_codes")
"""No export holds them: they serve caches, or are worked out again."""

_BATCH = 500


class Seal(NamedTuple):
    """How a table's encrypted values are bound to their rows."""

    key: tuple[str, ...]
    """The columns that name a row within a space. A value is bound to the first."""
    names: Mapping[str, str]
    """For each sealed column, the name that it is bound to, as a template over the key."""


SEALED = {
    "memories": Seal(("id",), {name: name for name in ("details", "links", "analysis", "vector", "text")}),
    "revisions": Seal(("memory", "version"), {"body": "revision {version}"}),
    "labels": Seal(("home", "id"), {"project": "project {id}"}),
    "room_names": Seal(("home",), {"name": "name"}),
    "import_runs": Seal(("id",), {"body": "body"}),
    "connections": Seal(("id",), {"body": "body"}),
}


class Column(NamedTuple):
    type: type
    nullable: bool


@cache
def columns() -> dict[str, dict[str, Column]]:
    """The schema: by table, its columns in order."""
    types = {"INTEGER": int, "BIGINT": int, "DOUBLE": float, "TEXT": str, "BYTES": bytes}
    column = re.compile(rf"^\s*(\w+) ({'|'.join(types)})\b(.*)", re.MULTILINE)
    return {
        table[1]: {
            name: Column(types[type], "NOT NULL" not in rest) for name, type, rest in column.findall(sql)
        }
        for sql in migrations.statements({"BYTES": "BYTES", "CLUSTERED": ""})
        if (table := re.match(r"CREATE TABLE (\w+)", sql))
    }


def holding(db: Connection, space: int, among: Iterable[str]) -> list[str]:
    """The tables that have a row of this space."""
    return [table for table in among if db.run(f"SELECT 1 FROM {table} WHERE space = ? LIMIT 1", [space])]


def clear(db: Connection, space: int, tables: Iterable[str]) -> None:
    for table in tables:
        db.run(f"DELETE FROM {table} WHERE space = ?", [space])


def rows(db: Connection, space: int, table: str) -> Iterator[dict[str, Any]]:
    """A space's rows, without the `space` column."""
    names = [name for name in columns()[table] if name != "space"]
    for batch in db.stream(f"SELECT {', '.join(names)} FROM {table} WHERE space = ?", [space], _BATCH):
        yield from (dict(zip(names, record, strict=True)) for record in batch)


def add_rows(db: Connection, space: int, table: str, new: Iterable[Mapping[str, Any]]) -> None:
    """Rows that are there already stay as they are."""
    names = [name for name in columns()[table] if name != "space"]
    sql = f"{_insert(table, ['space', *names])} ON CONFLICT DO NOTHING"
    db.run_many(sql, [(space, *(row[name] for name in names)) for row in new])


def _insert(table: str, names: Collection[str]) -> str:
    return f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"


def copy(source: Connection, target: Connection) -> None:
    """Copy every space as it is stored, encrypted or not, into a store that has none."""
    for table, names in columns().items():
        if table != "tactful":
            for batch in source.stream(f"SELECT {', '.join(names)} FROM {table}", (), _BATCH):
                target.run_many(_insert(table, names), batch)
