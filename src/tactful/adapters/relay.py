"""How a hook reaches a process where the model and the index are loaded: `tactful serve`, or its worker.

Any program may hold a port, so none is used. They listen on a Unix socket, in a folder that only their user
can enter, under a name made from their store. No token is needed, and none is kept.
"""

import hashlib
import json
import logging
import os
import socket
import socketserver
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

if TYPE_CHECKING:
    from tactful.settings import Settings

log = logging.getLogger("tactful")

Message = dict[str, Any]
Reply = Callable[[Message], None]
Handler = Callable[[Message, Reply], None]

_MAX_REQUEST_BYTES = 2**20
_PROTOCOL = 2
"""A server from before projects would answer with every project's memories, so it is never asked."""


def _path(*parts: object) -> Path:
    name = hashlib.blake2b(json.dumps([_PROTOCOL, *parts]).encode(), digest_size=10).hexdigest()
    return platformdirs.user_data_path("tactful") / "servers" / name


def _located(db: str) -> str:
    return db if "://" in db else str(Path(db).expanduser().resolve())


def server_path(settings: "Settings") -> Path:
    return _path(_located(settings.db), settings.space)


def worker_path(environment: Mapping[str, str]) -> Path:
    """It changes with whatever a worker's settings or code come from, so a stale worker is never asked."""
    own = {name: value for name, value in environment.items() if name.startswith("TACTFUL_")}
    config = own.get("TACTFUL_CONFIG") or platformdirs.user_config_path("tactful") / "tactful.toml"
    files = [
        (str(one.resolve()), one.stat().st_mtime_ns) for one in map(Path, (config, __file__)) if one.is_file()
    ]
    return _path(sorted(own.items()), "TACTFUL_DB" in own and _located(own["TACTFUL_DB"]), files)


def _require_private(folder: Path) -> None:
    found = folder.stat()
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise PermissionError(f"{folder} is not this user's alone")


def ask(path: Path, request: Message) -> Message | None:
    """The answer of whoever listens there, or None if nobody does. Every job is safe to do again."""
    if sys.platform == "win32":
        return None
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
def listening(path: Path, handle: Handler) -> Iterator[Callable[[], bool]]:
    """Answer hooks meanwhile, where that can be done. Gives a test of whether they still come here."""
    with ExitStack() as stack:
        is_listening = None
        if sys.platform != "win32":
            try:
                is_listening = stack.enter_context(_serving(path, handle))
            except OSError as error:
                log.warning("Hooks will not use this process: %s.", error)
        yield is_listening or (lambda: False)


@contextmanager
def _serving(path: Path, handle: Handler) -> Iterator[Callable[[], bool]]:
    class Connection(socketserver.StreamRequestHandler):
        def reply(self, answer: Message) -> None:
            with suppress(ConnectionError):
                self.wfile.write(json.dumps(answer).encode() + b"\n")

        def handle(self) -> None:
            try:
                handle(json.loads(self.rfile.readline(_MAX_REQUEST_BYTES)), self.reply)
            except (ValueError, KeyError, TypeError):
                self.reply({"error": "The server did not understand the hook. Restart it."})

    def is_ours() -> bool:
        with suppress(OSError):
            return os.path.samestat(ours, path.stat())
        return False

    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    _require_private(path.parent)
    path.unlink(missing_ok=True)  # A killed server leaves its socket. Of two that run, the later answers.
    with socketserver.ThreadingUnixStreamServer(str(path), Connection) as server:
        server.daemon_threads = True
        ours = path.stat()
        threading.Thread(target=server.serve_forever, args=[0.1], name="tactful-hooks", daemon=True).start()
        try:
            yield is_ours
        finally:
            if is_ours():
                path.unlink(missing_ok=True)
            server.shutdown()
