"""Each way of reaching a store, as a function that makes one call. All use the real default encoder."""

import asyncio
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx2
from anyio.from_thread import start_blocking_portal
from eval_sets import ROOM

import tactful
from tactful import aio

_TACTFUL = str(Path(sys.executable).with_name("tactful"))
# Background learning would change the store, and take a core, in the middle of a measurement.
_ENVIRONMENT = {**os.environ, "TACTFUL_BACKGROUND": "false"}


@dataclass(frozen=True)
class Feature:
    """One row of the table. An interface that lacks the feature has no entry."""

    name: str
    call: Callable[[Any], Any] | None = None
    """Given a view or, if `host`, a store, which may be local, async or remote."""
    command: Callable[[], list[str]] | None = None
    tool: Callable[[], tuple[str, dict[str, Any]]] | None = None
    page: Callable[[], str] | None = None
    host: bool = False
    remote: bool = True
    after: str | None = None
    """The feature to run, untimed, before each call."""


@dataclass(frozen=True)
class Interface:
    has: Callable[[Feature], object]
    run: Callable[[Feature], object]
    pids: list[int] = field(default_factory=lambda: [os.getpid()])
    """The last is the process that does the work."""


@contextmanager
def python(path: Path, person: str) -> Iterator[Interface]:
    with tactful.open(path, background=False) as store:
        view = store.view(person, ROOM)
        yield Interface(lambda one: one.call, lambda one: one.call(store if one.host else view))


@contextmanager
def asynchronous(path: Path, person: str) -> Iterator[Interface]:
    with asyncio.Runner() as loop, tactful.open(path, background=False) as opened:
        store = aio.AsyncStore(opened)
        view = store.view(person, ROOM)
        wait = loop.get_loop().run_until_complete
        yield Interface(lambda one: one.call, lambda one: wait(one.call(store if one.host else view)))


@contextmanager
def command_line(path: Path, person: str) -> Iterator[Interface]:
    pids: list[int] = []

    def run(one: Feature) -> None:
        asker = [] if one.host else ["--as", person, "--room", ROOM]
        with _running(*one.command(), "--db", str(path), *asker) as process:
            pids.append(process.pid)
            process.communicate()
        if process.returncode:
            raise RuntimeError(f"`tactful {process.args[1]}` exited with {process.returncode}.")

    yield Interface(lambda one: one.command, run, pids)


@contextmanager
def http(path: Path, person: str) -> Iterator[Interface]:
    with tactful.open(path, background=False) as store:
        secret = store.create_token(person, host=True).secret
    with _running("serve", "--db", str(path), "--as", person, "--port", "0", "--json") as server:
        announced = json.loads(server.stdout.readline())
        with (
            tactful.connect(announced["url"], secret, timeout=3600) as remote,
            httpx2.Client(base_url=announced["url"], trust_env=False, timeout=3600) as browser,
        ):
            view = remote.view(person, ROOM)

            def run(one: Feature) -> object:
                if one.call:
                    return one.call(remote.store if one.host else view)
                if not browser.cookies:
                    browser.get(announced["sign_in"])
                return browser.get(one.page()).raise_for_status()

            yield Interface(lambda one: one.page or (one.remote and one.call), run, [server.pid])


@contextmanager
def mcp(path: Path, person: str) -> Iterator[Interface]:
    from mcp import Client, StdioServerParameters  # Here, so that it is in no other interface's memory.

    words = ["mcp", "--db", str(path), "--as", person, "--room", ROOM]
    server = StdioServerParameters(command=_TACTFUL, args=words, env=_ENVIRONMENT)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:

        def run(one: Feature) -> None:
            if (result := portal.call(client.call_tool, *one.tool())).is_error:
                raise RuntimeError(result.content[0].text)

        yield Interface(lambda one: one.tool, run, [])


@contextmanager
def _running(*words: str) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([_TACTFUL, *words], env=_ENVIRONMENT, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()


INTERFACES: dict[str, Callable[[Path, str], AbstractContextManager[Interface]]] = {
    "python": python,
    "async": asynchronous,
    "cli": command_line,
    "http": http,
    "mcp": mcp,
}
