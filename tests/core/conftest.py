import pytest


@pytest.fixture
def host(store):
    return store
