from importlib import import_module

import pytest
from bots.platforms import numbers
from scripted_openai import ScriptedOpenAI
from support import embed

import tactful

MOCKS = {"QQ": "qq", "Telegram": "telegram", "Discord": "discord_gateway"}


@pytest.fixture(scope="session")
def platforms(tmp_path_factory):
    """Starts each example bot once: NoneBot can be set up only once in a process."""
    started = {}

    def platform(name):
        if name not in started:
            path = tmp_path_factory.mktemp(name) / "memory.db"
            store, model = tactful.open(path, embedder=embed, background=False), ScriptedOpenAI()
            mock = getattr(import_module(f"bots.{MOCKS[name]}"), name)
            with pytest.MonkeyPatch.context() as starting:
                starting.setattr(tactful, "open", lambda: store)
                variables = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "unused", "BOT_TOKEN": "1000:a"}
                for variable, value in variables.items():
                    starting.setenv(variable, value)
                started[name] = mock(store, model, patch)
        return started[name]

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOT_MODEL", "any")
        yield platform
        for one in started.values():
            one.close()
            one.model.close()
            one.store.close()


@pytest.fixture(params=list(MOCKS))
def bot(request, platforms):
    return platforms(request.param)


@pytest.fixture
def people():
    """Three accounts that no other test has."""
    return [next(numbers) for _ in range(3)]
