"""How a hook reaches the `tactful serve` of its own store, where the model and the index are loaded.

Any program may hold a port, so none is used. The server also listens on a Unix socket, in a folder that only
its user can enter, under a name made from its store and space. No token is needed, and none is kept.
"""

import hashlib
import json
import logging
import os
import socket
import socketserver
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from tactful.errors import Error

if TYPE_CHECKING:
    from tactful.settings import Settings
    from tactful.store import Store

log = logging.getLogger("tactful")

Message = dict[str, Any]

_MAX_REQUEST_BYTES = 2**20


def perform(store: "Store", request: Message) -> Message:
    """Do one of a hook's two jobs. The answer has `context`, or `error`, or nothing."""
    try:
        if "transcript" in request:
            store.import_history(request["transcript"], request["person"], format="claude-code")
            return {}
        return {"context": store.view(request["person"]).context(request["prompt"])}
    except Error as error:
        return {"error": str(error)}


def socket_path(settings: "Settings") -> Path:
    db = settings.db if "://" in settings.db else str(Path(settings.db).expanduser().resolve())
    name = hashlib.blake2b(json.dumps([db, settings.space]).encode(), digest_size=10).hexdigest()
    return platformdirs.user_data_path("tactful") / "servers" / name


def _require_private(folder: Path) -> None:
    found = folder.stat()
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise PermissionError(f"{folder} is not this user's alone")


def ask(settings: "Settings", request: Message) -> Message | None:
    """The answer of this store's server, or None if none is running. Either job is safe to do again."""
    if sys.platform == "win32":
        return None
    path = socket_path(settings)
    try:
        _require_private(path.parent)
        with socket.socket(socket.AF_UNIX) as line:
            line.connect(str(path))
            line.sendall(json.dumps(request).encode() + b"\n")
            with line.makefile("rb") as answers:
                answer: Message = json.loads(answers.readline())
    except (OSError, ValueError):
        return None
    return answer


@contextmanager
def listening(store: "Store") -> Iterator[None]:
    """Answer hooks meanwhile. Where that cannot be done, they open the store themselves."""
    with ExitStack() as stack:
        if sys.platform != "win32" and store.settings.db != ":memory:":
            try:
                stack.enter_context(_serving(store, socket_path(store.settings)))
            except OSError as error:
                log.warning("Hooks will not use this server: %s.", error)
        yield


@contextmanager
def _serving(store: "Store", path: Path) -> Iterator[None]:
    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            try:
                answer = perform(store, json.loads(self.rfile.readline(_MAX_REQUEST_BYTES)))
            except (ValueError, KeyError, TypeError):
                answer = {"error": "The server did not understand the hook. Restart it."}
            with suppress(ConnectionError):
                self.wfile.write(json.dumps(answer).encode() + b"\n")

    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    _require_private(path.parent)
    path.unlink(missing_ok=True)  # A killed server leaves its socket. Of two that run, the later answers.
    with socketserver.ThreadingUnixStreamServer(str(path), Handler) as server:
        server.daemon_threads = True
        ours = path.stat()
        threading.Thread(target=server.serve_forever, args=[0.1], name="tactful-hooks", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
            with suppress(OSError):
                if os.path.samestat(ours, path.stat()):
                    path.unlink()
