"""Listing, mending and undoing imports."""

import io
import json
import tempfile
import zipfile

import pytest
from support import run, run_json, texts

from tactful.errors import Conflict, Forbidden, InvalidInput, NotFound

LINES = ["Ana: I live in Porto", "Bo: I play the cello", "Cy: See you all on Friday"]


@pytest.fixture
def chat(tmp_path):
    path = tmp_path / "WhatsApp Chat with Hikers.txt"
    path.write_text("".join(f"21/09/2026, 15:1{n} - {line}\n" for n, line in enumerate(LINES)))
    return path


def many(count):
    return json.dumps([{"role": "user", "content": f"message {n}"} for n in range(count)]).encode()


def test_an_undone_import_can_be_made_again_but_for_what_was_forgotten(open_store, location, chat):
    store = open_store(location)
    ana, report = store.view("ana"), store.import_history(chat, "ana", me=["Ana"])
    store.dream()
    note = ana.remember("Mine", kind="task")
    ana.forget(ana.search("cello")[0].id)
    assert store.import_history(chat, "ana").id is None
    [past] = store.imports("ana")
    assert (past.id, past.name, past.finished, past.report.turns) == (report.id, chat.name, True, 3)
    assert store.imports("bo") == []
    with pytest.raises(NotFound):
        store.undo_import(report.id, person="bo")
    store.undo_import(report.id, person="ana")
    assert (ana.list(), store.imports(), store.check()) == ([note], [], [])
    assert store.import_history(chat, "ana").turns == 2


@pytest.mark.parametrize("as_rooms", [False, True])
def test_a_speaker_is_claimed_afterwards(store, chat, as_rooms):
    id, ana = store.import_history(chat, "mia", as_rooms=as_rooms).id, store.view("mia")
    store.dream()
    assert ana.profile().facts == []
    with pytest.raises(InvalidInput, match="Nobody"):
        store.claim_speaker(id, "Di")
    assert store.claim_speaker(id, "Ana") == 1
    store.dream()
    assert texts(ana.profile().facts) == ["I live in Porto"]
    assert sorted(one.name for one in store.import_speakers(id)) == ["Bo", "Cy"]
    store.erase("mia")
    assert store.imports() == []
    assert store.import_history(chat, "bo").turns == 2


def test_undoing_rooms_is_the_hosts_and_leaves_a_private_copy_as_it_was(store, chat):
    store.import_history(chat, "ana")
    id = store.import_history(chat, "ana", as_rooms=True).id
    for act in (store.undo_import, lambda id, **who: store.claim_speaker(id, "Bo", **who)):
        with pytest.raises(Forbidden):
            act(id, person="ana")
    store.claim_speaker(id, "Ana")
    store.undo_import(id)
    assert [one.room for one in store.view("ana").list()] == [None] * 3
    assert store.accounts("ana") == ["ana"]
    assert store.import_history(chat, "ana").turns == 0
    assert store.import_history(chat, "ana", as_rooms=True).turns == 3


def test_an_import_that_is_undone_while_it_runs_stops_and_keeps_no_named_copy(store, tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))

    def undo(_):
        assert list(folder.iterdir()) == []
        for past in store.imports():
            assert not past.finished
            store.undo_import(past.id)

    with pytest.raises(Conflict, match="undone"):
        store.import_upload(io.BytesIO(many(2_600)), "a.json", "ana", progress=undo, embed=False)
    assert store.view("ana").list() == []


def test_slacks_index_files_are_not_reported(store):
    day = [{"type": "message", "user": "U1", "text": "Hi", "ts": "1790000000.0"}]
    files = {
        "users": [{"id": "U1"}],
        "channels": [{"id": "C1", "name": "a"}],
        "canvases": [],
        "a/2026-09-21": day,
    }
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, value in files.items():
            archive.writestr(f"{name}.json", json.dumps(value))
    report = store.import_upload(io.BytesIO(content.getvalue()), "export.zip", "ana")
    assert (report.turns, report.files, report.skipped) == (1, 1, {})


def test_the_commands(store, chat):
    id, db = store.import_history(chat, "ana").id, ("--db", store.settings.db)
    assert chat.name in run("imports", "list", *db).stdout
    assert run_json("imports", "claim", id, "Ana", *db) == {"turns": 1}
    assert len(run_json("imports", "undo", id, *db)["ids"]) == 3
