"""The web application."""

from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from http import HTTPStatus
from importlib import import_module
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from tactful.errors import Error, InvalidInput
from tactful.http import api, console, problems, reference
from tactful.http.bearer import Bearer
from tactful.http.gate import Gate, Options
from tactful.http.guard import Guard
from tactful.http.metrics import Metrics
from tactful.http.wire import PENDING
from tactful.store import Store
from tactful.tools import Tools

_THREADS = 64


def create_app(store: Store, options: Options | None = None) -> FastAPI:
    """The API, MCP and the console for an open store, which stays the caller's to close."""
    options = options or Options()
    gate, metrics = Gate(store, options), Metrics(store)
    threads = api.Threads(ThreadPoolExecutor(_THREADS), ThreadPoolExecutor(_THREADS))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        for pool in threads:
            pool.shutdown(wait=False, cancel_futures=True)

    app = FastAPI(
        lifespan=lifespan,
        openapi_url=None,
        redirect_slashes=False,
        # Given OTEL_* variables, FastAPI would export paths and queries, which may hold people's words.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.gate = gate
    app.router.routes += [*api.routes(gate, threads), Route("/mcp", _Mcp(gate))]
    app.include_router(reference.router)
    app.state.console = console.install(app, gate)

    @app.get("/health")
    def health() -> Response:
        status = store.health().status  # What is wrong is told only to the host.
        return JSONResponse({"status": status}, 503 if status == "down" else 200)

    @app.get("/metrics")
    def prometheus(request: Request) -> Response:
        gate.bearer(request).store(writing=False)
        _query(request)
        return Response(metrics.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    app.add_exception_handler(Error, _as_problem)
    app.add_exception_handler(HTTPException, _as_problem)
    if options.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=options.allowed_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=[PENDING],
        )
    app.add_middleware(Guard, options=options, observe=metrics.observe)
    return app


class _Mcp:
    """The token and the URL, which a model cannot change, fix who is asking and where."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        bearer, tools, mcp = await run_in_threadpool(self._prepare, Request(scope))
        with bearer.acting():
            await mcp.serve_request(tools, self._gate.options.max_body, scope, receive, send)

    def _prepare(self, request: Request) -> tuple[Bearer, Tools, Any]:
        bearer = self._gate.bearer(request)
        given = _query(request, "person", "room", "project", "agent", "session")
        view = bearer.view(*(given.pop(name, None) for name in ("person", "room", "project")))
        # The SDK takes a second to import, which a server that is never asked for MCP need not spend.
        return bearer, view.tools(**given), import_module("tactful.http.mcp")


def _query(request: Request, *known: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in api.query_of(request):
        if name not in known or name in found:
            raise InvalidInput(f"{name[:200]}: {'is given twice' if name in found else 'unknown name'}.")
        found[name] = value
    return found


async def _as_problem(request: Request, error: Exception) -> Response:
    if isinstance(error, Error):
        return problems.response(error)
    assert isinstance(error, HTTPException)
    status = HTTPStatus(error.status_code)
    is_browser = "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/v1/")
    if is_browser and status in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED):
        page: Response = await request.app.state.console.lost(request)
        return page
    known = Error(f"{status.phrase}. /docs lists the routes.", code=status.name.lower())
    return Response(problems.body(known, status), status, error.headers, problems.MEDIA_TYPE)
