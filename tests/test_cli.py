"""The core commands. Most run in process; those about pipes, terminals and exit codes run for real."""

import json
import os
import pty
import subprocess
import sys

import pytest
from click.testing import CliRunner
from support import run, run_json

from tactful.cli import commands


@pytest.fixture
def cli(tmp_path):
    def cli(*args, code=0, stdin=None):
        done = CliRunner().invoke(
            commands(), [*args, "--db", str(tmp_path / "cli.db")], stdin, catch_exceptions=False
        )
        assert done.exit_code == code, done.output
        return json.loads(done.stdout) if "--json" in args and not code else done.output

    return cli


def test_a_conversation_goes_in_through_one_process_and_comes_out_of_another(tmp_path):
    env = {**os.environ, "TACTFUL_DB": str(tmp_path / "cli.db")}
    run("room", "team", "--members", "alice,小王", env=env)
    messages = json.dumps([{"role": "user", "name": "小王", "content": "发布推迟到三月三日。"}])
    id = run("observe", "--as", "alice", "--room", "team", stdin=messages, env=env).stdout.strip()
    (hit,) = run_json("recall", "When is the launch?", "--as", "alice", env=env)
    assert (hit["id"], hit["speaker"]) == (id, "小王")
    assert run("list", "--as", "alice", env=env).stdout.split("\t")[2:] == [
        "turn",
        "小王",
        "发布推迟到三月三日。\n",
    ]
    assert "not a member" in run("list", "--room", "team", env=env, code=4).stderr


def test_a_note_is_remembered_edited_shared_and_forgotten(cli):
    id = cli("remember", "Tea, no sugar", "--tag", "food", "--ttl", "30d", "--metadata", '{"n": 1}').strip()
    assert cli("edit", id, "Tea, one sugar", "--keep", "--json")["expires_at"] is None
    assert [one["version"] for one in cli("show", id, "--history", "--json")] == [1, 2]
    cli("edit", id, "--text", "Stale", "--expected-version", "1", code=5)
    cli("show", id, "--as", "bob", code=3)
    cli("share", id, "bob", "--level", "write")
    assert "Tea, one sugar" in cli("context", "tea with sugar", "--as", "bob")
    cli("forget", id, "--as", "bob", code=4)
    cli("revoke", id, "bob")
    assert cli("list", "--as", "bob", "--json") == []
    assert [one["id"] for one in cli("list", "--tag", "food", "--since", "1d", "--json")] == [id]
    assert [cli("forget", id, "--json")["already_gone"] for _ in range(2)] == [False, True]


def test_rooms_are_set_joined_and_left(cli):
    cli("room", "team", "--members", "alice, bob", "--access", "confidential")
    assert cli("room", "team", "--join", "cy", "--leave", "bob", "--json")["members"] == ["alice", "cy"]
    cli("room", "team", "--unknown-members", code=2)
    assert cli("room") == "team\tconfidential\talice, cy\n"


def test_cleanup_erase_stats_and_check(cli):
    cli("remember", "Old", "--at", "2020-01-01")
    cli("remember", "New")
    assert cli("cleanup", "--older-than", "90d", "--dry-run") == "Would delete 1.\n"
    assert cli("cleanup", "--older-than", "90d") == "Deleted 1.\n"
    assert cli("stats", "--json")["total"] == 1
    assert cli("erase", "local") == "Erased 1.\n"
    assert cli("check", "--json") == []


def test_observe_reads_a_file_with_a_bom_and_crlf(cli, tmp_path):
    wrapped = {"messages": [{"role": "system", "content": "Rules"}, {"role": "user", "content": "Héllo"}]}
    (tmp_path / "chat.json").write_text(
        json.dumps(wrapped, indent=1, ensure_ascii=False), "utf-8-sig", newline="\r\n"
    )
    assert cli("observe", str(tmp_path / "chat.json"), "--json")["skipped"] == {"system": 1}
    assert cli("recent", "--json")[0]["text"] == "Héllo"


@pytest.mark.parametrize(
    ("args", "stdin", "cause"),
    [
        (["remember", " "], None, "empty"),
        (["remember", "x", "--kind", "rumour"], None, "kind"),
        (["remember", "x", "--at", "soon"], None, "--at"),
        (["remember", "x", "--importance", "nan"], None, "importance"),
        (["list", "--metadata", "{"], None, "JSON"),
        (["observe"], "{not json", "line 1"),
        (["observe"], "42", "messages"),
        (["observe"], b"\xff\xfe[\x00", "UTF-8"),
    ],
)
def test_a_mistake_exits_with_2_and_names_its_cause(cli, args, stdin, cause):
    assert cause in cli(*args, stdin=stdin, code=2)


def test_a_terminal_gets_a_table_that_stored_text_cannot_steer(cli, tmp_path):
    cli("remember", "[bold]Tea\x1b[2J")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "tactful", "list", "--db", tmp_path / "cli.db"]
    subprocess.run(command, stdout=theirs, env={**os.environ, "COLUMNS": "100"}, check=True)
    screen = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert "kind" in screen
    assert "[bold]Tea\\x1b[2J" in screen


def test_help_loads_nothing_heavy():
    script = "import sys; from tactful.cli import commands; commands(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "pydantic", "rich", "apsw"} & set(loaded.split())


def test_the_demo_recalls_across_rooms_and_keeps_the_dm_back():
    scenes = CliRunner().invoke(commands(), ["demo"], catch_exceptions=False).output.split("\n\n")
    assert "recalls    The launch moved" in scenes[1]
    assert "recalls    周六早上" in scenes[2]
    assert "kept back  I'm interviewing" in scenes[3]
    assert all(words in scenes[-1] for words in ("## Wishes", "花生过敏", "vegan"))


def test_repeated_member_lists_add_up_and_other_repeats_are_refused(cli):
    assert cli("room", "team", "--members", "bob", "--members", "ana", "--json")["members"] == ["ana", "bob"]
    assert "empty name" in cli("room", "team", "--members", "bob,", code=2)
    for args in (["--room", "team", "--room", "other"], ["--as", "ana", "--as=bob"]):
        assert "given twice" in cli("list", *args, code=2)


@pytest.mark.parametrize(
    "variable", ["TACTFUL_ROOM", "TACTFUL_AS", "TACTFUL_SPACE", "TACTFUL_KEY", "TACTFUL_DB"]
)
def test_an_empty_variable_is_not_taken_for_the_default(variable, tmp_path):
    env = {"TACTFUL_DB": str(tmp_path / "cli.db"), variable: ""}
    done = CliRunner().invoke(commands(), ["remember", "Tea"], env=env)
    assert done.exit_code == 2 and f"{variable} is empty" in done.output and not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    "line",
    ["recall tea", "list", "room", "room team --leave bob", "forget 1", "erase ana", "dream", "token list"],
)
def test_only_a_command_that_stores_makes_a_store_or_a_space(cli, tmp_path, line):
    assert "no store" in cli(*line.split(), code=3) and not any(tmp_path.iterdir())
    cli("room", "team", "--members", "bob")
    assert "no space" in cli(*line.split(), "--space", "defualt", code=3)


def test_a_command_that_matches_nothing_says_so(cli):
    cli("room", "team", "--members", "alice,carol")
    id = cli("remember", "Tea").strip()
    cli("share", id, "bob")
    for line in (
        *("room taem --leave carol", "room team --leave Carol", "room taem --join dan"),
        *(f"revoke {id} Bob", "erase Alice", "account unlink Alice"),
    ):
        cli(*line.split(), code=3)
    assert "Nothing matched" in cli("forget", id, "--as", "carol")
    assert cli("room") == "team\tclosed\talice, carol\n"


def test_a_room_has_a_name_and_a_list_that_may_be_partial(cli):
    assert (
        cli("room", "r", "--members", "ana", "--partial", "--name", "Hikers")
        == "r\tclosed\tana (and others)\tHikers\n"
    )
    assert cli("room", "r", "--complete", "--json")["complete"]


def test_several_memories_are_forgotten_with_their_replies_after_a_preview(cli):
    said = [{"role": "user", "content": "Where is it?"}, {"role": "assistant", "content": "In the shed."}]
    ids = [*cli("observe", "--json", stdin=json.dumps(said))["ids"], cli("remember", "Tea").strip()]
    assert "In the shed." in cli("forget", ids[0], ids[2], "--dry-run")
    assert sorted(cli("forget", ids[0], ids[2], "--sources", "--json")["ids"]) == sorted(ids)


def test_a_date_is_a_day_of_the_stores(cli, monkeypatch):
    monkeypatch.setenv("TACTFUL_TIMEZONE", "Asia/Shanghai")
    cli("remember", "Early", "--at", "2026-03-01T17:00Z")
    assert "Early" in cli("list", "--since", "2026-03-02")


def test_a_read_exits_while_another_writer_holds_its_lock(open_store, location):
    store = open_store(location, embedder=None)
    store.view("local").remember("Tea, no sugar")
    with store._engine.space.write(alone=True):
        done = run("recall", "tea", "--db", location, timeout=45)
    assert "Tea, no sugar" in done.stdout and "Could not record reads" in done.stderr
