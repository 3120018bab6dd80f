"""One signed-in request, and how pages are declared."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar

import jinja2
from starlette.datastructures import FormData, QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from tactful.access.model import EVERY_PROJECT
from tactful.errors import Error, Forbidden
from tactful.http import problems
from tactful.http.bearer import Bearer
from tactful.http.console.importing import Imports
from tactful.http.console.language import Language, Refusal
from tactful.http.console.names import Names
from tactful.http.console.rendering import url
from tactful.http.console.sessions import Session
from tactful.inputs import clean
from tactful.store import Store
from tactful.view import View

T = TypeVar("T")

ROWS_A_PAGE = 50
_OWN_ADDRESS = re.compile(r"/(?:[a-z][\w/-]*)?(?:\?[\w%=&+.~*-]*)?", re.ASCII)


def own_address(wanted: str, otherwise: str = "/") -> str:
    """An address to go on to, if it is one of the console's."""
    return wanted if _OWN_ADDRESS.fullmatch(wanted) else otherwise


@dataclass(frozen=True, slots=True)
class Slice(Generic[T]):
    rows: Sequence[T]
    total: int


@dataclass
class Visit:
    request: Request
    bearer: Bearer
    session: Session
    templates: jinja2.Environment
    language: Language
    zone: tzinfo | None
    imports: Imports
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
        """Whose view was asked for, and in which room and project. The token decides whether it opens."""
        return {name: self.query[name] for name in ("as", "in", "project") if self.query.get(name)}

    def view_of(self, person: str | None, room: str | None) -> View:
        return self.bearer.view(person, room, self.seat.get("project", EVERY_PROJECT))

    @property
    def view(self) -> View:
        return self.view_of(self.seat.get("as"), self.seat.get("in"))

    @cached_property
    def names(self) -> Names:
        view = self.bearer.view(None, None, EVERY_PROJECT)
        with suppress(Error):  # The page that refuses a seat needs names too.
            view = self.bearer.view(self.seat.get("as"), None, EVERY_PROJECT)
        return Names(view, self.host, self.language)

    def say(self, text: str, /, **values: Any) -> str:
        return self.language.say(text, **values)

    def pick(self, name: str, what: Literal["person", "room"]) -> str | None:
        """The known person or room that a field names, or the new person named beside it."""
        if new := self.word(f"new_{name}"):
            return self.names.fresh(f"new_{name}", what, new)
        typed = self.text(name, self.query.get(name, ""))
        return self.names.known(name, what, typed) if typed.strip() else None

    def someone(self, name: str) -> str:
        if (person := self.pick(name, "person")) is None:
            raise Refusal(name, self.say("Choose a person."))
        return person

    @property
    def back(self) -> str | None:
        """The list that led here, with its search and its place."""
        return own_address(self.text("back", self.query.get("back", "")), "") or None

    def is_wrong(self, name: str) -> bool:
        """Whether the error is about this field."""
        return getattr(self.error, "field", str(self.error).partition(":")[0]) == name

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
            raise Refusal(name, self.say("The address has a mistake in it."))
        return int(value)

    def midnight(self, name: str, day: str | None, *, after: bool = False) -> datetime | None:
        """The start of a day, or with `after` its end, in the zone that the console shows times in."""
        if day is None:
            return None
        try:
            start = datetime.combine(date.fromisoformat(day) + timedelta(after), time(), self.zone)
            return start.astimezone(self.zone)
        except (ValueError, OverflowError, OSError):
            raise Refusal(name, self.say("Give a date, such as 2026-03-14.")) from None

    def period(self) -> dict[str, Any]:
        return {
            "since": self.midnight("since", self.asked("since")),
            "until": self.midnight("until", self.asked("until"), after=True),
        }

    def slice(self, rows: Sequence[T]) -> Slice[T]:
        start = self.number("offset")
        return Slice(rows[start : start + ROWS_A_PAGE], len(rows))

    def render(self, template: str, /, **values: Any) -> Response:
        outcome = self.session.outcome.copy()
        self.session.outcome.clear()
        page = self.templates.get_template(template).render(
            values, visit=self, token=self.bearer.token, outcome=outcome, ROWS_A_PAGE=ROWS_A_PAGE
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
    shown_here: bool = False
    """That page has the same address."""


class Pages(list[Page]):
    def get(self, path: str) -> Callable[[Handler], Handler]:
        return self._declaring("GET", path, None)

    def post(self, path: str, *, back: Handler | None) -> Callable[[Handler], Handler]:
        return self._declaring("POST", path, back)

    def _declaring(self, verb: str, path: str, back: Handler | None) -> Callable[[Handler], Handler]:
        def declare(handle: Handler) -> Handler:
            self.append(Page(verb, path, handle, back, any(one.path == path for one in self)))
            return handle

        return declare
