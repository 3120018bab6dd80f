"""Opening a store, and the host's handle on it."""

import atexit
import os
from typing import Any, Self

from pydantic import InstanceOf

from tactful import settings as configuration
from tactful.access.model import UNLIMITED, Caller, Limits
from tactful.engine import chores
from tactful.engine.core import Engine
from tactful.errors import InvalidInput
from tactful.face.dreaming import Dreaming
from tactful.face.hosting import Hosting
from tactful.face.importing import Importing
from tactful.face.issuing import Issuing
from tactful.face.operating import Operating
from tactful.inputs import Name, checked
from tactful.settings import Settings
from tactful.view import View

Location = str | os.PathLike[str]


def open(location: Location | None = None, **settings: Any) -> "Store":
    """Open the store at a path, ":memory:" or a postgresql:// URL, and create it if it is new.

    Keywords are settings, such as `space`, `embedder`, `key` and `admins`. Those not given come from
    `TACTFUL_*` variables and `tactful.toml`.
    """
    return Store(_settings(location, settings))


def _settings(location: Location | None, given: dict[str, Any]) -> Settings:
    if location is not None:
        if not isinstance(location, str | os.PathLike) or not os.fspath(location):
            raise InvalidInput('location: give a path, ":memory:" or a postgresql:// URL.')
        given = {**given, "db": os.fspath(location)}
    return configuration.load(given)


class Store(Hosting, Dreaming, Operating, Issuing, Importing):
    """The host's trusted handle on one space. Safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        self._engine = Engine(settings)
        chores.schedule(self._engine)
        self._schedule_dreaming()
        self._engine.background.start()
        atexit.register(self.close)  # So that reads are recorded, and no chore is cut short.

    @property
    def settings(self) -> Settings:
        return self._engine.settings

    @checked
    def view(self, person: Name, room: Name | None = None, *, limits: InstanceOf[Limits] = UNLIMITED) -> View:
        """A person alone with the agent or, given a room, asking while the whole room listens."""
        return View(self._engine, Caller(person, room, limits))

    def close(self) -> None:
        atexit.unregister(self.close)
        self._stop_dreaming()
        chores.close(self._engine)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
