"""Creating a store, and bringing an older format up to date."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from tactful.errors import InvalidInput
from tactful.storage import member_lists
from tactful.storage.database import Connection, Database
from tactful.storage.rows import NEEDS_TERMS


def _to_format_2(database: Database, db: Connection) -> None:
    """No step has a space's key, so none can read or write a sealed value."""
    db.run("ALTER TABLE homes ADD COLUMN partial INTEGER NOT NULL DEFAULT 0")
    db.run("ALTER TABLE homes ADD COLUMN latest BIGINT NOT NULL DEFAULT 0")
    db.run("ALTER TABLE homes ADD COLUMN erasing TEXT")
    db.run("ALTER TABLE memories ADD COLUMN thread BIGINT")
    db.run(f"ALTER TABLE memories ADD COLUMN backlog INTEGER NOT NULL DEFAULT {NEEDS_TERMS}")
    db.run(
        "UPDATE homes SET latest = coalesce("
        "(SELECT max(written) FROM memories m WHERE m.space = homes.space AND m.home = homes.id), 0)"
    )
    db.run(f"ALTER TABLE labels ADD COLUMN project {database.types['BYTES']}")
    db.run("ALTER TABLE spaces ADD COLUMN unfiled INTEGER NOT NULL DEFAULT 0")
    db.run("UPDATE spaces SET unfiled = 1")
    db.run("ALTER TABLE audit ADD COLUMN actor TEXT")
    db.run("ALTER TABLE audit ADD COLUMN token TEXT")
    db.run("ALTER TABLE imported ADD COLUMN run BIGINT")
    _create(database, db, "imported_run", "import_runs")
    _create(database, db, "speakers", "speakers_person", "audit_accounts")
    _create(database, db, "room_names", "homes_erasing", "message_ids")
    _create(database, db, "memories_thread", "memories_answers", "memories_expires", "memories_backlog")
    for (space,) in db.run("SELECT space FROM spaces"):
        member_lists.mark_partial(db, space)


def _create(database: Database, db: Connection, *names: str) -> None:
    """Create these tables and indexes as the schema has them."""
    by_name = {
        statement.replace(" UNIQUE ", " ").split()[2]: statement for statement in statements(database.types)
    }
    for name in names:
        db.run(by_name[name])


MIGRATIONS: list[Callable[[Database, Connection], None]] = [_to_format_2]
"""`MIGRATIONS[n]` takes format n + 1 to n + 2. The `schema` folder is always the newest format."""


def current_format() -> int:
    return len(MIGRATIONS) + 1


def prepare(database: Database) -> None:
    """Create or migrate the store, in one transaction."""
    with database.read() as connection:
        if _format(database, connection) == current_format():
            return
    with database.write() as connection:
        database.lock_schema(connection)
        found = _format(database, connection)
        if found is None:
            for statement in statements(database.types):
                connection.run(statement)
            connection.run("INSERT INTO tactful (format, commits) VALUES (?, 0)", [current_format()])
            return
        for migrate in MIGRATIONS[found - 1 :]:
            migrate(database, connection)
        connection.run("UPDATE tactful SET format = ?", [current_format()])


def _format(database: Database, connection: Connection) -> int | None:
    if "tactful" not in database.tables(connection):
        return None
    found: int = connection.run("SELECT format FROM tactful")[0][0]
    if found > current_format():
        raise InvalidInput(
            f"The store has format {found}, newer than this Tactful's {current_format()}. Upgrade Tactful.",
            code="newer_format",
        )
    return found


def statements(types: Mapping[str, str]) -> list[str]:
    files = sorted(Path(__file__).with_name("schema").glob("*.sql"))
    script = "\n".join(file.read_text(encoding="utf-8") for file in files)
    script = re.sub(r"--.*", "", script).format_map(types)
    return [statement.strip() for statement in script.split(";") if statement.strip()]
