"""The routes under /v1."""

import asyncio
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from io import BytesIO
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Match
from starlette.routing import Route as StarletteRoute
from starlette.types import Receive, Scope, Send

from tactful.engine.reader import not_found
from tactful.errors import Error, Forbidden, InvalidInput
from tactful.http import problems
from tactful.http.bearer import Bearer
from tactful.http.gate import Gate
from tactful.http.routes import ROUTES
from tactful.http.wire import PENDING, PREFER_RESULT, Route, parse_json
from tactful.records import Erasure
from tactful.store import Store
from tactful.view import View

_SMALL_BODY = 2**16


class Threads(NamedTuple):
    quick: Executor
    slow: Executor


def routes(gate: Gate, threads: Threads) -> list[StarletteRoute]:
    by_path: dict[str, dict[str, Route]] = {}
    for route in ROUTES:
        by_path.setdefault(route.path, {})[route.verb] = route
    return [_Path(path, _Endpoint(gate, threads, by_verb)) for path, by_verb in by_path.items()]


class _Path(StarletteRoute):
    """Matches the path as it was sent, since an id may hold a slash or be empty."""

    def __init__(self, path: str, endpoint: "_Endpoint") -> None:
        super().__init__(path, endpoint)
        self._parts = path.encode().split(b"/")
        self._start = path.partition("{")[0].encode()

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        if scope["type"] != "http" or not scope["raw_path"].startswith(self._start):
            return Match.NONE, {}
        sent = scope["raw_path"].split(b"/")
        if len(sent) != len(self._parts):
            return Match.NONE, {}
        found = {}
        for part, given in zip(self._parts, sent, strict=True):
            if part.startswith(b"{"):
                found[part[1:-1].decode()] = unquote(given)
            elif part != given:
                return Match.NONE, {}
        return Match.FULL, {"endpoint": self.endpoint, "path_params": found, "route": self}


class _Endpoint:
    def __init__(self, gate: Gate, threads: Threads, by_verb: Mapping[str, Route]) -> None:
        self._gate, self._threads, self._by_verb = gate, threads, by_verb

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if (route := self._by_verb.get(request.method)) is None:
            allowed = ", ".join(self._by_verb)
            response = problems.response(InvalidInput(f"Use {allowed}.", code="method_not_allowed"))
            response.headers["Allow"] = allowed
        else:
            loop, bearer, headers = asyncio.get_running_loop(), None, request.headers
            # Most requests take one trip to a thread. A long body is read only for someone with a token.
            if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _SMALL_BODY:
                bearer = await loop.run_in_executor(self._threads.quick, self._gate.bearer, request)
            body = await request.body()
            threads = self._threads.slow if route.slow else self._threads.quick
            response = await loop.run_in_executor(threads, self._answer, route, request, body, bearer)
        await response(scope, receive, send)

    def _answer(self, route: Route, request: Request, body: bytes, bearer: Bearer | None) -> Response:
        bearer = bearer or self._gate.bearer(request)
        target, values = _prepare(route, bearer, request, body)
        person = target.person if route.owner is View else None
        values |= {name: values.pop(other) for name, other in route.renamed.items() if other in values}
        try:
            with bearer.acting():
                result = getattr(target, route.name)(**values)
        except Forbidden as error:
            if (route.name, error.code) == ("forget", "owner_only"):
                raise not_found() from None
            raise
        if route.streams:
            unbuffered = {"X-Accel-Buffering": "no"}  # For nginx in front.
            return StreamingResponse(_events(route, result, person), 200, unbuffered, "text/event-stream")
        if route.status != 204:
            return Response(route.pack(result, person), route.status, media_type="application/json")
        if not isinstance(result, Erasure):
            return Response(status_code=204)
        if values.get("dry_run") or PREFER_RESULT in request.headers.get("prefer", ""):
            return Response(route.pack(result, person), media_type="application/json")
        return Response(status_code=204, headers={PENDING: "true"} if result.pending else None)


def _prepare(route: Route, bearer: Bearer, request: Request, body: bytes) -> tuple[Any, dict[str, Any]]:
    """What the call is made on, and its arguments."""
    writing = route.verb != "GET"
    target = bearer.store(writing=writing) if route.owner is Store and not route.personal else bearer
    if route.personal:
        bearer.require_whole(writing=writing)
    given = _arguments(route, request, b"" if route.upload else body)
    values = route.validate({"person": bearer.token.person, **given} if route.upload else given)
    if route.owner is View:
        return bearer.view(*(values.pop(name, None) for name in ("person", "room", "project"))), values
    if "path" in values and not (values["path"].is_absolute() or values["path"].parts[:1] == ("~",)):
        raise InvalidInput("path: give an absolute path on the server's machine.")
    if route.upload:
        values["content"] = BytesIO(body)
    if values.get("as_rooms"):  # It makes rooms, and speaks for other people.
        target = bearer.store(writing=writing)
    elif route.personal:
        target, values["person"] = bearer.store_for(values.get("person"), writing=writing)
    return target, values


def query_of(request: Request) -> list[tuple[str, str]]:
    try:
        return parse_qsl(request.scope["query_string"].decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise InvalidInput("The query string is not UTF-8.") from None


def _arguments(route: Route, request: Request, body: bytes) -> dict[str, Any]:
    """The path's, the query's and the body's, together. None is ever ignored."""
    try:
        values = parse_json(body.decode("utf-8-sig"), "body") if body else {}
    except UnicodeDecodeError:
        raise InvalidInput("body: is not UTF-8.", code="invalid_json") from None
    for others in (route.from_query(query_of(request)), request.path_params):
        for name, value in others.items():
            if values.setdefault(name, value) != value:
                raise InvalidInput(f"{name[:200]}: is given twice, with different values.")
    return values


def _events(route: Route, pieces: Iterator[Any], person: str | None) -> Iterator[bytes]:
    def event(name: str, data: bytes) -> bytes:
        return b"event: %s\ndata: %s\n\n" % (name.encode(), data)

    yield event("start", to_json({"person": person}))
    try:
        for piece in pieces:
            if isinstance(piece, str):
                yield event("piece", to_json({"text": piece}))
            else:
                yield event("result", route.pack(piece, person))
    except Exception as error:
        yield event("error", problems.body(error if isinstance(error, Error) else problems.unexpected(error)))
