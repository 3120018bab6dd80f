"""One signed-in request, and how pages are declared."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any, Generic, TypeVar

import jinja2
from starlette.datastructures import FormData, QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from tactful.errors import Error, Forbidden, InvalidInput
from tactful.http import problems
from tactful.http.bearer import Bearer
from tactful.http.console.rendering import url
from tactful.http.console.sessions import Session
from tactful.inputs import clean
from tactful.store import Store
from tactful.view import View

T = TypeVar("T")

_ROWS_A_PAGE = 50


@dataclass(frozen=True, slots=True)
class Slice(Generic[T]):
    rows: Sequence[T]
    next: str | None


@dataclass(slots=True)
class Visit:
    request: Request
    bearer: Bearer
    session: Session
    templates: jinja2.Environment
    zone: tzinfo | None
    form: FormData = field(default_factory=FormData)
    error: Error | None = None
    failed: str | None = None
    """The name of the form that `error` belongs beside."""

    @property
    def query(self) -> QueryParams:
        return self.request.query_params

    @property
    def id(self) -> str:
        """What the page is about. People and rooms are named in the query: their ids may hold a slash."""
        return str(self.request.path_params.get("id") or self.query.get("id", ""))

    @property
    def seat(self) -> dict[str, str]:
        """Whose view was asked for, and in which room. The token decides whether it opens."""
        return {name: self.query[name] for name in ("as", "in") if self.query.get(name)}

    @property
    def view(self) -> View:
        return self.bearer.view(self.seat.get("as"), self.seat.get("in"))

    @property
    def host(self) -> Store | None:
        """The store, if this token may read it, for the parts of a page that others go without."""
        return allowed(lambda: self.bearer.store(writing=False))

    def link(self, path: str, /, **query: Any) -> str:
        """An address that keeps to this view."""
        return url(path, **{**self.seat, **query})

    def here(self, **changes: Any) -> str:
        return url(self.request.url.path, **{**self.query, **changes})

    def text(self, name: str, default: str = "") -> str:
        """A field as it was typed. Browsers send each line break as CRLF."""
        value = self.form.get(name)
        return value.replace("\r\n", "\n") if isinstance(value, str) else default

    def word(self, name: str) -> Any:
        """A one-line field, or None if it is blank. The call that takes it validates it."""
        return self.text(name).strip() or None

    def lines(self, name: str) -> list[str]:
        return [line.strip() for line in self.text(name).split("\n") if line.strip()]

    def asked(self, name: str) -> Any:
        """As `word`, from the query."""
        return self.query.get(name, "").strip() or None

    def number(self, name: str, default: int = 0) -> int:
        value = self.query.get(name) or str(default)
        if not value.isdecimal() or len(value) > 9:
            raise InvalidInput(f"{name}: must be a whole number.")
        return int(value)

    def midnight(self, name: str, day: str | None, *, after: bool = False) -> datetime | None:
        """The start of a day, or with `after` its end, in the zone that the console shows times in."""
        if day is None:
            return None
        try:
            start = datetime.combine(date.fromisoformat(day) + timedelta(after), time(), self.zone)
            return start.astimezone(self.zone)
        except (ValueError, OverflowError, OSError):
            raise InvalidInput(f"{name}: must be a date, such as 2026-03-14.") from None

    def period(self) -> dict[str, Any]:
        return {
            "since": self.midnight("since", self.asked("since")),
            "until": self.midnight("until", self.asked("until"), after=True),
        }

    def slice(self, rows: Sequence[T]) -> Slice[T]:
        end = self.number("offset") + _ROWS_A_PAGE
        return Slice(rows[end - _ROWS_A_PAGE : end], self.here(offset=end) if end < len(rows) else None)

    def render(self, template: str, /, **values: Any) -> Response:
        outcome = self.session.outcome.copy()
        self.session.outcome.clear()
        page = self.templates.get_template(template).render(
            values, visit=self, token=self.bearer.token, outcome=outcome
        )
        return HTMLResponse(clean(page), problems.status_of(self.error) if self.error else 200)

    def done(self, to: str, notice: str, **outcome: Any) -> Response:
        """Answer a form with a redirect, so that reloading does not send it again."""
        self.session.outcome.update(outcome, notice=notice)
        return RedirectResponse(to, 303)


def allowed(read: Callable[[], T]) -> T | None:
    with suppress(Forbidden):
        return read()
    return None


Handler = Callable[[Visit], Response]


@dataclass(frozen=True, slots=True)
class Page:
    verb: str
    path: str
    handle: Handler
    back: Handler | None = None
    """For a form, the page that holds it, which is shown again if it fails."""


class Pages(list[Page]):
    def get(self, path: str) -> Callable[[Handler], Handler]:
        return self._declaring("GET", path, None)

    def post(self, path: str, *, back: Handler | None) -> Callable[[Handler], Handler]:
        return self._declaring("POST", path, back)

    def _declaring(self, verb: str, path: str, back: Handler | None) -> Callable[[Handler], Handler]:
        def declare(handle: Handler) -> Handler:
            self.append(Page(verb, path, handle, back))
            return handle

        return declare
