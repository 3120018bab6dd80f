"""A store that `tactful serve` holds, with the calls of a local one, made from the table of routes."""

import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote
from zoneinfo import ZoneInfo

import httpx2
import pydantic
from pydantic_core import PydanticSerializationError, to_json

from tactful import forks
from tactful.access.model import Limits
from tactful.errors import Conflict, Error, Forbidden, InvalidInput, NotFound, Unavailable
from tactful.http.bearer import Bearer
from tactful.http.routes import ROUTES
from tactful.http.wire import PREFER_RESULT, Route
from tactful.inputs import Name, checked, clean
from tactful.sources.results import Import
from tactful.storage.tokens import Token
from tactful.store import Store
from tactful.view import View

_ERRORS = {401: Forbidden, 403: Forbidden, 404: NotFound, 409: Conflict, 421: Forbidden, 429: Unavailable}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_RETRIES = 3
_WHOAMI, _TIMEZONE = (route for route in ROUTES if route.owner is Bearer)


def connect(url: str, token: str | None = None, *, timeout: float = 300) -> "Remote":
    """Use the server at `url`. `token` defaults to `TACTFUL_TOKEN`. Nothing is sent until a call."""
    token = (token or os.environ.get("TACTFUL_TOKEN", "")).strip()
    if not token or not (token.isascii() and token.isprintable()):
        message = "Give a token (--token or TACTFUL_TOKEN). `tactful token create` makes one."
        raise InvalidInput(message, code="token_required")
    return Remote(_Line(url, token, timeout))


class _Line:
    """The connections to one server, for one token."""

    def __init__(self, url: str, token: str, timeout: float) -> None:
        try:
            self.url = httpx2.URL(url)
        except (httpx2.InvalidURL, TypeError):
            self.url = httpx2.URL()
        if (
            self.url.scheme not in ("http", "https")
            or not self.url.host
            or self.url.query
            or self.url.userinfo
        ):
            raise InvalidInput("url: give the server's address, such as http://127.0.0.1:8377.")
        self._token, self._timeout = token, timeout
        self.client = self._connect()
        forks.watch(self)

    def after_fork(self) -> None:
        """On a connection shared with the parent, each could read the other's answer."""
        if not self.client.is_closed:
            self.client = self._connect()

    def _connect(self) -> httpx2.Client:
        return httpx2.Client(
            base_url=self.url,
            headers={
                "Authorization": f"Bearer {self._token}",
                "Content-Type": "application/json",
                "Prefer": PREFER_RESULT,
            },
            timeout=httpx2.Timeout(self._timeout, connect=min(self._timeout, 10)),
            # A proxy from the environment would see the token, and could not reach this machine anyway.
            trust_env=self.url.host not in _LOOPBACK,
        )

    @cached_property
    def token(self) -> Token:
        token: Token = self.call(_WHOAMI, {})
        return token

    def call(self, route: Route, given: Mapping[str, Any]) -> Any:
        unsent = route.signature.parameters.keys() - route.fields.keys() - route.renamed.keys()
        values = route.validate({name: value for name, value in given.items() if name not in unsent})
        with self._translating():
            response = self._send(route, dict(values), given["content"].read() if route.upload else None)
            if route.streams:
                return self._pieces(route, response)
            content = response.read()
            return None if response.status_code == 204 else route.unpack(content)

    def _send(self, route: Route, values: dict[str, Any], file: bytes | None) -> httpx2.Response:
        if self.client.is_closed:
            raise Unavailable("The connection is closed. Connect again.", code="closed")
        # A dot is escaped too, or an id of ".." would name another path.
        parts = {
            name: quote(clean(str(values.pop(name))), safe="").replace(".", "%2E") for name in route.in_path
        }
        sent: dict[str, Any] = (
            {"content": _json(values)}
            if route.has_body
            else {"params": list(route.to_query(values)), "content": file}
        )
        request = self.client.build_request(route.verb, route.path.format_map(parts), **sent)
        for retries_left in range(_RETRIES, -1, -1):
            response = self.client.send(request, stream=True)
            if response.status_code in (route.status, 200):
                return response
            response.read()
            if response.status_code != 429 or not retries_left:
                break
            time.sleep(1)  # A request over the rate limit was not carried out, so it is safe to repeat.
        raise self._error(response.status_code, response.text)

    def _pieces(self, route: Route, response: httpx2.Response) -> Iterator[Any]:
        with self._translating(), closing(response):
            for event in httpx2.EventSource(response, max_event_size=None):
                if event.event == "error":
                    raise self._error(_Problem.model_validate_json(event.data).status, event.data)
                if event.event == "piece":
                    yield json.loads(event.data)["text"]
                if event.event == "result":
                    yield route.unpack(event.data)
                    return
        raise Unavailable(f"The stream from {self.url} ended early.", code="unreachable")

    def _error(self, status: int, body: str) -> Error:
        try:
            problem = _Problem.model_validate_json(body)
        except pydantic.ValidationError:
            return Unavailable(f"{self.url} answered {status}, and not as Tactful does.", code="bad_response")
        kind = _ERRORS.get(status, InvalidInput if status < 500 else Unavailable)
        return kind(problem.detail, code=problem.code)

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except httpx2.TimeoutException as error:
            raise Unavailable(f"{self.url} did not answer in time.", code="timed_out") from error
        except httpx2.InvalidURL:
            raise InvalidInput("The arguments are too long to send in a URL.") from None
        except httpx2.HTTPError as error:
            message = f"Cannot reach {self.url} ({error}). Is `tactful serve` running?"
            raise Unavailable(message, code="unreachable") from error
        except pydantic.ValidationError:
            message = f"{self.url} did not answer as this version of Tactful does."
            raise Unavailable(message, code="bad_response") from None


class _Problem(pydantic.BaseModel):
    status: int
    code: str
    detail: str


def _json(values: dict[str, Any]) -> bytes:
    try:
        # What cannot be JSON lies in the parts of a message that are not stored, such as `tool_calls`.
        return to_json(values, fallback=lambda _: None, bytes_mode="base64")
    except PydanticSerializationError:
        return to_json(_cleaned(values), fallback=lambda _: None, bytes_mode="base64")


def _cleaned(value: Any) -> Any:
    if isinstance(value, dict):
        return {_cleaned(name): _cleaned(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_cleaned, value))
    return clean(value) if isinstance(value, str) else value


class _Caller:
    def __init__(self, line: _Line, where: Mapping[str, str] | None = None) -> None:
        self._line, self._where = line, where or {}


if TYPE_CHECKING:  # The calls are attached below; this tells type checkers and editors about them.
    from tactful.store import Store as _StoreCalls
    from tactful.view import View as _ViewCalls
else:
    _ViewCalls = _StoreCalls = object


class RemoteView(_Caller, _ViewCalls):
    """A view on a server. Safe to share between threads."""

    @property
    def person(self) -> str:
        return self._where.get("person") or self._line.token.person

    @property
    def room(self) -> str | None:
        return self._where.get("room")

    @property
    def project(self) -> str | None:
        return self._where.get("project")

    def _in_project(self, project: str) -> "RemoteView":
        return RemoteView(self._line, {**self._where, "project": project})

    @property
    def _limits(self) -> Limits:
        return self._line.token.limits

    def _timezone(self) -> ZoneInfo:
        return ZoneInfo(self._line.call(_TIMEZONE, {}))

    tools = View.tools

    def __repr__(self) -> str:
        return f"RemoteView({self._where.get('person')!r}, room={self.room!r})"


class RemoteStore(_Caller, _StoreCalls):
    """A store on a server. Its own calls, such as `set_room`, need a host token."""

    @checked
    def view(  # type: ignore[override]
        self, person: Name | None = None, room: Name | None = None, *, project: Name | None = None
    ) -> RemoteView:
        """A view of the token's own person or, with a host token, of anyone."""
        where = {"person": person, "room": room, "project": project}
        return RemoteView(self._line, {name: value for name, value in where.items() if value is not None})

    def import_history(self, path: str | Path, person: str, **options: Any) -> Import:
        """Upload a file or a zip from this machine, and store what is new in it."""
        try:
            with Path(path).expanduser().open("rb") as content:
                return self.import_upload(content, Path(path).name, person, **options)
        except (OSError, ValueError) as error:
            why = (
                "A server takes a file or a zip" if Path(path).is_dir() else getattr(error, "strerror", error)
            )
            raise InvalidInput(f"Cannot upload {path}: {why}.", code="unreadable_source") from None

    def whoami(self) -> Token:
        """Ask the server about the token: its person, its limits and its expiry."""
        token: Token = self._line.call(_WHOAMI, {})
        return token

    def close(self) -> None:
        self._line.client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self._line.url)!r})"


class Remote(RemoteView, RemoteStore):  # type: ignore[misc]
    """A store on a server that is also the view of the token's person, alone.

    Where both have a call, such as `cleanup`, this is the view's, and the other is on `store`.
    """

    @property
    def store(self) -> RemoteStore:
        return RemoteStore(self._line)

    __repr__ = RemoteStore.__repr__


def _method(route: Route) -> Callable[..., Any]:
    @wraps(route.function)
    def call(self: _Caller, /, *args: Any, **kwargs: Any) -> Any:
        try:
            bound = route.signature.bind(*args, **kwargs)
        except TypeError as error:
            raise InvalidInput(f"{route.name}: {error}.") from None
        values: dict[str, Any] = {}
        for name, value in bound.arguments.items():
            keywords = route.signature.parameters[name].kind.name == "VAR_KEYWORD"
            if keywords and route.owner is View and (taken := value.keys() & {"person", "room", "project"}):
                raise InvalidInput(f"{min(taken)}: unknown name.")  # The view alone says who and where.
            values |= value if keywords else {route.renamed.get(name, name): value}
        return self._line.call(route, {**values, **self._where})

    return call


def _local_only(name: str) -> Callable[..., Any]:
    def call(*_: object, **__: object) -> None:
        raise InvalidInput(f"`{name}` needs the database itself, not a server's URL.", code="local_only")

    return call


def _attach_calls() -> None:
    for route in ROUTES:
        if route.owner is not Bearer:
            setattr(RemoteView if route.owner is View else RemoteStore, route.name, _method(route))
    for name in set(dir(Store)) - set(dir(RemoteStore)):
        if not name.startswith("_") and callable(getattr(Store, name)):
            setattr(RemoteStore, name, _local_only(name))
    Remote.room = RemoteStore.room  # type: ignore[assignment, method-assign]


_attach_calls()
