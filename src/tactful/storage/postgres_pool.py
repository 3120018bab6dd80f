"""One pool of connections for each PostgreSQL database and user, whatever the number of open stores."""

import threading
import time
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus
from psycopg.types.numeric import Int8BinaryDumper
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from tactful import forks
from tactful.storage.database import Record

Session = psycopg.Connection[Record]

_MAX_CONNECTIONS = 10
_PATIENCE_SECONDS = 0.5

_pools: dict[frozenset[tuple[str, Any]], "Pool"] = {}
_lock = threading.Lock()


def shared(options: dict[str, Any]) -> "Pool":
    """The process's pool for these connection parameters. Each caller closes it once."""
    key = frozenset(options.items())
    with forks.working(), _lock:
        pool = _pools[key] = _pools.get(key) or Pool(options)
        pool.users += 1
    return pool


class Pool:
    """Its connections keep no settings between transactions, so stores in any schema can share them."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self.users = 0
        self._pool: ConnectionPool[Session] | None = None
        forks.watch(self)

    def _opened(self) -> ConnectionPool[Session]:
        with _lock:
            if not self.users:
                raise PoolClosed
            if self._pool is None:
                self._pool = ConnectionPool(
                    kwargs=self._options,
                    min_size=1,
                    max_size=_MAX_CONNECTIONS,
                    configure=_configure,
                    name="tactful",
                    num_workers=1,
                    # Its own retries back off for minutes. Each call asks anew, so recovery is prompt.
                    reconnect_timeout=0,
                    open=True,
                )
            return self._pool

    def begin(self, sql: str, patience: float) -> tuple["Lease", Any]:
        """A connection on which `sql` has run, and the first value that its last statement selected.

        Connections that died while idle have lost nothing, so they are skipped.
        """
        pool, deadline = self._opened(), time.monotonic() + patience
        while True:
            try:
                session = pool.getconn(_PATIENCE_SECONDS)
            except PoolTimeout:
                if time.monotonic() > deadline:
                    raise
                if self.count()[0] < _MAX_CONNECTIONS:
                    psycopg.connect(**self._options).close()  # Raises the reason, if the server is down.
                continue
            try:
                return Lease(pool, session), session.execute(sql, prepare=False).set_result(-1).fetchall()[0][
                    0
                ]
            except BaseException as error:
                lost = session.broken
                session.close()
                pool.putconn(session)
                if not (lost and isinstance(error, psycopg.Error)) or time.monotonic() > deadline:
                    raise

    def count(self) -> tuple[int, int]:
        """How many connections are open, and how many of them are in use."""
        stats = self._opened().get_stats()
        return stats["pool_size"], stats["pool_size"] - stats["pool_available"]

    def close(self) -> None:
        with forks.working():
            with _lock:
                self.users -= 1
                if self.users:
                    return
                del _pools[frozenset(self._options.items())]
            self._disconnect()

    def _disconnect(self) -> None:
        pool, self._pool = self._pool, None
        if pool is not None:
            pool.close()

    def before_fork(self) -> None:
        """Parent and child each connect again when they next need to."""
        self._disconnect()


class Lease:
    """A connection that is out of the pool until the `with` block ends."""

    def __init__(self, pool: ConnectionPool[Session], session: Session) -> None:
        self._pool, self._session = pool, session

    def __enter__(self) -> Session:
        return self._session

    def __exit__(self, *_: object) -> None:
        try:
            if self._session.info.transaction_status != TransactionStatus.IDLE:
                with suppress(psycopg.OperationalError):
                    self._session.rollback()
        finally:
            self._pool.putconn(self._session)


def _configure(session: Session) -> None:
    # One type for every integer, or each statement is prepared once for each mix of sizes.
    session.adapters.register_dumper(int, Int8BinaryDumper)
    # A pooler announces a process id of its own, and may give each transaction to another server process.
    if session.execute("SELECT pg_backend_pid()").fetchall() == [(session.info.backend_pid,)]:
        session.prepare_threshold = 1
