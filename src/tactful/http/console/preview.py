"""What a model would be told, and two views side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from starlette.responses import Response

from tactful.errors import Error
from tactful.http.console.visit import Pages, Visit
from tactful.records import Memory
from tactful.view import View

pages = Pages()

_COMPARED, _KEPT_OUT = 25, 5


@pages.get("/preview")
def preview(visit: Visit) -> Response:
    values: dict[str, Any] = {"explanation": None, "kept_out": []}
    try:
        if message := visit.text("message").strip():
            values = _explain(visit, message)
    except Error as error:
        visit.error, visit.failed = error, "preview"
    return visit.render("preview.html", **values)


# By POST, so that the message stays out of the browser's history and of proxies' logs.
pages.post("/preview", back=None)(preview)


def _explain(visit: Visit, message: str) -> dict[str, Any]:
    person, room = visit.pick("person", "person") or visit.seat.get("as"), visit.pick("room", "room")
    # With no project chosen, as a chat bot asks.
    view = visit.bearer.view(person, room, visit.seat.get("project"))
    explanation = view.explain_context([{"role": "user", "content": message}])
    kept_out: list[Memory] = []
    if room:
        alone = visit.bearer.view(person, None, visit.seat.get("project"))
        lines = alone.explain_context([{"role": "user", "content": message}]).lines
        # What was found for this message comes before what is always there.
        ids = [line.id for line in sorted(lines, key=lambda line: line.section in ("wishes", "profile"))]
        heard = {line.id for line in explanation.lines} | {one.id for one in view.get_many(ids)}
        unheard = alone.get_many([id for id in dict.fromkeys(ids) if id not in heard][:_KEPT_OUT])
        # A learned fact takes its audience from its source, so that is the one to explain and to change.
        kept_out = alone.get_many(list(dict.fromkeys((one.sources or [one.id])[0] for one in unheard)))
    return {"explanation": explanation, "kept_out": kept_out, "person": view.person, "room": room}


@dataclass(slots=True)
class _Side:
    name: str
    person: str
    room: str | None = None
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
    return visit.render("view_as.html", sides=sides)


def _side(visit: Visit, name: str) -> _Side:
    side = _Side(name, visit.bearer.token.person)
    try:
        side.person, side.room = visit.pick(name, "person") or side.person, visit.pick(f"{name}_room", "room")
        view, query = visit.view_of(side.person, side.room), visit.asked("q")
        side.found = view.recall(query, limit=_COMPARED) if query else view.list(limit=_COMPARED)
        side.view, side.total = view, view.stats().total
    except Error as error:
        side.error = error
    return side
