import os
from pathlib import Path

import platformdirs
import pytest
from serving import shared_server

_MODELS = {
    "XDG_CACHE_HOME": str(platformdirs.user_cache_path()),
    "HF_HOME": os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface"),
}


@pytest.fixture(autouse=True)
def no_real_agents(tmp_path, monkeypatch):
    """No test sees the developer's own agents, or sends a trace anywhere. Downloaded models are shared."""
    home = tmp_path / "home"
    home.mkdir()
    variables = {
        "HOME": home,
        "HERMES_HOME": home / ".hermes",
        "CLAUDE_CONFIG_DIR": home / ".claude",
        "XDG_CONFIG_HOME": home / ".config",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "LANGSMITH_TRACING": "false",
        "LANGCHAIN_TRACING_V2": "false",
    }
    for name, value in (variables | _MODELS).items():
        monkeypatch.setenv(name, str(value))


@pytest.fixture(params=["local", "remote"])
def either(request):
    """A store, or a host's handle on the shared server's. Keep to people of your own with `unique`."""
    if request.param == "local":
        return request.getfixturevalue("store")
    return shared_server().connect(host=True)
