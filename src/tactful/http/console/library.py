"""Finding and adding memories, and two views side by side."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from starlette.responses import Response

from tactful.errors import Error, InvalidInput
from tactful.http.console.visit import Pages, Visit
from tactful.records import Memory
from tactful.view import View

pages = Pages()

_PAGE = 25
_FILTERS = ("scope", "speaker", "session", "agent")


def tags_of(typed: str) -> list[str]:
    return [tag.strip() for tag in re.split("[,，]", typed) if tag.strip()]


@pages.get("/library")
def library(visit: Visit) -> Response:
    view = visit.view
    try:
        found, following = _find(visit, view)
    except InvalidInput as error:
        visit.error, visit.failed, found, following = error, "search", [], None
    narrowed = [*_FILTERS, "kind", "tag", "since", "until", "archived"]
    return visit.render(
        "library.html", found=found, following=following, filtered=any(map(visit.asked, narrowed))
    )


def _find(visit: Visit, view: View) -> tuple[Sequence[Memory], str | None]:
    """One page, and the address of the next."""
    filters: dict[str, Any] = {name: visit.asked(name) for name in _FILTERS} | visit.period()
    filters |= {f"{name}s": [visit.asked(name)] for name in ("kind", "tag") if visit.asked(name)}
    if visit.asked("archived"):
        filters["archived"] = True
    if visit.asked("sort"):
        filters["sort"] = visit.asked("sort")
    if not (query := visit.asked("q")):
        page = view.list(limit=_PAGE, cursor=visit.asked("cursor"), **filters)
        return page, page.cursor and visit.here(cursor=page.cursor)
    offset = visit.number("offset")
    filters["method"] = visit.asked("method") or "hybrid"
    hits = view.recall(query, limit=_PAGE, offset=offset, reach="here", explain=True, **filters)
    return hits, visit.here(offset=offset + _PAGE) if len(hits) == _PAGE else None


@pages.get("/library/new")
def new(visit: Visit) -> Response:
    return visit.render("new.html")


@pages.post("/library/new", back=new)
def add(visit: Visit) -> Response:
    view = visit.bearer.view(visit.seat.get("as"), visit.word("room"))
    fields = {name: visit.word(name) for name in ("kind", "title", "key", "sensitivity", "agent", "ttl")}
    memory = view.remember(visit.text("text"), tags=tags_of(visit.text("tags")), **fields)
    # Its owner alone can see it wherever it was put.
    return visit.done(visit.link(f"/memories/{memory.id}", **{"in": None}), "Remembered.")


@dataclass(slots=True)
class _Side:
    name: str
    person: str
    room: str | None
    view: View | None = None
    error: Error | None = None
    total: int = 0
    found: Sequence[Memory] = ()
    apart: set[str] = field(default_factory=set)
    """Those of `found` that the other side cannot see."""


@pages.get("/view-as")
def view_as(visit: Visit) -> Response:
    sides = [_side(visit, name) for name in ("left", "right")]
    for side, other in (sides, sides[::-1]):
        if other.view:
            ids = [memory.id for memory in side.found]
            side.apart = set(ids) - {memory.id for memory in (*other.found, *other.view.get_many(ids))}
    rooms = host.rooms()[:200] if (host := visit.host) else []
    people = sorted({person for room in rooms for person in (room.members or ())[:50]})[:200]
    return visit.render("view_as.html", sides=sides, rooms=[room.id for room in rooms], people=people)


def _side(visit: Visit, name: str) -> _Side:
    side = _Side(
        name, visit.query.get(name) or visit.bearer.token.person, visit.query.get(f"{name}_room") or None
    )
    try:
        view, query = visit.bearer.view(side.person, side.room), visit.asked("q")
        side.found = view.recall(query, limit=_PAGE) if query else view.list(limit=_PAGE)
        side.view, side.total = view, view.stats().total
    except Error as error:
        side.error = error
    return side
