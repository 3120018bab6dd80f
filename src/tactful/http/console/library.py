"""Finding and adding memories."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from starlette.responses import Response

from tactful.access.model import EVERY_PROJECT
from tactful.errors import InvalidInput
from tactful.http.console.visit import ROWS_A_PAGE, Pages, Visit
from tactful.inputs import MAX_ITEMS
from tactful.records import Memory

pages = Pages()

_PLAIN_FILTERS = ("scope", "sensitivity", "speaker", "session", "agent")
_NARROWING = (*_PLAIN_FILTERS, "kind", "tag", "room", "since", "until", "archived")


def tags_of(typed: str) -> list[str]:
    return [tag.strip() for tag in re.split("[,，]", typed) if tag.strip()]


@dataclass(frozen=True, slots=True)
class Found:
    memories: Sequence[Memory] = ()
    total: int = 0
    partial: bool = False


def find(visit: Visit, offset: int, limit: int) -> Found:
    """What the search and the filters in the address select."""
    filters: dict[str, Any] = {name: visit.asked(name) for name in _PLAIN_FILTERS} | visit.period()
    filters |= {f"{name}s": [visit.asked(name)] for name in ("kind", "tag") if visit.asked(name)}
    if room := visit.asked("room"):
        filters["rooms"] = [room]
    if visit.asked("archived"):
        filters["archived"] = visit.asked("archived")
    sort = visit.asked("sort")
    if query := visit.asked("q"):
        exact = bool(visit.asked("exact"))
        hits = visit.view.search(query, limit=limit, offset=offset, sort=sort, words_only=exact, **filters)
        return Found(hits, hits.total, hits.partial)
    page = visit.view.list(limit=limit, offset=offset, sort=sort or "time", **filters)
    return Found(page, page.total)


@pages.get("/library")
def library(visit: Visit) -> Response:
    view, offset, query = visit.view, visit.number("offset"), visit.asked("q")
    try:
        found = find(visit, offset, ROWS_A_PAGE)
    except InvalidInput as error:
        visit.error, visit.failed, found = error, "search", Found()
    allowed = view.permissions([one.id for one in found.memories])
    return visit.render(
        "library.html",
        found=found,
        forgettable={id for id, acts in allowed.items() if "forget" in acts},
        conversations=view.conversations(query[:200], limit=3) if query and not offset else [],
        facets=view.facets(),
        projects=visit.bearer.view(visit.seat.get("as"), visit.seat.get("in"), EVERY_PROJECT).projects(),
        filtered=any(map(visit.asked, _NARROWING)),
        MOST_AT_ONCE=MAX_ITEMS,
    )


@pages.get("/library/new")
def new(visit: Visit) -> Response:
    return visit.render("new.html")


@pages.post("/library/new", back=new)
def add(visit: Visit) -> Response:
    view = visit.view_of(visit.seat.get("as"), visit.pick("room", "room"))
    fields = {name: visit.word(name) for name in ("kind", "title", "key", "sensitivity", "agent", "ttl")}
    memory = view.remember(visit.text("text"), tags=tags_of(visit.text("tags")), **fields)
    # Its owner alone can see it wherever it was put.
    return visit.done(visit.link(f"/memories/{memory.id}", **{"in": None}), visit.say("Remembered."))
