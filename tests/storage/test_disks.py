"""Exports, backups and reads when the disk is full, the store is locked or the process dies."""

import io
import signal

from storage import workers
from support import texts


def test_a_killed_export_leaves_nothing_behind(open_store, tmp_path):
    with open_store(key="passphrase") as store:
        store.view("ana").remember_many([{"text": f"private {n} " * 500} for n in range(20)])
    (folder := tmp_path / "out").mkdir()
    process = workers.processes.Process(target=workers.export_and_die, args=[tmp_path / "memory.db", folder])
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL and not any(folder.iterdir())


def test_an_export_is_whole_and_private_where_nameless_files_cannot_be_linked(store, tmp_path, monkeypatch):
    store.view("ana").remember("Tea")
    monkeypatch.setattr("tactful.transfer.files._open_linkable", lambda folder: None)
    store.export(path := tmp_path / "export.jsonl")
    assert b'"Tea"' in path.read_bytes() and b'"end"' in path.read_bytes() and not path.stat().st_mode & 0o077


def test_a_full_disk_degrades_health_and_stops_no_export_or_backup(open_store, tmp_path):
    path = tmp_path / "memory.db"
    assert workers.elsewhere(workers.copy_from_a_full_disk, path) == (["degraded", "ok"], 1)
    moved = open_store(":memory:").restore(tmp_path / "export.jsonl")
    assert texts(open_store(tmp_path / "backup.db").view("ana").list()) == ["Tea"] * moved.memories != []
    assert workers.elsewhere(workers.export_with_no_room_to_open, path) == moved.memories


def test_reads_that_first_write_down_their_log_go_on_under_another_writers_lock(
    open_store, location, monkeypatch
):
    monkeypatch.setattr("tactful.storage.database.BRIEF_SECONDS", 0.01)
    store, other = open_store(location), open_store(location)
    (ana := store.view("ana")).remember("Tea")
    ana.recall("tea")
    with other._engine.space.write(alone=True):
        assert (
            texts(ana.list(sort="use")) == ["Tea"] and store.audit() and store.export(io.BytesIO()).memories
        )
    assert [event.action for event in store.audit()] == ["export", "read", "read", "write"]
