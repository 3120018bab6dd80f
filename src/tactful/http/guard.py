"""What every request passes through: Host, Origin and size checks, security headers, and its count."""

import ipaddress
import logging
import socket
import time
from collections.abc import Callable
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tactful.errors import Error, Forbidden, InvalidInput
from tactful.http import problems
from tactful.http.gate import Options

log = logging.getLogger("tactful.access")

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    b"content-security-policy": _POLICY.encode(),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cache-control": b"no-store",
}
_VERBS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}

Observer = Callable[[str, str, int, float], None]


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name == "localhost"


@lru_cache(maxsize=64)
def _hostname(authority: str) -> str:
    try:
        return "" if "@" in authority else urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


class Guard:
    def __init__(self, app: ASGIApp, options: Options, observe: Observer) -> None:
        self._app, self._options, self._observe = app, options, observe
        self._public = not is_loopback(options.host)
        self._named = {_hostname(name) or name for name in options.allowed_hosts}
        self._hosts = {"localhost", "127.0.0.1", "::1", options.host.lower(), *self._named}
        if self._public:
            self._hosts.add(socket.gethostname().lower())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        status, received, start = 0, 0, time.perf_counter()

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            self._check_size(received)
            return message

        async def secured(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], message.get("headers", [])
                own = dict(headers)
                message["headers"] = [*headers, *(one for one in _HEADERS.items() if one[0] not in own)]
            await send(message)

        try:
            self._check(dict(scope["headers"]))
            await self._app(scope, limited, secured)
        except ClientDisconnect:
            return
        except Exception as error:
            known = error if isinstance(error, Error) else problems.unexpected(error)
            if not status:
                await problems.response(known)(scope, receive, secured)
        self._record(scope, status, time.perf_counter() - start)

    def _check(self, headers: dict[bytes, bytes]) -> None:
        host = headers.get(b"host", b"").decode("latin-1").lower()
        name = _hostname(host)
        # A page can point its own name at this machine, but an address cannot be pointed anywhere.
        if name not in self._hosts and not (self._public and _address(name)):
            message = "This server does not answer to that Host. Start it with `--allow-host NAME`."
            raise Forbidden(message, code="host_not_allowed")
        if (origin := headers.get(b"origin")) is not None and not self._trusts(
            origin.decode("latin-1"), host
        ):
            message = "Pages of that Origin may not call this server. Start it with `--allow-origin URL`."
            raise Forbidden(message, code="origin_not_allowed")
        if (length := headers.get(b"content-length", b"")).isdigit():
            self._check_size(int(length))

    def _trusts(self, origin: str, host: str) -> bool:
        authority = origin.lower().partition("://")[2]
        # Behind a proxy that rewrites Host, the console's own pages come from an allowed name.
        return authority == host or authority in self._named or origin in self._options.allowed_origins

    def _check_size(self, size: int) -> None:
        if size > self._options.max_body:
            message = f"The body is over the limit of {self._options.max_body:,} bytes. Send smaller batches."
            raise InvalidInput(message, code="body_too_large")

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        """By the route's pattern only: a path or a query may hold people's words."""
        verb = scope["method"] if scope["method"] in _VERBS else "OTHER"
        pattern = getattr(scope.get("route"), "path_format", "other")
        self._observe(verb, pattern, status, seconds)
        if self._options.access_log:
            log.info("%s %s %d %.1f ms", verb, pattern, status, seconds * 1000)
