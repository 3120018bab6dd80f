"""Live connections to PostgreSQL, with as little as possible spent on beginning and ending a read."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.pq import ExecStatus, TransactionStatus
from psycopg_pool import ConnectionPool, PoolTimeout

from tactful.storage.database import Record

Session = psycopg.Connection[Record]

WAIT_SECONDS = 60
_MAX_CONNECTIONS = 10
_PATIENCE_SECONDS = 0.5


class Sessions:
    def __init__(self, options: dict[str, Any], configure: Callable[[Session], None]) -> None:
        self._options = options
        self._pool: ConnectionPool[Session] = ConnectionPool(
            kwargs=options,
            min_size=1,
            max_size=_MAX_CONNECTIONS,
            configure=configure,
            name="tactful",
            num_workers=1,
            # Its own retries back off for minutes. Each call asks anew, so recovery is prompt.
            reconnect_timeout=0,
            open=True,
        )
        self._parked: Session | None = None
        """The last read's connection, with the answer to its COMMIT unread. The pool would discard it."""
        self._parking = threading.Lock()

    def _unpark(self) -> Session | None:
        with self._parking:
            session, self._parked = self._parked, None
        return session

    def begin(self, sql: bytes) -> tuple[Session, bytes | None]:
        """A connection on which `sql` has run, and the value that it selected, if any.

        Connections that died while idle have lost nothing, so they are skipped.
        """
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            try:
                session = self._unpark() or self._pool.getconn(_PATIENCE_SECONDS)
            except PoolTimeout:
                if time.monotonic() > deadline:
                    raise
                if self.count()[0] < _MAX_CONNECTIONS:
                    psycopg.connect(**self._options).close()  # Raises the reason, if the server is down.
                continue
            try:
                return session, _run(session, sql)
            except BaseException as error:
                session.close()
                self._pool.putconn(session)
                if not isinstance(error, psycopg.OperationalError) or time.monotonic() > deadline:
                    raise

    def end_read(self, session: Session) -> None:
        """A read has nothing to lose, so nobody need wait to hear that it ended."""
        with self._parking, suppress(psycopg.OperationalError):
            sound = session.pgconn.transaction_status == TransactionStatus.INTRANS
            if sound and self._parked is None and not self._pool.closed:
                session.pgconn.send_query(b"COMMIT")
                self._parked = session
                return
        self.release(session)

    def release(self, session: Session) -> None:
        try:
            if not session.closed and session.pgconn.transaction_status != TransactionStatus.IDLE:
                with suppress(psycopg.OperationalError):
                    _run(session, b"ROLLBACK")
        finally:
            self._pool.putconn(session)

    def count(self) -> tuple[int, int]:
        """How many connections are open, and how many of them are in use."""
        stats = self._pool.get_stats()
        return stats["pool_size"], stats["pool_size"] - stats["pool_available"] - (self._parked is not None)

    def close(self) -> None:
        self._pool.close()
        if session := self._unpark():
            session.close()


def _run(session: Session, sql: bytes) -> bytes | None:
    """Straight through libpq, which first skips any unread answer, and costs a fraction of a cursor."""
    result = session.pgconn.exec_(sql)
    if result.status not in (ExecStatus.COMMAND_OK, ExecStatus.TUPLES_OK):
        failure = psycopg.OperationalError if session.broken else psycopg.DatabaseError
        raise failure(result.get_error_message())
    return result.get_value(0, 0) if result.ntuples else None
