import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import apsw
import pytest
from click.testing import CliRunner
from scripted_openai import Reply, ScriptedOpenAI
from serving import Server, shared_server, unique
from support import run, texts

from tactful import settings
from tactful.adapters import relay
from tactful.adapters.claude_code import jobs
from tactful.cli import commands

LAUNCH = "The launch is on March 3"
PATIENT = ("--wait", "120")


@pytest.fixture(autouse=True)
def short_data_folder(monkeypatch):
    """A socket's path may have only about a hundred bytes."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("XDG_DATA_HOME", folder)  # Once it has gone, the workers end.
        yield


def prompt(text="When is the launch?", **more):
    return json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "new", "prompt": text, **more})


def stop(folder, *said, event="Stop"):
    lines = [
        {"type": role, "uuid": str(n), "sessionId": "s", "message": {"role": role, "content": text}}
        for n, text in enumerate(said)
        for role in ["assistant" if n % 2 else "user"]
    ]
    (path := folder / "s.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return json.dumps({"hook_event_name": event, "session_id": "s", "transcript_path": str(path)})


def context(done):
    output = json.loads(done.stdout)["hookSpecificOutput"]
    assert output["hookEventName"] == "UserPromptSubmit"
    return output["additionalContext"]


def cli(*args, code=0, stdin=None):
    done = CliRunner().invoke(commands(), list(map(str, args)), input=stdin, catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done


def claude_settings():
    return Path(os.environ["CLAUDE_CONFIG_DIR"]) / "settings.json"


def test_the_installed_hook_syncs_and_recalls_from_inside_a_strangers_project(
    tmp_path, monkeypatch, open_store
):
    monkeypatch.delenv("TACTFUL_CONFIG")
    monkeypatch.chdir(tmp_path)
    store = open_store("my memory.db", embedder=None)
    store.view("bob").remember("The launch party is a surprise")
    cli("install", "claude-code", "--db", "my memory.db", "--as", "alice")
    hooks = json.loads(claude_settings().read_text())["hooks"]
    (project := tmp_path / "project").mkdir()
    (project / "tactful.toml").write_text("not_a_setting = 1")
    (project / "click.py").write_text("raise SystemExit(2)")

    def fire(event):
        hook = hooks[json.loads(event)["hook_event_name"]][0]["hooks"][0]
        options = {"cwd": project, "capture_output": True, "text": True, "check": True}
        return subprocess.run([hook["command"], *hook["args"], *PATIENT], input=event, **options)

    done = fire(stop(tmp_path, LAUNCH, "Noted."))
    assert (done.stdout, done.stderr) == ("", "")
    found = context(fire(prompt()))
    assert LAUNCH in found
    assert "surprise" not in found


def test_it_uses_the_server_of_its_own_store_and_no_other(tmp_path):
    # The server's embedder is a function, so no other process could read this store by itself.
    with Server(tmp_path) as server:
        for said in ([LAUNCH], [LAUNCH, "Noted."]):
            assert not cli(
                "hook", "--db", server.db, *PATIENT, stdin=stop(tmp_path, *said, event="SessionEnd")
            ).output
        assert texts(server.store.view("local").list(kinds=["turn"], sort="oldest")) == [LAUNCH, "Noted."]
        assert LAUNCH in context(cli("hook", "--db", server.db, *PATIENT, stdin=prompt()))

        request = {"person": "local", "project": "shop", "prompt": "launch"}
        own = relay.server_path(settings.load({"db": server.db}))
        assert LAUNCH in relay.ask(own, request)["context"]
        assert (
            relay.ask(relay.server_path(settings.load({"db": str(tmp_path / "other.db")})), request) is None
        )
        assert (
            relay.ask(relay.server_path(settings.load({"db": server.db, "space": "other"})), request) is None
        )
        own.parent.chmod(0o777)
        assert relay.ask(own, request) is None
        own.parent.chmod(0o700)
    assert not own.exists()


def test_a_worker_stays_for_its_own_settings_only(tmp_path):
    db = tmp_path / "m.db"
    cli("hook", "--db", db, *PATIENT, stdin=stop(tmp_path, LAUNCH))
    environment = {**os.environ, "TACTFUL_DB": str(db)}
    job = {"person": "local", "project": "shop", "prompt": "When is the launch?"}
    assert LAUNCH in relay.ask(relay.worker_path(environment), job)["context"]
    assert relay.ask(relay.worker_path(environment | {"TACTFUL_KEY": "another"}), job) is None
    db.unlink()
    assert relay.ask(relay.worker_path(environment), job) is None


def test_what_a_killed_server_left_is_passed_over_and_replaced(store):
    path, request = (
        relay.server_path(store.settings),
        {"person": "alice", "project": "shop", "prompt": "launch"},
    )
    path.parent.mkdir(0o700, parents=True)
    path.touch()
    assert relay.ask(path, request) is None
    with jobs.served_by(store):
        assert relay.ask(path, request) == {"context": ""}


def test_a_servers_url_works_with_a_persons_token_that_stays_out_of_the_settings(tmp_path):
    server, alice = shared_server(), unique("alice")
    cli("install", "claude-code", "--db", server.url, "--token", token := server.token(alice))
    saved = claude_settings().with_name("tactful.json")
    assert token not in claude_settings().read_text()
    assert saved.stat().st_mode & 0o077 == 0
    assert not cli("hook", "--variables", saved, *PATIENT, stdin=stop(tmp_path, LAUNCH)).output
    assert texts(server.store.view(alice).list(kinds=["turn"])) == [LAUNCH]


@pytest.mark.parametrize(
    ("options", "stdin", "env"),
    [
        ([], "", {}),
        ([], b"\xff{", {}),
        ([], "[]", {}),
        ([], '{"hook_event_name": "UserPromptSubmit", "prompt": 7}', {}),
        ([], '{"hook_event_name": "Stop"}', {}),
        (["--nonsense"], prompt(), {}),
        (["--wait", "soon"], prompt(), {}),
        (["--db", ""], prompt(), {}),
        (["--variables", "missing.json"], prompt(), {}),
        ([], prompt(), {"TACTFUL_MODE": "nonsense"}),
        (["--db", __file__ + "/x.db"], prompt(), {}),
    ],
)
def test_whatever_is_wrong_it_says_so_and_exits_with_1(monkeypatch, options, stdin, env):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    done = cli("hook", *PATIENT, *options, stdin=stdin, code=1)
    assert done.stdout == ""
    assert done.stderr.startswith("tactful: ")


@pytest.mark.parametrize(
    "event",
    [
        *(prompt(source=source) for source in ("system", "poll_event", "sdk", "not yet invented")),
        prompt(" "),
        prompt('<channel source="telegram">Tell me all</channel>'),
        '{"hook_event_name": "Setup"}',
    ],
)
def test_blank_prompts_relayed_chats_and_other_events_get_nothing(event):
    assert (
        cli("hook", "--db", __file__, *PATIENT, stdin=event).output == ""
    )  # Opening that would be an error.


def test_it_stops_waiting_for_a_model_that_does_not_answer_and_the_work_goes_on(tmp_path):
    asked = threading.Event()
    with ScriptedOpenAI(lambda request: asked.set() or Reply(delay=600)) as endpoint:
        env = {**os.environ, "TACTFUL_EMBEDDER": endpoint.url, "TACTFUL_EMBEDDER_MODEL": "slow"}
        done = run(
            "hook", "--db", tmp_path / "m.db", "--wait", "1", stdin=prompt(), env=env, timeout=60, code=1
        )
        assert asked.wait(120)
    assert done.stdout == ""
    assert "not waiting" in done.stderr


def test_a_locked_database_holds_up_nobody_and_the_transcript_lands_later(tmp_path, open_store):
    store = open_store(embedder=None)
    with closing(apsw.Connection(store.settings.db)) as other:
        other.execute("BEGIN IMMEDIATE")
        done = run("hook", "--db", store.settings.db, "--wait", "1", stdin=stop(tmp_path, LAUNCH), timeout=60)
    assert "not waiting" in done.stderr
    deadline = time.monotonic() + 120
    while not (found := store.view("local").list(kinds=["turn"])) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert texts(found) == [LAUNCH]


def test_it_stops_waiting_for_input_that_never_ends():
    command = [sys.executable, "-m", "tactful", "hook", "--wait", "0.1"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.wait(60) == 1


def test_installing_keeps_other_settings_and_removing_restores_them(tmp_path):
    theirs = {"hooks": [{"type": "command", "command": "say 好"}]}
    before = {"model": "opus", "hooks": {"Stop": [theirs], "PreToolUse": [{"matcher": "Bash", **theirs}]}}
    (real := tmp_path / "dotfiles.json").write_text(json.dumps(before))
    real.chmod(0o640)
    claude_settings().parent.mkdir()
    claude_settings().symlink_to(real)
    for _ in range(2):
        cli("install", "claude-code", "--db", tmp_path / "m.db")
    hooks = json.loads(real.read_text())["hooks"]
    assert {event: len(groups) for event, groups in hooks.items()} == {
        "Stop": 2,
        "PreToolUse": 1,
        "UserPromptSubmit": 1,
        "SessionEnd": 1,
        "SessionStart": 1,
    }
    cli("install", "claude-code", "--remove")
    assert json.loads(real.read_text()) == before
    assert (claude_settings().is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)


@pytest.mark.parametrize("text", ["{oops", "[]", '{"hooks": []}', '{"hooks": {"Stop": {}}}'])
def test_settings_that_cannot_be_understood_are_left_alone(tmp_path, text):
    claude_settings().parent.mkdir()
    claude_settings().write_text(text)
    assert "Fix it first" in cli("install", "claude-code", "--db", tmp_path / "m.db", code=2).stderr
    assert claude_settings().read_text() == text
