"""The parts of an open store."""

import os
from collections.abc import Callable
from datetime import datetime

from tactful.engine.background import Background
from tactful.engine.embedding import Embedder
from tactful.engine.journal import Journal
from tactful.engine.timings import Timings
from tactful.recall.index import Index
from tactful.settings import Settings
from tactful.storage.spaces import Space, Tx


class Engine:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.space = Space.open(os.fspath(settings.db), settings.space)
        try:
            self.embedder = Embedder(settings, self.space)
        except BaseException:
            self.space.database.close()
            raise
        self.index = Index(settings)
        self.journal = Journal()
        self.background = Background(enabled=settings.background)
        self.timings = Timings()
        self.queues: dict[str, Callable[[Tx], int]] = {}
        """For `metrics`: how to count each kind of waiting work."""
        self.scrub_pending = False

    def now(self) -> datetime:
        return datetime.now().astimezone(self.settings.timezone)

    def scrub(self) -> bool:
        """Remove deleted content from the files. If a reader is in the way, this is tried again."""
        self.scrub_pending = not self.space.database.scrub()
        return not self.scrub_pending
