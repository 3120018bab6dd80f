"""Templates, their filters, and the files that pages load."""

import hashlib
import json
import re
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Any, get_args
from urllib.parse import urlencode

import jinja2

from tactful import folders
from tactful.http.console.language import Language, plain
from tactful.records import Kind, Memory
from tactful.text import credentials

_HERE = Path(__file__).parent
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

ASSETS = {path.name: (path.read_bytes(), _MEDIA_TYPES[path.suffix]) for path in _HERE.glob("static/[!.]*")}


def url(path: str, /, **query: Any) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, doseq=True, errors='replace')}" if given else path


def _asset(name: str) -> str:
    """The address changes with the content, so that browsers may keep it."""
    return url(f"/static/{name}", v=hashlib.sha256(ASSETS[name][0]).hexdigest()[:10])


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length].rstrip() + "…"


def _secret_label(memory: Memory, language: Language) -> str:
    """Enough to tell secrets apart: the words before the credential, or else a title that repeats none."""
    if label := credentials.label_only(memory.text).removesuffix("[secret]").strip():
        return label
    title = memory.title or ""
    is_safe = title.casefold() not in memory.text.casefold() and not re.search(r"[\d_@#$%&*=!]", title)
    return title if is_safe and not credentials.has_credential(title) else language.say("A secret")


def gist(language: Language, memory: Memory, length: int = 140) -> str:
    """One line that stands for a memory. A secret's words are not sent to the browser."""
    if memory.sensitivity == "secret":
        return f"{_secret_label(memory, language)} ••••••"
    return " ".join(clip(memory.title or memory.text, length).split())


def environment(zone: tzinfo | None, language: Language) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals.update(
        url=url, asset=_asset, KINDS=get_args(Kind), LANGUAGE=language.tag, _=language.html
    )
    templates.filters.update(
        when=lambda moment, clock: language.moment(moment.astimezone(zone), clock),
        day=language.day,
        word=language.word,
        sentence=language.error,
        gist=partial(gist, language),
        plain=plain,
        project=folders.short_name,
        clip=clip,
        masked=credentials.mask,
        number="{:,}".format,
        pretty=lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    )
    return templates
