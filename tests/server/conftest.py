from types import SimpleNamespace

import pytest
from scripted_openai import ScriptedOpenAI
from serving import Server, shared_server, unique


@pytest.fixture(scope="session")
def server():
    return shared_server()


@pytest.fixture(scope="session")
def model_server(tmp_path_factory):
    """A second server, with a scripted model as `.llm`. It learns nothing that would use up the script."""
    with ScriptedOpenAI() as llm:
        env = {"TACTFUL_LLM_URL": llm.url, "TACTFUL_LLM_MODEL": "scripted", "TACTFUL_MODE": "lite"}
        with Server(tmp_path_factory.mktemp("model"), env=env) as server:
            server.llm = llm
            yield server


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
