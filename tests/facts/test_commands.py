import json

import pytest
from click.testing import CliRunner
from scripted_openai import Reply, ScriptedOpenAI
from support import embed

import tactful
from tactful.cli import commands


@pytest.fixture
def cli(tmp_path, monkeypatch):
    real = tactful.open
    monkeypatch.setattr(tactful, "open", lambda *args, **settings: real(*args, embedder=embed, **settings))
    monkeypatch.setenv("TACTFUL_DB", str(tmp_path / "memory.db"))

    def cli(*args, code=0):
        done = CliRunner().invoke(commands(), list(map(str, args)), catch_exceptions=False)
        assert done.exit_code == code, done.output
        return json.loads(done.stdout) if "--json" in args else done.output

    return cli


def test_what_is_learned_can_be_read_from_the_command_line(cli):
    old, new = (cli("remember", text).strip() for text in ("I live in Porto", "I moved to Ghent"))
    assert "pending" in cli("jobs")
    assert "facts: 2" in cli("dream") and "Nothing changed" in cli("dream")
    assert cli("profile").startswith("home\t") and "Ghent" not in cli("profile", "--about", "Ida")
    assert "--about" in cli("profile", "--versions", "--about", "Ida", code=2)
    assert "Ghent" in cli("profile") and "was: I live in Porto" in cli("profile", "--versions")
    assert "Ghent" in cli("summary") and "profile" in cli("grouped", "where")
    assert cli("patterns", "--json") == cli("relations", "--json") == []
    assert float(cli("importance", "Remember my birthday")) > 0.7
    cli("link", old, new, "--type", "causal")
    assert cli("relink", old, new, "--strength", "0.5", "--json")["type"] == "causal"
    assert "Ghent" in cli("links", old) and "Porto → I moved" in cli("graph")
    cli("unlink", old, new)
    assert cli("links", old, "--json") == []


def test_learn_takes_a_folder_and_refuses_what_is_not_text(cli, tmp_path):
    (docs := tmp_path / "docs").mkdir()
    (docs / "a.md").write_text("# A\nOne\n# B\nTwo")
    (docs / "logo.png").write_bytes(b"\x89PNG\0")
    assert [one["added"] for one in cli("learn", docs, "--json")] == [2]
    assert cli("learn", docs / "a.md", "--json")[0]["added"] == 0
    assert "logo.png" in cli("learn", docs / "logo.png", code=2)
    assert "Deleted 2" in cli("unlearn", docs / "a.md")


def test_accounts_are_linked_from_the_command_line(cli):
    code = cli("account", "code", "--as", "phone", "--json")["code"]
    assert cli("account", "confirm", code, "--as", "laptop", "--json") == ["laptop", "phone"]
    cli("account", "unlink", "phone")
    cli("account", "link", "laptop", "desk")
    assert cli("account", "list", "--as", "desk").split() == ["desk", "laptop"]
    assert cli("account", "suggestions", "--json") == []


def test_ask_prints_the_answer_and_its_sources(cli, monkeypatch):
    cli("remember", "The launch is on March 3")
    assert "TACTFUL_LLM_URL" in cli("ask", "When is the launch?", code=6)
    with ScriptedOpenAI(lambda request: Reply("March 3 [1]")) as server:
        monkeypatch.setenv("TACTFUL_LLM_URL", server.url)
        monkeypatch.setenv("TACTFUL_LLM_MODEL", "any")
        answer, source = cli("ask", "When is the launch?").splitlines()
    assert answer == "March 3 [1]" and source.endswith("The launch is on March 3")
