"""A throwaway PostgreSQL server, and fixtures that run a test on both databases."""

import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest


class NoPostgres(RuntimeError):
    pass


def _binaries():
    if not (find_spec("psycopg") and find_spec("psycopg_pool")):
        raise NoPostgres('psycopg is not installed: pip install ".[postgres]"')
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    if not (initdb := debian[-1] if debian else shutil.which("initdb")):
        raise NoPostgres("no PostgreSQL server is installed: apt-get install postgresql")
    return Path(initdb).resolve().parent


class Server:
    """A real server on loopback, with its files in `folder`."""

    def __init__(self, folder, durable):
        self._binaries, self._folder, self._durable = _binaries(), folder, durable
        self._names = itertools.count()
        self._process = None
        self._as_user = {}
        self.password = secrets.token_hex(8)
        (folder / "password").write_text(self.password)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self._as_user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        options = "-D data -U tactful -A password --pwfile=password -E UTF8 --no-locale --no-sync"
        command = [self._binaries / "initdb", *options.split()]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, **self._as_user)

    @property
    def url(self):
        return f"postgresql://tactful:{self.password}@127.0.0.1:{self.port}/postgres"

    def start(self):
        import psycopg

        settings = ["listen_addresses=127.0.0.1", f"port={self.port}", "unix_socket_directories="]
        settings += ["max_connections=200", f"fsync={self._durable}"]
        command = [self._binaries / "postgres", "-D", "data", *(f"--{setting}" for setting in settings)]
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(command, cwd=self._folder, stderr=log, **self._as_user)
        deadline = time.monotonic() + 60
        while True:
            try:
                return self.run("SELECT 1")
            except psycopg.OperationalError:
                if self._process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError((self._folder / "log").read_text()) from None
                time.sleep(0.03)

    def stop(self):
        """Stop at once, as in a crash: the next start recovers from the log."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()

    def run(self, sql):
        import psycopg

        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def fresh_url(self):
        """The URL of a new, empty schema."""
        name = f"store_{next(self._names)}"
        self.run(f"CREATE SCHEMA {name}")
        return f"{self.url}?options=-csearch_path%3D{name}"


@contextmanager
def postgres_server(*, durable=True):
    """A running `Server`, deleted afterwards. Without `durable` it never waits for the disk."""
    with tempfile.TemporaryDirectory(prefix="tactful-postgres-") as folder:
        server = Server(Path(folder), durable)
        try:
            server.start()
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres():
    """The one server of this test run."""
    try:
        _binaries()
    except NoPostgres as missing:
        (pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip)(str(missing))
    with postgres_server(durable=False) as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """An empty place for a store on PostgreSQL."""
    return postgres.fresh_url()


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """An empty place for a store, on each database in turn."""
    if request.param == "sqlite":
        return str(tmp_path / "memory.db")
    return request.getfixturevalue("postgres_url")
