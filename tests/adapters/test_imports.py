import subprocess
import sys

import pytest

HOSTS = {"langgraph", "langchain_core", "agents", "nonebot", "aiogram", "discord", "agent", "ruamel"}


def test_the_library_and_the_command_import_no_agents_package():
    code = (
        "import sys, tactful, tactful.adapters, tactful.aio, tactful.cli; tactful.cli.commands();"
        "tactful.open(':memory:').close(); print(*sys.modules)"
    )
    imported = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "tactful.cli.hooks" in imported
    assert not imported & HOSTS


@pytest.mark.parametrize(
    ("module", "package", "extra"),
    [
        ("langgraph", "langgraph", "langgraph"),
        ("openai_agents", "agents", "openai-agents"),
        ("nonebot", "nonebot", "nonebot"),
        ("aiogram", "aiogram", "aiogram"),
        ("discord", "discord", "discord"),
        ("hermes.install", "ruamel", "hermes"),
    ],
)
def test_a_missing_extra_is_named(monkeypatch, module, package, extra):
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.delitem(sys.modules, f"tactful.adapters.{module}", raising=False)
    with pytest.raises(ImportError, match=rf'pip install ".\[{extra}\]"'):
        __import__(f"tactful.adapters.{module}")
