"""A real `tactful serve` process on loopback.

    with Server(tmp_path) as server:                 # or: server = shared_server()
        server.store.set_room("team", members=["alice", "bob"])
        server.http("alice").post("/v1/recall", json={"query": "launch"})
        server.connect("alice", read_only=True).recall("launch")

It runs the real command with the quick embedder of `support`, and "root" is an admin. Starting one takes
about two seconds, so tests that can keep to people and rooms of their own (`unique`) share one.
"""

import atexit
import json
import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import cache, cached_property, partial
from pathlib import Path

import httpx2
from support import embed

import tactful
from tactful.http.client import connect


class Server:
    def __init__(self, folder, *options, db=None, env=None):
        """`options` go to `tactful serve`, and `env` holds settings such as TACTFUL_LLM_URL."""
        self.db = str(db or Path(folder) / "served.db")
        self._log = Path(folder) / f"server-{secrets.token_hex(4)}.log"
        self._stack = ExitStack()
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, __file__, "serve", "--db", self.db, "--port", "0", "--json", *options],
                env={**os.environ, "TACTFUL_ADMINS": "root", **(env or {})},
                stdout=subprocess.PIPE,
                stderr=log,
            )
        line = self.process.stdout.readline()
        assert line, self.log
        announced = json.loads(line)
        self.url, self.sign_in = announced["url"], announced["sign_in"]

    @property
    def log(self):
        return self._log.read_text(encoding="utf-8")

    @cached_property
    def store(self):
        """The same database, opened in this process."""
        return self._stack.enter_context(
            tactful.open(self.db, embedder=embed, background=False, admins=["root"])
        )

    def token(self, person="local", **grant):
        """A new token's secret. `grant` is as for `store.create_token`, such as host=True."""
        return self.store.create_token(person, **grant).secret

    def http(self, person=None, **grant):
        """An HTTP client with a new token or, if no person is named, with none."""
        headers = {"Authorization": f"Bearer {self.token(person, **grant)}"} if person else {}
        client = httpx2.Client(base_url=self.url, headers=headers, trust_env=False, timeout=60)
        return self._stack.enter_context(client)

    def connect(self, person="local", **grant):
        return self._stack.enter_context(connect(self.url, self.token(person, **grant)))

    def stop(self):
        self._stack.close()
        self.process.terminate()
        self.process.communicate(timeout=30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


@cache
def shared_server():
    """The one server of this test process."""
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    server = Server(folder.name, "--access-log")
    atexit.register(server.stop)
    return server


def unique(name):
    """An id for a person or a room that no other test on the shared server has."""
    return f"{name}-{secrets.token_hex(4)}"


def problem(response):
    """The status and code of a response that must be problem+json."""
    assert response.headers["content-type"] == "application/problem+json", response.text
    assert response.json()["status"] == response.status_code
    return response.status_code, response.json()["code"]


if __name__ == "__main__":
    from tactful.cli import main

    if "TACTFUL_EMBEDDER" not in os.environ:
        tactful.open = partial(tactful.open, embedder=embed)
    main()
