"""Calls on a store that is not open: backing it up, and changing its key or its embedder."""

import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from tactful import settings as configuration
from tactful.engine import rewrite
from tactful.engine.core import Engine
from tactful.engine.rewrite import Rekeyed
from tactful.errors import InvalidInput
from tactful.jobs import chores
from tactful.settings import Settings
from tactful.storage import keys, spaces
from tactful.storage.database import connect
from tactful.store import Location
from tactful.transfer import files


def _existing(location: Location | None, given: dict[str, Any], *, any_space: bool = False) -> Settings:
    settings = configuration.load(given | ({} if location is None else {"db": os.fspath(location)}))
    spaces.require(settings.db, None if any_space else settings.space)
    return settings


def backup(location: Location | None, to: Location, *, overwrite: bool = False) -> Path:
    """`store.backup` without opening the store, so it needs no key."""
    with closing(connect(_existing(location, {}, any_space=True).db)) as database:
        return files.back_up(database, to, overwrite=overwrite)


def rekey(
    location: Location | None = None,
    *,
    key: str | Path | None = None,
    new_key: str | Path | None = None,
    decrypt: bool = False,
    space: str | None = None,
) -> Rekeyed:
    """Encrypt every space, or the one named, with new data keys under `new_key` (by default, `key`).

    Each space changes all or nothing. If the run is interrupted, repeat it.
    """
    settings = _existing(location, {"key": key, "space": space}, any_space=True)
    only = settings.space if "space" in settings.model_fields_set else None
    spaces.require(settings.db, only)
    old = keys.load(settings.key)
    if decrypt and new_key is not None:
        raise InvalidInput("Give new_key or decrypt, not both.")
    new = old if new_key is None else keys.load(configuration.load({"key": new_key}).key)
    if new is None and not decrypt:
        raise InvalidInput(
            "There is no key to encrypt with. Set TACTFUL_KEY, or give a new key.", code="bad_key"
        )
    with closing(connect(settings.db)) as database:
        return rewrite.rekey(database, only, old, None if decrypt else new)


def reembed(
    location: Location | None = None,
    *,
    embedder: Any,
    progress: Callable[[int, int], object] | None = None,
    **settings: Any,
) -> int:
    """Switch a space to another embedder, and return how many memories were embedded.

    Nothing changes unless the embedder works. If the run is interrupted, repeat it: it goes on where it
    stopped. `progress` is told the size of each finished batch, and the total.
    """
    chosen = _existing(location, {**settings, "embedder": embedder, "background": False})
    engine = Engine(chosen, replacing_embedder=True)
    try:
        return rewrite.reembed(engine, progress)
    finally:
        chores.close(engine)
