"""Explaining what is wrong with a set-up. It creates no store."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from tactful import settings as configuration
from tactful.engine import vectors
from tactful.engine.embedder import Embedder
from tactful.errors import Error, NotFound
from tactful.llm import LLM
from tactful.settings import Settings
from tactful.storage import checks, keys, memories, spaces
from tactful.storage.database import connect, is_file
from tactful.storage.spaces import Space

_LOW_DISK_BYTES = 200 * 2**20
_EXTRAS = {"postgres": "psycopg_pool", "server": "fastapi", "mcp": "mcp"}


@dataclass(frozen=True, slots=True)
class Finding:
    topic: str
    status: Literal["ok", "warning", "problem"]
    detail: str


def diagnose(given: Mapping[str, Any]) -> list[Finding]:
    try:
        settings = configuration.load(given)
    except Error as error:
        return [Finding("settings", "problem", str(error))]
    extras = ", ".join(extra for extra, module in _EXTRAS.items() if find_spec(module)) or "none"
    return [
        Finding("settings", "ok", f"From {configuration.config_file() or 'the environment and defaults'}."),
        Finding("extras", "ok", f"Installed: {extras}."),
        *_examine("store", lambda: _store(settings)),
        *_examine("llm", lambda: _llm(settings)),
    ]


def _examine(topic: str, look: Callable[[], Iterator[Finding]]) -> Iterator[Finding]:
    try:
        yield from look()
    except Error as error:
        yield Finding(topic, "problem", str(error))


def _store(settings: Settings) -> Iterator[Finding]:
    key = keys.load(settings.key)
    if is_file(settings.db):
        yield from _disk(Path(os.path.expanduser(settings.db)).absolute())  # noqa: PTH111
    try:
        spaces.require(settings.db, settings.space)
    except NotFound as error:
        yield Finding("store", "warning", f"{error} The first write creates it.")
        stand_in = Space.open(":memory:", settings.space)
        with closing(stand_in.database):
            yield from _examine("embedder", lambda: _embedder(settings, stand_in))
        return
    with closing(connect(settings.db)) as database:
        yield Finding("store", "ok", f"{database.name}, {database.usage().bytes / 1e6:.1f} MB.")
        yield from (Finding("store", "warning", risk) for risk in database.risks())
        space = Space(database, settings.space, key)
        yield Finding("encryption", "ok", "On, and the key is right." if key else "Off.")
        problems = checks.everything(space)
        yield from (Finding("integrity", "problem", f"{one}. Restore a backup.") for one in problems)
        if not problems:
            yield Finding("integrity", "ok", "No damage found.")
        if not database.scrub(1):
            yield Finding("erasure", "warning", "Deleted text stays in the files until a long reader ends.")
        yield from _examine("embedder", lambda: _embedder(settings, space))


def _disk(path: Path) -> Iterator[Finding]:
    nearest = next(place for place in (path, *path.parents) if os.path.exists(place))  # noqa: PTH110
    if nearest != path and not nearest.is_dir():
        yield Finding("disk", "problem", f"{nearest} is a file, so it cannot hold the store.")
    elif not all(os.access(place, os.W_OK) for place in (nearest, path.parent) if os.path.exists(place)):  # noqa: PTH110
        yield Finding("disk", "problem", f"This user cannot write {path}, or cannot write in its folder.")
    elif (free := shutil.disk_usage(nearest).free) < _LOW_DISK_BYTES:
        yield Finding("disk", "warning", f"Only {free / 1e6:.0f} MB are free. Writes fail when it is full.")


def _embedder(settings: Settings, space: Space) -> Iterator[Finding]:
    embedder = Embedder(settings, space)
    # As many as are sent at once to fill a store, since an endpoint may take one text and refuse a batch.
    embedder.encode([f"Test {n}" for n in range(vectors.BATCH_ROWS)])
    with space.read() as (tx, _):
        embedder.require_match(tx.state)
        waiting = memories.count_unembedded(tx)
    yield Finding("embedder", "ok", f"{embedder.encoder.name}, {embedder.dimension} dimensions.")
    if waiting:
        detail = f"{waiting} memories still wait for vectors, and rely on keywords. Run `tactful reembed`."
        yield Finding("embedder", "warning", detail)


class _Reply(BaseModel):
    ok: bool


def _llm(settings: Settings) -> Iterator[Finding]:
    if not settings.llm_url:
        unused = bool(settings.llm_model or settings.llm_api_key)
        yield Finding("llm", "warning" if unused else "ok", "No `llm_url` is set, so learning uses rules.")
        return
    LLM.of(settings).json("Answer in JSON.", 'Reply with {"ok": true}.', _Reply)
    yield Finding("llm", "ok", f"{settings.llm_model} answers.")
