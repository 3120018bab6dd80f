"""Listening on a port."""

import logging
import signal
import socket
import threading
from collections.abc import Callable

import uvicorn

from tactful.errors import Unavailable
from tactful.http.app import create_app
from tactful.http.gate import Options
from tactful.http.guard import is_loopback
from tactful.store import Store

log = logging.getLogger("tactful.server")

_BACKLOG = 2048
# Enough texts to have the whole tokenizer compiled now, and not in the middle of some request.
_WARMING = ["hello"] * 40
# Longer than clients keep an idle connection, so that none sends on one that is closing.
_KEEP_ALIVE_SECONDS = 75


def serve(store: Store, port: int, options: Options, announce: Callable[[str, str], object]) -> None:
    """Answer until interrupted. `announce` gets the URL and a sign-in link: at first, and when asked."""
    app = create_app(store, options)
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=True,
        ws="none",
        backlog=_BACKLOG,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=10,
    )
    server = uvicorn.Server(config)
    # Uvicorn raises the signal again after it stops, which would end the process before the store closes.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: setattr(server, "should_exit", True))
    with _listen(options.host, port) as listener:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(options.host, options.host)
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        if not is_loopback(options.host):
            log.warning("Other machines can reach this server, and it speaks plain HTTP. Put TLS in front.")
        warming = threading.Thread(target=_warm_up, args=[store], daemon=True)
        warming.start()
        console = app.state.console
        console.announce = lambda path: announce(url, url + path)
        console.announce(console.sign_in_path())
        server.run([listener])
    warming.join(10)  # The model's runtime aborts a process that exits while it is running.


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        message = f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --host or --port."
        raise Unavailable(message, code="cannot_listen") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _warm_up(store: Store) -> None:
    """Load a local model before the first request needs it."""
    engine = store._engine
    if not engine.embedder.encoder.remote:
        engine.background.attempt("load the embedder", lambda: engine.embedder.encode(_WARMING))
