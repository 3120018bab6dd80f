import pytest


@pytest.fixture
def real(open_store):
    """A store with the default encoder, and the room "team" of alice, bob and carol."""
    store = open_store(":memory:", embedder=None)
    store.set_room("team", members=["alice", "bob", "carol"])
    return store
