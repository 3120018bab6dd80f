"""The web console: server-rendered pages over the views that a token opens."""

from fastapi import FastAPI

from tactful.http.console import admin, entrance, library, memory, overview, rooms, sources
from tactful.http.console.site import Site
from tactful.http.gate import Gate


def install(app: FastAPI, gate: Gate) -> None:
    site = Site(gate)
    app.add_api_route("/static/{name}", site.asset)
    entrance.install(app, site)
    for module in (overview, library, memory, rooms, sources, admin):
        for page in module.pages:
            app.add_api_route(page.path, site.endpoint(page), methods=[page.verb])
    app.state.sign_in_path = f"/sign-in?code={site.sessions.offer_code()}"
