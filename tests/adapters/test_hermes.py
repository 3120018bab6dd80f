import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from click.testing import CliRunner
from scripted_openai import Reply, ScriptedOpenAI
from serving import shared_server, unique
from sources.histories import write_database
from support import texts

from tactful.adapters.hermes.bridge import Bridge
from tactful.adapters.hermes.chats import place
from tactful.cli import commands

ANA = {"platform": "telegram", "user_id": "1", "user_name": "Ana"}
DM, GROUP = ANA | {"chat_type": "dm", "chat_id": "1"}, ANA | {"chat_type": "group", "chat_id": "-9"}
ALONE, IN_ROOM = ("hermes:telegram:1", None), ("hermes:telegram:1", "hermes:telegram:-9")


def cli(*args, code=0):
    done = CliRunner().invoke(commands(), ["install", "hermes", *map(str, args)], catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done


@pytest.fixture
def home():
    (home := Path(os.environ["HERMES_HOME"])).mkdir()
    return home


@pytest.fixture
def hermes_python():
    if not (python := Path(__file__).parents[2] / ".venv-hermes" / "bin" / "python").exists():
        pytest.skip("Hermes pins packages that conflict with ours. Run .ci/hermes to give it an environment.")
    return python


def change_setup(home, **changes):
    path = home / "plugins" / "tactful" / "setup.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("chat", "expected"),
    [
        ({"platform": "cli"}, ("me", None)),
        (DM, ALONE),
        (DM | {"platform": "discord"}, ("hermes:discord:1", None)),
        (DM | {"user_id": "me"}, ("hermes:telegram:me", None)),
        (GROUP, IN_ROOM),
        (GROUP | {"chat_type": None}, IN_ROOM),
        (GROUP | {"chat_type": "huddle"}, IN_ROOM),
        (DM | {"platform": "slack", "chat_id": "D1"}, ("hermes:slack:1", None)),
        (DM | {"platform": "slack", "chat_id": "C1"}, ("hermes:slack:1", "hermes:slack:C1")),
        (GROUP | {"platform": "cli"}, ("hermes:cli:1", "hermes:cli:-9")),
        (ANA, None),
        (GROUP | {"user_id": None}, None),
        (DM | {"agent_context": "subagent"}, None),
        ({"platform": "telegram"}, None),
        ({"platform": "api_server"}, None),
        ({}, None),
    ],
)
def test_a_chat_maps_to_its_view_and_doubt_falls_to_the_safe_side(chat, expected):
    assert place(chat, "me") == expected


def test_through_a_server_only_the_speakers_own_words_are_stored_and_only_once(monkeypatch):
    server, chat = shared_server(), GROUP | {"user_id": unique("ana"), "chat_id": unique("group")}
    monkeypatch.setenv("TACTFUL_DB", server.url)
    monkeypatch.setenv("TACTFUL_TOKEN", server.token(host=True))
    said = "[Recent channel messages]\n[Ben] I am ill\n\n[New message]\n[Ana] Lunch is at noon"
    turn = {"id": "1", "call": "observe", "chat": chat, "session": "s", "said": said, "reply": "OK"}
    bridge, (person, room) = Bridge(), place(chat, "me")
    assert [bridge.answer(turn), bridge.answer(turn)] == [{"id": "1", "text": ""}] * 2
    assert texts(server.store.view(person, room).list(kinds=["turn"])) == ["OK", "Lunch is at noon"]
    assert server.store.room(room).members is None
    server.store.set_room(room, members=["someone else"])
    assert bridge.answer(turn | {"call": "context"}).keys() == {"id", "error"}
    bridge.close()


def test_installing_keeps_the_config_and_removing_restores_it(home, tmp_path):
    before = '# Mine\nmodel:\n  default: "no"  # quoted\nmemory:\n  provider: honcho\n  memory_enabled: off\n'
    (home / "config.yaml").write_text(before)
    assert "replaces the provider honcho" in cli("--db", tmp_path / "m.db").stdout
    cli("--db", tmp_path / "m.db")
    off = "  user_profile_enabled: false\nagent:\n  disabled_toolsets:\n  - session_search\n"
    assert (home / "config.yaml").read_text() == before.replace("honcho", "tactful") + off
    cli("--db", tmp_path / "m.db", "--keep-builtin")
    assert (home / "config.yaml").read_text() == before.replace("honcho", "tactful")
    cli("--db", tmp_path / "m.db")
    cli("--remove")
    assert (home / "config.yaml").read_text() == before
    assert not (home / "plugins" / "tactful").exists()


def test_an_import_leaves_out_what_the_plugin_has_stored(home, open_store):
    store, times = open_store(), [time.time()]
    cli("--db", store.settings.db)
    times.append(time.time())
    cli("--remove")
    times.append(time.time())
    rows = [
        {"id": nth, "session_id": "s", "role": "user", "content": text, "timestamp": at}
        for nth, (text, at) in enumerate(zip(("Before", "During", "After"), times, strict=True))
    ]
    write_database(home / "state.db", sessions=[{"id": "s", "source": "cli"}], messages=rows)
    for one, expected in (
        (store, ["After", "Before"]),
        (open_store(":memory:"), ["After", "During", "Before"]),
    ):
        one.import_history(home, "me")
        assert texts(one.view("me").list(kinds=["turn"])) == expected


def test_what_the_session_holds_is_not_recalled_into_it(open_store, monkeypatch):
    store = open_store()
    store.view(ALONE[0]).observe([{"role": "user", "content": "The launch is on March 3"}])
    monkeypatch.setattr(bridge := Bridge(), "_opened", (store, "me"))
    asked = {"id": "1", "call": "context", "chat": DM, "said": "When is the launch?"}
    assert "March 3" in bridge.answer(asked)["text"]
    earlier = [
        {"role": "user", "content": "The launch is on March 3"},
        {"role": "assistant", "content": "OK"},
    ]
    assert bridge.answer(asked | {"earlier": earlier})["text"] == ""


@pytest.mark.parametrize("text", ["a: [", "- a", "memory: 3", "agent: 3"])
def test_a_config_that_cannot_be_understood_is_left_alone(home, tmp_path, text):
    (home / "config.yaml").write_text(text)
    assert "Fix it first" in cli("--db", tmp_path / "m.db", code=2).stderr
    assert [(path.name, path.read_text()) for path in home.iterdir()] == [("config.yaml", text)]


def test_a_server_needs_a_host_token():
    server = shared_server()
    assert "host token" in cli("--db", server.url, "--token", server.token("alice"), code=4).stderr


def test_the_real_hermes_remembers_a_dm_in_the_dm_and_never_in_the_group(hermes_python, home, open_store):
    def respond(request):
        last = request.body.get("messages", [{}])[-1]
        if last.get("role") != "user" or not last["content"].startswith("Look it up"):
            return "OK"
        call = {"name": "tactful_recall", "arguments": '{"query": "interview lunch"}'}
        message = {"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": call}]}
        return Reply(
            raw=json.dumps({"choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}]})
        )

    (home / "config.yaml").write_text("model:\n  context_length: 200000\n")
    store = open_store(embedder=None)
    cli("--db", store.settings.db)
    change_setup(home, wait=60)
    turns = [
        (DM, "My interview is at Acme on Friday."),
        (GROUP, "Team lunch is at the Harbour Cafe."),
        (GROUP, "Look it up: where is my interview?"),
        (DM, "Where is my interview?"),
    ]
    with ScriptedOpenAI(respond) as model:
        script = {"url": model.url, "turns": [{"chat": chat, "said": said} for chat, said in turns]}
        command = [hermes_python, "-P", Path(__file__).with_name("hermes_driver.py")]
        subprocess.run(command, input=json.dumps(script), text=True, check=True, cwd=home, timeout=200)
    *_, in_group, in_dm = (json.dumps(one.body["messages"]) for one in model.requests if one.is_chat)
    assert "Harbour Cafe" in in_group.partition('"role": "tool"')[2]
    assert "Acme" not in in_group
    assert "Acme" in in_dm
    assert texts(store.view(*IN_ROOM).list(speaker=IN_ROOM[0], kinds=["turn"])) == [turns[2][1], turns[1][1]]


@pytest.mark.parametrize("bridge", ["import select; select.poll().poll(5000)", "raise SystemExit(1)"])
def test_a_bridge_that_hangs_or_dies_holds_up_no_turn(hermes_python, home, tmp_path, bridge):
    cli("--db", tmp_path / "m.db")
    change_setup(home, wait=0.1, command=[str(hermes_python), "-c", bridge])
    code = """
from plugins.memory import load_memory_provider
provider = load_memory_provider("tactful")
provider.initialize("s", platform="cli")
provider.sync_turn("More than a pipe holds. " * 10_000, "OK")
print(repr(provider.prefetch("Hello")))
"""
    assert subprocess.check_output([hermes_python, "-c", code], text=True, cwd=home, timeout=60) == "''\n"
