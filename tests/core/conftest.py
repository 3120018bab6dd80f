import pytest
from serving import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    # In lite mode nothing is learned in the background, so that counts hold still.
    with Server(tmp_path_factory.mktemp("views"), env={"TACTFUL_MODE": "lite"}) as server:
        yield server


@pytest.fixture(params=["local", "remote"])
def host(request):
    """The room "team" of alice and bob, in a local store or behind a real server."""
    if request.param == "local":
        yield request.getfixturevalue("store")
        return
    with request.getfixturevalue("server").connect(host=True).store as remote:
        remote.set_room("team", members=["alice", "bob"])
        yield remote
        for person in ("alice", "bob"):
            remote.erase(person)
