"""Does a job of the hook: through the store's server if one runs, and otherwise by itself.

Loading the model and the index is most of the work, so it then stays a while for the session's next jobs.
"""

import gc
import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tactful.adapters import launching, relay
from tactful.adapters.claude_code.jobs import perform
from tactful.errors import Error

if TYPE_CHECKING:
    from tactful.store import Store

# Time enough to download the model. What is cut short is done by the next sync.
_JOB_SECONDS = 600
_POLL_SECONDS = 0.5


def _print(message: relay.Message) -> None:
    with suppress(OSError):  # The hook has stopped waiting.
        sys.stdout.write(json.dumps(message) + "\n")
        sys.stdout.flush()


class _Worker:
    def __init__(self, store: "Store", learns: bool) -> None:
        self._store, self._learns = store, learns
        self._file = self._database_file()
        self._running: set[threading.Timer] = set()
        self._idle_since = time.monotonic()

    def _database_file(self) -> tuple[int, int] | None:
        with suppress(OSError):
            found = Path(self._store.settings.db).expanduser().stat()
            return found.st_dev, found.st_ino
        return None

    @contextmanager
    def _working(self) -> Iterator[None]:
        limit = threading.Timer(_JOB_SECONDS, os._exit, [1])
        limit.daemon = True
        limit.start()
        self._running.add(limit)
        try:
            yield
        finally:
            limit.cancel()
            self._idle_since = time.monotonic()
            self._running.discard(limit)

    def do(self, job: relay.Message, reply: relay.Reply) -> None:
        with self._working():
            reply(perform(self._store, job))
            if "transcript" in job and self._learns:
                with suppress(Error):  # The next sync tries again, and `tactful jobs` shows why it failed.
                    self._store.dream()

    def _do_later_job(self, job: relay.Message, reply: relay.Reply) -> None:
        """The store may have had a new file, key or model since. Left unanswered, the hook starts afresh."""
        if self._database_file() == self._file:
            self.do(job, lambda answer: None if "error" in answer else reply(answer))

    def stay(self, first: relay.Message, socket: Path, seconds: float) -> None:
        with relay.listening(socket, self._do_later_job) as is_listening:
            self.do(first, _print)
            if "prompt" not in first and is_listening():
                with self._working(), suppress(Error):  # So that the first prompt finds all loaded.
                    self._store.view(first["person"], project=first["project"]).explain_context("What next?")
            while self._running or (
                is_listening()
                and self._database_file() == self._file
                and time.monotonic() < self._idle_since + seconds
            ):
                time.sleep(_POLL_SECONDS)


def _load_models_meanwhile() -> None:
    """The runtime needs no GIL for that, so it can go on beside the rest of the imports."""
    import tactful.embedding.bert  # noqa: F401 (two threads must not both be importing NumPy)
    from tactful.embedding.model_files import adapted_model
    from tactful.facts.classifier import WEIGHTS_FILE

    def load() -> None:
        with suppress(Error):
            adapted_model(WEIGHTS_FILE, download=False)

    threading.Thread(target=load).start()


def _work(job: relay.Message, socket: str, linger: float) -> None:
    settings = launching.load_settings()
    remote = launching.is_remote(settings)
    if not remote and (answer := relay.ask(relay.server_path(settings), job)) is not None:
        _print(answer)
        return
    if "prompt" in job and not remote:
        _load_models_meanwhile()
    store, person = launching.open_store(settings, background=False)
    with store:
        if remote:
            _print(perform(store, job | {"person": person}, remote=True))
        elif linger and settings.db != ":memory:":
            _Worker(store, settings.background).stay(job, Path(socket), linger)
        else:
            _Worker(store, settings.background).do(job, _print)


def main() -> None:
    gc.set_threshold(200_000)  # Loading makes many objects and little garbage.
    try:
        _work(**json.load(sys.stdin))
    except Error as error:
        _print({"error": str(error)})


if __name__ == "__main__":
    main()
