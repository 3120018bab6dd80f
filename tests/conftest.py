import os

import pytest
from hypothesis import HealthCheck, settings
from support import embed

import tactful

pytest_plugins = ["databases"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def no_ambient_settings(tmp_path_factory):
    """Neither the tests nor the commands they start see the developer's own store or settings."""
    folder = tmp_path_factory.mktemp("ambient")
    (folder / "tactful.toml").touch()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("TACTFUL_")]:
            patch.delenv(name)
        patch.setenv("TACTFUL_CONFIG", str(folder / "tactful.toml"))
        patch.setenv("XDG_DATA_HOME", str(folder))
        yield


@pytest.fixture
def open_store(tmp_path):
    """Opens stores that close with the test. By default all are one SQLite file, with a quick embedder."""
    opened = []

    def open_store(location=tmp_path / "memory.db", **settings):
        opened.append(tactful.open(location, **{"embedder": embed, "background": False, **settings}))
        return opened[-1]

    yield open_store
    for store in opened:
        store.close()


@pytest.fixture
def store(open_store):
    """A store with the room "team" of alice and bob, and the admin "root"."""
    store = open_store(admins=["root"])
    store.set_room("team", members=["alice", "bob"])
    return store


@pytest.fixture
def real(open_store):
    """A store with the default encoder, and the room "team" of alice, bob and carol."""
    store = open_store(":memory:", embedder=None)
    store.set_room("team", members=["alice", "bob", "carol"])
    return store
