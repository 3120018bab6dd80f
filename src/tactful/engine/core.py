"""The parts of an open store."""

import os
import time
from collections.abc import Callable
from datetime import datetime

from tactful import forks
from tactful.engine.background import Background
from tactful.engine.embedder import Embedder
from tactful.engine.journal import Journal
from tactful.engine.timings import Timings
from tactful.errors import Unavailable
from tactful.index.cache import Index
from tactful.settings import Settings
from tactful.storage import keys
from tactful.storage.spaces import Space, Tx


class Engine:
    def __init__(self, settings: Settings, *, replacing_embedder: bool = False) -> None:
        self.settings = settings
        self.opened = time.monotonic()
        self.space = Space.open(os.fspath(settings.db), settings.space, keys.load(settings.key))
        try:
            self.embedder = Embedder(settings, self.space, replacing=replacing_embedder)
        except BaseException:
            self.space.database.close()
            raise
        self.index = Index(settings)
        self.journal = Journal()
        self.timings = Timings()
        self.background = Background(self.timings.is_busy, enabled=settings.background)
        self.queues: dict[str, Callable[[Tx], int]] = {}
        """For `metrics`: how to count each kind of waiting work."""
        self.scrub_blocked = False
        forks.watch(self)

    def after_fork(self) -> None:
        """The child starts with an empty cache, and leaves it to the parent to log the parent's reads."""
        self.index = Index(self.settings)
        self.journal.reset()
        self.timings.reset()
        self.background.reset()

    def now(self) -> datetime:
        return datetime.now().astimezone(self.settings.timezone)

    def scrub(self, patience: float = 1.0) -> bool:
        """Remove deleted content from the files. If that fails, every process goes on trying."""
        try:
            self.scrub_blocked = not self.space.database.scrub(patience)
        except Unavailable:
            self.scrub_blocked = True  # The deletion itself is committed, so the caller sees no error.
        return not self.scrub_blocked
