"""The API's reference: the OpenAPI document, and a page made from it that needs no script and no network."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse
from markupsafe import Markup, escape

from tactful.http.openapi import Schema, document

_HERE = Path(__file__).parent

router = APIRouter()


@router.get("/openapi.json")
def openapi() -> Response:
    return Response(_json(), media_type="application/json")


@router.get("/docs")
def page() -> Response:
    return HTMLResponse(_html())


@router.get("/docs/style.css")
def style() -> Response:
    return Response((_HERE / "reference.css").read_bytes(), media_type="text/css")


@cache
def _json() -> str:
    return json.dumps(document())


@cache
def _html() -> str:
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(_HERE), autoescape=True, trim_blocks=True)
    environment.filters.update(type=_type, prose=_prose, fields=_fields)
    spec = json.loads(_json())
    groups: dict[str, list[tuple[str, str, Schema]]] = {}
    for path, operations in spec["paths"].items():
        for verb, operation in operations.items():
            groups.setdefault(operation["tags"][0], []).append((verb.upper(), path, operation))
    return environment.get_template("reference.html").render(spec=spec, groups=groups)


def _prose(text: str) -> Markup:
    parts = text.split("`")
    return Markup().join(Markup("<code>%s</code>") % one if n % 2 else one for n, one in enumerate(parts))


def _type(schema: Any) -> Markup:
    if "$ref" in schema:
        return Markup('<a href="#{0}">{0}</a>').format(schema["$ref"].rpartition("/")[2])
    if "anyOf" in schema:
        return Markup(" | ").join(map(_type, schema["anyOf"]))
    if "enum" in schema:
        return Markup(" | ").join(map(json.dumps, schema["enum"]))
    if schema.get("type") == "array":
        return Markup("[%s]") % Markup(", ").join(map(_type, schema.get("prefixItems") or [schema["items"]]))
    bounds = (
        f" {schema['minimum']:g} to {schema['maximum']:g}" if {"minimum", "maximum"} <= schema.keys() else ""
    )
    return escape(schema.get("format", schema.get("type", "any")) + bounds)


def _fields(described: Schema) -> list[tuple[str, Schema, bool]]:
    """Each field's name, schema and whether it is required: of an object, or of all an operation takes."""
    if "operationId" not in described:
        required = described.get("required", [])
        return [(name, one, name in required) for name, one in described.get("properties", {}).items()]
    found = [
        (one["name"], one.get("schema") or one["content"]["application/json"]["schema"], one["required"])
        for one in described.get("parameters", [])
    ]
    body = described.get("requestBody", {}).get("content", {}).get("application/json")
    return found + (_fields(body["schema"]) if body else [])
