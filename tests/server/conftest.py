from types import SimpleNamespace

import pytest
from serving import shared_server, unique


@pytest.fixture(scope="session")
def server():
    return shared_server()


@pytest.fixture
def ids(server):
    """New people and a new room on the shared server: alice and bob are in the team, and carol is not."""
    names = SimpleNamespace(**{name: unique(name) for name in ("alice", "bob", "carol", "team")})
    server.store.set_room(names.team, members=[names.alice, names.bob])
    return names


@pytest.fixture
def alice(server, ids):
    return server.http(ids.alice)


@pytest.fixture
def host(server):
    return server.http("host", host=True)
