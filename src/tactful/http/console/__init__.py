"""The web console: server-rendered pages over the views that a token opens."""

from fastapi import FastAPI

from tactful.http.console import (
    admin,
    conversations,
    entrance,
    forgetting,
    graph,
    library,
    memory,
    overview,
    people,
    preview,
    rooms,
    sources,
)
from tactful.http.console.site import Site
from tactful.http.gate import Gate

_MODULES = (
    overview,
    library,
    conversations,
    memory,
    forgetting,
    graph,
    preview,
    rooms,
    people,
    sources,
    admin,
)
PAGES = [page for module in _MODULES for page in module.pages]


def install(app: FastAPI, gate: Gate) -> Site:
    site = Site(gate)
    app.add_api_route("/static/{name}", site.asset)
    entrance.install(app, site)
    for page in PAGES:
        app.add_api_route(page.path, site.endpoint(page), methods=[page.verb])
    return site
