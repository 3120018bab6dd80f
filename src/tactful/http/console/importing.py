"""Imports that go on after their request has been answered, so that their page can be left and reloaded."""

import threading
from contextvars import copy_context
from dataclasses import dataclass, field
from io import IOBase
from typing import IO, Any, cast

from tactful.errors import Conflict, Error
from tactful.http import problems
from tactful.sources.results import Import, Progress
from tactful.store import Store

_KEPT_SECONDS = 3600


@dataclass
class Work:
    """One attempt at an upload. After a preview or a failure, the file is kept for the next."""

    file: IO[bytes]
    name: str
    person: str
    options: dict[str, Any]
    progress: Progress | None = None
    report: Import | None = None
    error: Error | None = None
    stop: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)

    def advance(self, progress: Progress) -> None:
        if self.stop.is_set():
            raise Conflict("The import was stopped.", code="stopped")
        self.progress = progress


class Imports:
    """The latest upload of each signed-in person."""

    def __init__(self) -> None:
        self._latest: dict[str, Work] = {}
        self._lock = threading.Lock()

    def of(self, who: str) -> Work | None:
        return self._latest.get(who)

    def start(self, who: str, store: Store, work: Work) -> None:
        with self._lock:
            if (earlier := self.of(who)) and not earlier.ended.is_set():
                raise Conflict("Another import is running.", code="import_running")
            if earlier and earlier.file is not work.file:
                earlier.file.close()
            self._latest[who] = work
        # The context names the token in the audit log.
        threading.Thread(target=copy_context().run, args=(self._run, who, store, work), daemon=True).start()

    def _run(self, who: str, store: Store, work: Work) -> None:
        try:
            work.file.seek(0)
            content = cast(IOBase, work.file)
            work.report = store.import_upload(
                content, work.name, work.person, embed=False, progress=work.advance, **work.options
            )
        except Exception as error:
            work.error = error if isinstance(error, Error) else problems.unexpected(error)
        if work.report and not work.report.dry_run:
            work.file.close()
        work.ended.set()
        expiry = threading.Timer(_KEPT_SECONDS, self.drop, (who, work))
        expiry.daemon = True
        expiry.start()

    def drop(self, who: str, work: Work) -> None:
        """Let go of an upload that has ended."""
        with self._lock:
            if self.of(who) is work:
                del self._latest[who]
                work.file.close()
