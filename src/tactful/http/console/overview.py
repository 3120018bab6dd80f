"""Home, the profile and the graph."""

from dataclasses import asdict, replace
from typing import Any

from starlette.responses import JSONResponse, Response

from tactful.engine.graph import Graph
from tactful.errors import InvalidInput
from tactful.http.console.rendering import clip, gist
from tactful.http.console.visit import Pages, Visit

pages = Pages()

_PERIODS = (30, 90, 365)
_NODES = 60


@pages.get("/")
def home(visit: Visit) -> Response:
    view, days = visit.view, visit.number("days", _PERIODS[0])
    if days not in _PERIODS:
        raise InvalidInput("days: must be 30, 90 or 365.")
    host = visit.host
    return visit.render(
        "home.html",
        stats=view.stats(),
        days=view.activity(days=days),
        periods=_PERIODS,
        latest=view.list(limit=5),
        health=host and host.health(),
        metrics=host and host.metrics(),
        jobs=host.jobs() if host else [],
    )


@pages.get("/profile")
def profile(visit: Visit) -> Response:
    view = visit.view
    versions = [] if visit.asked("about") else view.profile_versions(limit=50)
    changes = [change for version in versions for change in version.changes[:10]]
    # A change does not say whether it is a secret, so only texts known not to be are shown.
    ordinary = {one.id for one in view.get_many([one.id for one in changes]) if one.sensitivity != "secret"}
    return visit.render(
        "profile.html",
        profile=view.profile(about=visit.asked("about"), as_of=visit.asked("as_of")),
        versions=versions,
        plain={change.text for change in changes if change.id in ordinary},
    )


def _drawing(visit: Visit, graph: Graph) -> dict[str, Any]:
    nodes = [
        {
            "id": memory.id,
            "kind": memory.kind,
            "label": gist(memory, 60),
            "text": "Hidden until you open it." if memory.sensitivity == "secret" else clip(memory.text, 400),
            "importance": memory.importance,
            "outdated": memory.outdated,
            "page": visit.link(f"/memories/{memory.id}"),
            "around": visit.link("/graph/around", id=memory.id),
        }
        for memory in graph.nodes
    ]
    return {"nodes": nodes, "edges": list(map(asdict, graph.edges)), "truncated": graph.truncated}


@pages.get("/graph")
def graph(visit: Visit) -> Response:
    found = visit.view.graph(visit.id or None, limit=_NODES)
    if linked := {end for edge in found.edges for end in (edge.source, edge.target)}:
        # Turns that lead nowhere would crowd out the links.
        found = replace(found, nodes=[one for one in found.nodes if one.id in linked or one.kind != "turn"])
    return visit.render("graph.html", drawing=_drawing(visit, found))


@pages.get("/graph/around")
def around(visit: Visit) -> Response:
    return JSONResponse(_drawing(visit, visit.view.graph(visit.id, depth=1, limit=_NODES)))
