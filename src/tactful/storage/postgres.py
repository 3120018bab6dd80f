"""PostgreSQL, through psycopg and its pool. It needs no extension."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import count
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg.sql import quote
from psycopg_pool import PoolClosed, PoolTimeout

from tactful import forks
from tactful.errors import Conflict, Error, InvalidInput, Unavailable
from tactful.storage import postgres_pool
from tactful.storage.database import PATIENCE_SECONDS, Connection, Record, Usage, Values, longest_wait
from tactful.storage.postgres_pool import Lease, Session

# A peer that vanishes without closing its socket is noticed within a minute.
_DEFAULTS = {
    "application_name": "tactful",
    "connect_timeout": 10,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
}
# Every statement has an index. A plan made for an empty table or a small tenant must not be kept.
_SETTINGS = {
    "jit": "off",
    "cursor_tuple_fraction": "1",
    "enable_seqscan": "off",
    "plan_cache_mode": "force_custom_plan",
}
# Two snapshots read the same only if no transaction ended between them, on one run of one server.
_SNAPSHOT = "concat(pg_current_snapshot(), pg_postmaster_start_time())"
_OPTION = re.compile(r"\s*(?:-c\s*|--)([\w.-]+)=((?:\\.|[^\s\\])*)\s*")


class Postgres:
    kind = "postgresql"
    # Clocks may run backwards after a failover or a restore. Either one changes this.
    incarnation = (
        "(extract(epoch FROM pg_postmaster_start_time()) * 1e6)::bigint + 'spaces'::regclass::oid::bigint"
    )

    def __init__(self, url: str) -> None:
        self.types = {"BYTES": "BYTEA", "CLUSTERED": ""}
        given = _parse(url)
        self.name = _public_name(given)
        self.patience = PATIENCE_SECONDS
        # Set for each transaction alone: a pooler refuses `options`, and would pass a session's on to others.
        settings = _SETTINGS | _settings_in(given.get("options", os.environ.get("PGOPTIONS", "")))
        self._set_locally = ", ".join(_set_config(name, value) for name, value in settings.items())
        options: dict[str, Any] = {
            **_DEFAULTS,
            **given,
            "options": "",
            "client_encoding": "utf8",
            "autocommit": True,
            "prepare_threshold": None,
            "cursor_factory": psycopg.RawCursor,
        }
        # The pool would keep the reason for a failure to itself.
        with self._translating(), psycopg.connect(**options) as session:
            self._distributed = self._inspect(session)
        self._pool = postgres_pool.shared(options)
        self._closed = False

    def _inspect(self, session: Session) -> bool:
        """Refuse a server that cannot hold a store, and say whether it runs Citus."""
        if session.info.server_version < 130_000:
            raise InvalidInput(f"{self.name} is too old. Use PostgreSQL 13 or later.", code="not_a_store")
        if (encoding := session.info.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
            message = f"{self.name} has the encoding {encoding}. Create a database with ENCODING 'UTF8'."
            raise InvalidInput(message, code="not_a_store")
        return bool(session.execute("SELECT 1 FROM pg_extension WHERE extname = 'citus'").fetchall())

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            # The original may quote a row.
            raise _translate(error, self.name) from None

    def _begin(self, isolation: str, selected: str) -> tuple[Lease, Any]:
        if self._closed:
            raise PoolClosed
        wait = f"set_config('lock_timeout', '{longest_wait(self)}s', true)"
        sql = f"BEGIN ISOLATION LEVEL {isolation}; SELECT {selected}, {wait}, {self._set_locally}"
        return self._pool.begin(sql, self.patience)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with forks.working(transaction=True), self._translating():
            lease, snapshot = self._begin("REPEATABLE READ READ ONLY", _SNAPSHOT)
            with lease as session:
                # Citus commits on its workers, which the coordinator's snapshot does not show.
                yield _Transaction(session, object() if self._distributed else snapshot)
                # A rollback would drop the prepared statements. A read that is over has nothing to lose.
                with suppress(psycopg.OperationalError):
                    session.commit()

    @contextmanager
    def write(self, *, quiet: bool = False) -> Iterator[Connection]:
        with forks.working(transaction=True), self._translating():
            lease, _ = self._begin("READ COMMITTED", "NULL")
            with lease as session:
                yield _Transaction(session, object())
                _commit(session)

    def tables(self, connection: Connection) -> set[str]:
        sql = "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()"
        return {name for (name,) in connection.run(sql)}

    def lock_schema(self, connection: Connection) -> None:
        self.lock_space(connection, 0, alone=True)

    def lock_space(self, connection: Connection, space: int, *, alone: bool) -> None:
        # Unlike row locks these queue fairly, so steady writers cannot starve an erasure.
        lock = "pg_advisory_xact_lock" if alone else "pg_advisory_xact_lock_shared"
        connection.run(f"SELECT {lock}(hashtext('tactful ' || current_schema()), ?::int)::text", [space])

    def scrub(self, patience: float) -> bool:
        """The files are the server's: vacuum reclaims dead rows."""
        return True

    def problems(self) -> list[str]:
        with self.read() as connection:
            found = connection.run(
                "SELECT c.relname::text FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid"
                " WHERE NOT i.indisvalid AND c.relnamespace = current_schema()::text::regnamespace"
            )
        return [f"the index {name} is invalid" for (name,) in found]

    def risks(self) -> list[str]:
        with self.read() as connection:
            off = connection.run(
                "SELECT name FROM pg_settings WHERE setting = 'off'"
                " AND name IN ('fsync', 'synchronous_commit', 'autovacuum') ORDER BY name"
            )
        harm = {"autovacuum": "erased rows stay on disk"}
        lost = "a crash can lose acknowledged writes"
        return [f"The server has {name} off, so {harm.get(name, lost)}. Turn it on." for (name,) in off]

    def is_full(self) -> bool:
        """The server does not tell, so only a failed write shows it."""
        return False

    def usage(self) -> Usage:
        with forks.working(), self._translating():
            connections, in_use = self._pool.count()
        with self.read() as connection:
            ((size,),) = connection.run(
                "SELECT coalesce(sum(pg_total_relation_size(c.oid)), 0)::bigint FROM pg_class c"
                " JOIN pg_namespace n ON n.oid = c.relnamespace"
                " WHERE c.relkind = 'r' AND n.nspname = current_schema()"
            )
        return Usage(size, connections, in_use)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._pool.close()


class _Transaction:
    def __init__(self, session: Session, mark: object) -> None:
        self._cursor, self._mark = session.cursor(), mark
        self._streams = 0

    def run(self, sql: str, values: Values = ()) -> list[Record]:
        return self._run(_dialect(sql), values)

    def _run(self, sql: str, values: Values = (), prepare: bool | None = None) -> list[Record]:
        cursor = self._cursor.execute(sql, _bound(values), prepare=prepare, binary=True)
        return [] if cursor.rownumber is None else cursor.fetchall()

    def run_many(self, sql: str, values: Iterable[Values]) -> None:
        rows = list(values)
        if len(rows) == 1:
            self.run(sql, rows[0])
        elif rows:
            self._cursor.executemany(_dialect(sql), rows)

    def stream(self, sql: str, values: Values, size: int) -> Iterator[list[Record]]:
        self._streams += 1
        name = f"stream_{self._streams}"
        self._run(f"DECLARE {name} NO SCROLL CURSOR FOR {_dialect(sql)}", values, prepare=False)
        while batch := self._run(f"FETCH {size:d} FROM {name}", prepare=False):
            yield batch
            if len(batch) < size:
                break

    def needs_scrub(self) -> None:
        """Autovacuum notices by itself."""

    def mark(self) -> object:
        return self._mark


def _settings_in(options: str) -> dict[str, str]:
    """The settings in libpq's `options`, where a backslash escapes a space."""
    if _OPTION.sub("", options).strip():
        raise InvalidInput(
            "A PostgreSQL URL's `options` may only hold settings, as in ?options=-csearch_path%3Dmemory.",
            code="invalid_setting",
        )
    return {
        name.replace("-", "_"): re.sub(r"\\(.)", r"\1", value) for name, value in _OPTION.findall(options)
    }


def _set_config(name: str, value: str) -> str:
    return f"set_config({quote(name)}, {quote(value)}, true)"


def _commit(session: Session) -> None:
    if session.info.transaction_status != TransactionStatus.INTRANS:
        raise Unavailable("A statement failed, so nothing was written.")
    try:
        session.commit()
    except psycopg.OperationalError:
        if not session.broken:
            raise
        raise Unavailable(
            "The connection broke during the commit, so the write may or may not be stored. "
            "With a request_id it is safe to repeat.",
            code="outcome_unknown",
        ) from None


def _bound(values: Values) -> list[Any]:
    """Lists of ids go as array literals, which cost a tenth of what adapting them does."""
    return [
        f"{{{','.join(map(str, value))}}}"
        if type(value) is list and value and type(value[0]) is int
        else value
        for value in values
    ]


@lru_cache(maxsize=512)
def _dialect(sql: str) -> str:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql.replace("IN [?]", "= ANY(?)"))


def _parse(url: str) -> dict[str, Any]:
    """An unescaped `@` or `/` puts part of a password in some other field, which errors would quote."""
    with suppress(psycopg.Error, ValueError):
        given = conninfo_to_dict(url)
        if not any("@" in str(given.get(field, "")) for field in ("host", "port", "dbname")):
            return given
    raise InvalidInput(
        "The PostgreSQL URL is malformed. Write postgresql://user:password@host:port/database, "
        "and percent-encode any @ / ? or % in the password.",
        code="invalid_setting",
    )


def _public_name(given: dict[str, Any]) -> str:
    user, port = given.get("user"), given.get("port")
    place = f"{f'{user}@' if user else ''}{given.get('host', '')}{f':{port}' if port else ''}"
    return f"postgresql://{place}/{given.get('dbname', '')}"


def _translate(error: psycopg.Error, name: str) -> Error:
    reason = error.diag.message_primary or str(error).partition("\n")[0]
    match error:
        case PoolClosed():
            return Unavailable("The store is closed. Open it again.", code="closed")
        case PoolTimeout() | errors.LockNotAvailable() | errors.QueryCanceled():
            return Unavailable(f"Timed out waiting for {name}: {reason}.", code="timed_out")
        case errors.DeadlockDetected():
            return Unavailable("Two writes needed the same homes. Nothing was written.", code="deadlock")
        case errors.UniqueViolation():
            return Conflict("Another write got there first. Try again.")
        case errors.DiskFull():
            return Unavailable(f"The disk of {name} is full. Nothing was written.", code="disk_full")
        case errors.DuplicateTable() | errors.InvalidSchemaName():
            return InvalidInput(
                f"Cannot create the store in {name}: {reason}. Give Tactful a database of its own, or create "
                "a schema and end the URL with ?options=-csearch_path%3DSCHEMA.",
                code="not_a_store",
            )
        case psycopg.OperationalError():
            return Unavailable(f"Cannot reach {name}: {reason}", code="unreachable")
    return Unavailable(f"Cannot use {name}: {reason}")
