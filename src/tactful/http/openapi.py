"""The OpenAPI document, from the table of routes."""

from http import HTTPStatus
from importlib.metadata import version
from inspect import getdoc
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode
from pydantic_core import to_jsonable_python

from tactful.http.problems import MEDIA_TYPE
from tactful.http.routes import ROUTES
from tactful.http.wire import PENDING, PREFER_RESULT, Route
from tactful.store import Store
from tactful.view import View

Schema = dict[str, Any]

_DESCRIPTION = (
    "Long-term memory that knows who is listening. Send `Authorization: Bearer TOKEN` with every request. "
    "A view's calls take `person`, `room` and `project`, in the body or the query, and answer with the "
    "`person` they "
    "acted for. An unknown field or parameter is an error. In a query, repeat a parameter to give a list, "
    "and give an object as JSON."
)
_PROBLEM = {
    "type": "object",
    "description": "An error. `code` is stable, so programs may match on it.",
    "required": ["title", "status", "code", "detail"],
    "properties": {
        "title": {"type": "string"},
        "status": {"type": "integer"},
        "code": {"type": "string"},
        "detail": {"type": "string"},
    },
}
_FAILURES = {
    401: "No token, or one that is unknown, expired or revoked.",
    403: "The token or the person may not do that.",
    404: "Missing, or hidden from this view.",
    409: "It contradicts what is stored.",
    413: "The body is too large.",
    422: "Bad input.",
    429: "Over the rate limit.",
    503: "The database or a model is unavailable.",
    504: "The database or a model timed out.",
}
_EVENTS = (
    "Server-sent events: `start`, which names the person; a `piece` for each stretch of text; "
    "and last the `result`. A failure midway is an `error` event that holds a problem."
)


class _Schemas(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def timedelta_schema(self, schema: Any) -> Schema:
        seconds = {"type": "number", "exclusiveMinimum": 0, "description": "Seconds."}
        return {"anyOf": [seconds, {"type": "string", "format": "duration"}]}


def document() -> Schema:
    wanted: list[tuple[Route, JsonSchemaMode, TypeAdapter[Any]]] = []
    for route in ROUTES:
        wanted += [(route, "validation", route.request), (route, "serialization", route.response)]
    references, found = TypeAdapter.json_schemas(
        wanted, ref_template="#/components/schemas/{model}", schema_generator=_Schemas
    )
    schemas = found["$defs"]
    paths: dict[str, Schema] = {}
    for route in ROUTES:
        request, response = (
            schemas.pop(references[route, mode]["$ref"].rpartition("/")[2])
            for mode in ("validation", "serialization")
        )
        paths.setdefault(route.path, {})[route.verb.lower()] = _operation(route, request, response)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Tactful", "version": version("tactful"), "description": _DESCRIPTION},
        "security": [{"token": []}],
        "paths": paths | _plain_paths(),
        "components": {
            "schemas": schemas | {"Problem": _PROBLEM},
            "responses": {_name(status): _failure(why) for status, why in _FAILURES.items()},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _name(status: int) -> str:
    return f"Problem{status}"


def _failure(why: str) -> Schema:
    return {"description": why, "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}}


def _failures() -> Schema:
    return {str(status): {"$ref": f"#/components/responses/{_name(status)}"} for status in _FAILURES}


def _tag(route: Route) -> str:
    if route.owner is Store:
        return "personal" if route.personal else "host"
    return "view" if route.owner is View else "token"


def _operation(route: Route, request: Schema, response: Schema) -> Schema:
    summary, _, rest = (getdoc(route.function) or "").partition("\n\n")
    fields, required = request["properties"], request.get("required", [])
    for name, parameter in route.signature.parameters.items():
        if parameter.default not in (parameter.empty, None, ...):
            fields[route.renamed.get(name, name)]["default"] = to_jsonable_python(parameter.default)
    if route.upload:
        required.remove("person")
    outside = route.in_path if route.has_body else list(fields)
    operation = {
        "operationId": route.title,
        "tags": [_tag(route)],
        "summary": " ".join(summary.split()),
        "description": " ".join(rest.split()),
        "parameters": [_parameter(route, name, fields.pop(name), name in required) for name in outside],
        "responses": {**_successes(route, response), **_failures()},
    }
    if fields:
        body = request | {"required": [name for name in required if name in fields]}
        content = {"application/json": {"schema": body}}
        operation["requestBody"] = {"required": bool(body["required"]), "content": content}
    if route.upload:
        file = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
        operation["requestBody"] = {"required": True, "content": file}
    return operation


def _parameter(route: Route, name: str, schema: Schema, required: bool) -> Schema:
    """A query cannot hold a null, and needs none."""
    choices = [one for one in schema.pop("anyOf", []) if one != {"type": "null"}]
    schema |= choices[0] if len(choices) == 1 else {"anyOf": choices} if choices else {}
    typed: Schema = {"schema": schema}
    return {
        "name": name,
        "in": "path" if name in route.in_path else "query",
        "required": required,
        **({"content": {"application/json": typed}} if route.shape(name) is dict else typed),
    }


def _successes(route: Route, schema: Schema) -> Schema:
    if route.streams:
        return {"200": {"description": _EVENTS, "content": {"text/event-stream": {}}}}
    content = {"application/json": {"schema": schema}}
    if route.status != 204:
        return {str(route.status): {"description": HTTPStatus(route.status).phrase, "content": content}}
    if route.name != "forget":
        return {"204": {"description": "Done."}}
    pending = {"description": "Old bytes are still in the files, for now.", "schema": {"type": "string"}}
    return {
        "204": {"description": "Done.", "headers": {PENDING: pending}},
        "200": {"description": f"With `dry_run`, or `Prefer: {PREFER_RESULT}`.", "content": content},
    }


def _plain_paths() -> Schema:
    status = {"type": "object", "required": ["status"], "properties": {"status": {"type": "string"}}}
    content = {"application/json": {"schema": status}}
    health = {
        "operationId": "health",
        "tags": ["token"],
        "summary": "Whether the store works. It needs no token.",
        "security": [],
        "responses": {
            "200": {"description": "`ok`, or `degraded` if it works but has problems.", "content": content},
            "503": {"description": "`down`.", "content": content},
        },
    }
    metrics = {
        "operationId": "metrics",
        "tags": ["host"],
        "summary": "Figures for Prometheus.",
        "responses": {"200": {"description": "OK", "content": {"text/plain": {}}}, **_failures()},
    }
    return {"/health": {"get": health}, "/metrics": {"get": metrics}}
