"""Exports and backups when the disk is full or the process dies."""

import io
import os
import resource
import signal

import pytest
from storage import workers
from support import embed, texts

import tactful
from tactful.transfer import export


def export_and_die(path, folder):
    def die_midway(tx, *rest):
        for count, line in enumerate(lines(tx, *rest)):
            if count == 15:
                os.kill(os.getpid(), signal.SIGKILL)
            yield line

    lines, export._lines = export._lines, die_midway
    tactful.open(path, key="passphrase", embedder=embed).export(folder / "export.jsonl")


def test_a_killed_export_leaves_nothing_behind(open_store, tmp_path):
    with open_store(key="passphrase") as store:
        store.view("ana").remember_many([{"text": f"private {n} " * 500} for n in range(20)])
    (folder := tmp_path / "out").mkdir()
    process = workers.processes.Process(target=export_and_die, args=[tmp_path / "memory.db", folder])
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL and not any(folder.iterdir())


def test_an_export_is_whole_and_private_where_nameless_files_cannot_be_linked(store, tmp_path, monkeypatch):
    store.view("ana").remember("Tea")
    monkeypatch.setattr("tactful.transfer.files._open_linkable", lambda folder: None)
    store.export(path := tmp_path / "export.jsonl")
    assert b'"Tea"' in path.read_bytes() and b'"end"' in path.read_bytes() and not path.stat().st_mode & 0o077


def copy_from_a_full_disk(path):
    """No file may grow past the size of the store's WAL, which is far larger than a copy of the store."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    with workers.open_quickly(path) as store:
        ana, wal = store.view("ana"), path.with_name(f"{path.name}-wal")
        while wal.stat().st_size < 1_000_000:
            ana.observe([{"role": "user", "content": "Tea"}])
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (wal.stat().st_size, usual[1]))
        with pytest.raises(tactful.Unavailable):
            ana.remember("Coffee")
        health = [store.health().status]
        ana.recall("tea")
        store.export(path.with_name("export.jsonl"))
        store.backup(path.with_name("backup.db"))
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        exports = len(store.audit(action="export"))
        return [*health, store.health().status], exports


def export_with_no_room_to_open(path):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
    with workers.open_quickly(path) as store, io.BytesIO() as elsewhere:
        return store.export(elsewhere).memories


def test_a_full_disk_degrades_health_and_stops_no_export_or_backup(open_store, tmp_path):
    path = tmp_path / "memory.db"
    assert workers.elsewhere(copy_from_a_full_disk, path) == (["degraded", "ok"], 1)
    moved = open_store(":memory:").restore(tmp_path / "export.jsonl")
    assert texts(open_store(tmp_path / "backup.db").view("ana").list()) == ["Tea"] * moved.memories != []
    assert workers.elsewhere(export_with_no_room_to_open, path) == moved.memories
