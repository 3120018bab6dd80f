"""Templates, their filters, and the files that pages load."""

import hashlib
import json
import re
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any, get_args
from urllib.parse import urlencode

import jinja2

from tactful.errors import Error
from tactful.inputs import clean
from tactful.records import Kind, Memory
from tactful.text import credentials

_HERE = Path(__file__).parent
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

ASSETS = {path.name: (path.read_bytes(), _MEDIA_TYPES[path.suffix]) for path in _HERE.glob("static/[!.]*")}


def url(path: str, /, **query: Any) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path


def _asset(name: str) -> str:
    """The address changes with the content, so that browsers may keep it."""
    return url(f"/static/{name}", v=hashlib.sha256(ASSETS[name][0]).hexdigest()[:10])


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length].rstrip() + "…"


def gist(memory: Memory, length: int = 140) -> str:
    """One line that stands for a memory. A secret's words are not sent to the browser."""
    if memory.sensitivity == "secret":
        return "A secret"
    return " ".join(clip(memory.title or memory.text, length).split())


def sentence(error: Error) -> str:
    """An error as a sentence to stand beside a form, with no colon after the name of the field."""
    message = re.sub(r"^([a-z_]+): (?=is |must |has )", r"\1 ", clean(str(error)))
    return message[:1].upper() + message[1:]


def _counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def environment(zone: tzinfo | None) -> jinja2.Environment:
    def when(moment: datetime, clock: str = "%H:%M") -> str:
        local = moment.astimezone(zone)
        return f"{local.day} {local:%b %Y}" + (f", {local:{clock}}" if clock else "")

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals.update(url=url, asset=_asset, KINDS=get_args(Kind))
    templates.filters.update(
        when=when,
        clip=clip,
        gist=gist,
        sentence=sentence,
        counted=_counted,
        masked=credentials.mask,
        number="{:,}".format,
        pretty=lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    )
    return templates
