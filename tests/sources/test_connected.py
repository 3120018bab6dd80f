import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner
from sources.histories import REPLY, SAID, hermes_rows, histories, write, write_database
from support import texts

import tactful
from tactful.cli import commands
from tactful.sources import importer


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Discovery must never find the developer's own agents."""
    for name in ("HERMES_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "CURSOR_CONFIG_DIR", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    return tmp_path / "home"


def transcript(home, *words, name="a"):
    path = home / f".claude/projects/flat/{name}.jsonl"
    return write(path, histories(*words or (SAID, REPLY))["claude-code.jsonl"]).parents[1]


def hermes(folder, words):
    return write_database(folder / "state.db", messages=hermes_rows(("s1", "user", words))).parent


def everything(store, person="alice"):
    return sorted(texts(store.view(person).list(limit=1_000)))


def test_a_sync_reads_only_connected_files_that_have_changed(open_store, location, home):
    store, folder = open_store(location), transcript(home)
    transcript(home, "Other", name="b")
    write(folder / "junk.bin", "no history")
    assert [(one.format, one.connected) for one in store.discover_sources()] == [("claude-code", False)]
    assert store.sync_sources() == []
    source = store.connect_source(folder, "alice")
    assert (store.sources(), store.sources("bob"), everything(store)) == ([source], [], [])

    def sync():
        (result,) = store.sync_sources()
        return result.imported.files, result.imported.turns, sum(result.imported.skipped.values())

    assert [sync(), sync()] == [(2, 3, 1), (0, 0, 0)]
    transcript(home, SAID, REPLY, "More")
    assert [sync(), sync()] == [(1, 1, 0), (0, 0, 0)]
    assert store.sources()[0].synced_at and store.discover_sources()[0].connected
    with pytest.raises(tactful.NotFound):
        store.disconnect_source(source.id, person="bob")
    store.disconnect_source(source.id)
    assert (store.sync_sources(), len(everything(store))) == ([], 4)


def test_reconnecting_restores_what_went_with_the_source_but_not_what_was_forgotten(
    open_store, location, home
):
    store, folder = open_store(location), transcript(home, SAID, REPLY, "Lisbon next")
    store.view("alice").remember("My own note")
    store.import_history(folder, "alice")
    store.connect_source(folder, "alice")
    store.sync_sources()
    store.view("alice").forget(store.view("alice").recall("Porto")[0].id)
    assert len(store.disconnect_source(folder, erase=True).ids) == 1
    store.import_history(folder, "alice")
    assert everything(store) == ["My own note"]
    store.connect_source(folder, "alice")
    store.sync_sources()
    assert everything(store) == ["Lisbon next", "My own note"]


@pytest.mark.parametrize("erased_first", [False, True])
def test_erasing_a_person_disconnects_their_sources_for_good(store, home, erased_first):
    store.connect_source(folder := transcript(home), "alice")
    store.sync_sources()
    if erased_first:
        store.disconnect_source(folder, erase=True)
    store.erase("alice")
    assert store.sources() == []
    store.connect_source(folder, "alice")
    assert (store.sync_sources()[0].imported.known, everything(store)) == (2, [])


def test_a_sync_that_is_under_way_stores_nothing_after_a_disconnect(store, home, monkeypatch):
    monkeypatch.setattr(importer, "_BATCH_RECORDS", 1)
    transcript(home, "Other", name="b")
    source = store.connect_source(transcript(home), "alice")

    def interrupt(progress):
        if 0 < progress.done < progress.total:
            assert store.disconnect_source(source.id, erase=True).ids

    assert "disconnected" in store.sync_sources(progress=interrupt)[0].error
    assert everything(store) == []


def test_people_on_one_machine_each_keep_their_own_hermes_history(store, home):
    root = hermes(home / ".hermes", "Local's")
    work = hermes(root / "profiles/work", "Bob's")
    (home / "link").symlink_to(work)
    with pytest.raises(tactful.InvalidInput) as container:
        store.connect_source(root / "profiles", "bob")
    assert container.value.code == "hermes_root_is_profiles_container"
    store.connect_source(work, "bob")
    for path in (work, home / "link", work / "state.db", root, home):
        with pytest.raises(tactful.Conflict) as overlap:
            store.connect_source(path, "alice")
        assert overlap.value.code == "hermes_root_overlaps_other_user"
    store.connect_source(root, "local")
    store.sync_sources()
    assert [everything(store, person) for person in ("local", "bob")] == [["Local's"], ["Bob's"]]


def test_only_one_of_several_people_connecting_at_once_gets_the_folder(open_store, location, home):
    folder, stores, start = transcript(home), [open_store(location) for _ in range(4)], threading.Barrier(4)

    def connect(n):
        start.wait()
        return stores[n].connect_source(folder, f"person{n}")

    with ThreadPoolExecutor(4) as pool:
        outcomes = [type(job.exception()) for job in [pool.submit(connect, n) for n in range(4)]]
    assert (outcomes.count(tactful.Conflict), len(stores[0].sources())) == (3, 1)


def test_a_source_that_is_gone_or_has_become_a_link_does_not_hold_up_the_rest(store, home):
    theirs = hermes(home / "theirs", "Bob's")
    store.connect_source(theirs, "bob")
    for name in ("gone", "swapped"):
        (home / name).mkdir()
        store.connect_source(home / name, "alice")
        (home / name).rmdir()
    (home / "swapped").symlink_to(theirs)
    assert [bool(result.error) for result in store.sync_sources()] == [True, True, False]
    assert (everything(store), everything(store, "bob")) == ([], ["Bob's"])
    store.disconnect_source(home / "swapped")
    assert [source.person for source in store.sources()] == ["alice", "bob"]


def test_an_open_store_can_keep_its_sources_in_step(open_store, home):
    store, written = open_store(background=True), threading.Event()
    store.on("write", lambda event: written.set())
    store.keep_sources_in_step(0.05)
    store.connect_source(transcript(home), "alice")
    assert written.wait(20) and everything(store) == [SAID, REPLY]


def test_the_commands(home, tmp_path):
    def run(*words, code=0):
        done = CliRunner().invoke(commands(), [*map(str, words), "--db", str(tmp_path / "cli.db")])
        assert done.exit_code == code, done.output
        return done.output

    folder, profile = transcript(home), hermes(home / ".hermes/profiles/work", "Bob's")
    assert f"hermes\twork\tno\t{profile}" in run("sources", "discover")
    assert "Would store 2 turns in 1 conversation" in run("import", folder, "--dry-run")
    assert "need not equal" in run("sources", "connect", profile.parent, code=2)
    run("sources", "connect", profile, "--as", "bob")
    assert "need not equal" in run("sources", "connect", profile, "--as", "eve", code=5)
    run("sources", "connect", folder)
    assert "Stored 2 turns" in run("sources", "sync", "--as", "local", "--no-embed")
    assert "Imported before: 2" in run("import", folder, "--no-embed")
    listed = json.loads(run("sources", "list", "--json"))
    assert [(one["person"], bool(one["synced_at"])) for one in listed] == [("bob", False), ("local", True)]
    assert "deleted: 2" in run("sources", "disconnect", listed[1]["id"], "--erase")
