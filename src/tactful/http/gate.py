"""Who gets in, and how often."""

import threading
import time
from dataclasses import dataclass

from starlette.requests import HTTPConnection

from tactful.errors import Forbidden, Unavailable
from tactful.http.bearer import Bearer
from tactful.storage.tokens import Token
from tactful.store import Store

_BURST_SECONDS = 10
_FAILURES_A_SECOND = 100
_MAX_KEYS = 10_000


@dataclass(frozen=True, slots=True)
class Options:
    host: str = "127.0.0.1"
    """The address that the server listens on."""
    allowed_hosts: tuple[str, ...] = ()
    allowed_origins: tuple[str, ...] = ()
    max_body: int = 64 * 2**20
    rate_limit: float = 2_000
    """Requests a second for each token, with bursts of ten seconds' worth."""
    access_log: bool = False
    person: str = "local"
    """Whom the console's sign-in link is for."""


class Buckets:
    """A token bucket for each key."""

    def __init__(self, rate: float) -> None:
        self._rate, self._size = rate, max(rate * _BURST_SECONDS, 1)
        self._levels: dict[str, tuple[float, float]] = {}
        self._lock = threading.Lock()

    def spend(self, key: str) -> None:
        with self._lock:
            now = time.monotonic()
            level, then = self._levels.pop(key, (self._size, now))
            level = min(self._size, level + (now - then) * self._rate)
            self._levels[key] = (level - 1 if level >= 1 else level, now)
            if len(self._levels) > _MAX_KEYS:
                del self._levels[next(iter(self._levels))]
        if level < 1:
            message = f"Over the limit of {self._rate:g} requests a second. Wait, or send batches."
            raise Unavailable(message, code="rate_limited")


class Gate:
    """Its methods read the database, so call them in a thread."""

    def __init__(self, store: Store, options: Options) -> None:
        self.store, self.options = store, options
        self._requests = Buckets(options.rate_limit)
        self._failures = Buckets(min(options.rate_limit, _FAILURES_A_SECOND))

    def bearer(self, request: HTTPConnection) -> Bearer:
        """The holder of the request's `Authorization: Bearer` token."""
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secret.strip():
            self.count_failure(request)
            message = "Send `Authorization: Bearer TOKEN`. `tactful token create` makes a token."
            raise Forbidden(message, code="token_required")
        return self.with_secret(request, secret.strip())

    def with_secret(self, request: HTTPConnection, secret: str) -> Bearer:
        try:
            token = self.store.authenticate(secret)
        except Forbidden:
            self.count_failure(request)
            raise
        return self.admit(token)

    def admit(self, token: Token) -> Bearer:
        """Count a request against a token that was just read from the store."""
        if token.state != "active":
            raise Forbidden(f"The token is {token.state}.", code="invalid_token")
        self._requests.spend(token.id)
        return Bearer(self.store, token)

    def count_failure(self, request: HTTPConnection) -> None:
        """Failures are limited by address and on their own, so that they lock out nobody with a token."""
        self._failures.spend(request.client.host if request.client else "")
