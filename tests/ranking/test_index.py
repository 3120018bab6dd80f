"""The index under load: what is shared, who waits, and what a change makes it read again."""

import gc
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest
from support import say, texts

from tactful.engine.reader import Reader
from tactful.index import views
from tactful.index.arrays import Column
from tactful.ranking import rerank
from tactful.storage import scans
from tactful.storage.scans import Depth

NOW = datetime(2024, 6, 20, tzinfo=UTC)


@pytest.fixture
def read(monkeypatch):
    """The ids of the rows that the index reads from the database."""
    ids, changes = [], scans.changes

    def counted(*args):
        for batch in changes(*args):
            ids.extend(batch["id"].tolist())
            yield batch

    monkeypatch.setattr(scans, "changes", counted)
    return ids


def chat(view, count, names=(None,)):
    said = [
        {"role": "user", "content": f"otter {n % 7} n{n}", "name": names[n % len(names)]}
        for n in range(count)
    ]
    return view.observe(said, at=NOW).ids


def results(view):
    return [(hit.text, hit.score) for hit in view.recall("otter 3 lamp", now=NOW, limit=50)]


def test_the_members_of_a_large_room_share_one_index_within_the_cache(open_store, read):
    store, members = open_store(":memory:", cache_mb=4), [f"m{n}" for n in range(300)]
    store.set_room("hall", members=members)
    turns = chat(store.view("m0", "hall"), 1500, members)
    for person in members[:120:2]:
        store.view(person).remember(f"The lamp of {person}", sensitivity="normal")
    store.view("m1", "hall").recall("lamp")
    gc.collect()
    tracemalloc.start()
    try:
        for nth, person in enumerate(members[:120]):
            found = texts(store.view(person, "hall").recall("lamp", method="keyword"))
            assert found == ([] if nth % 2 else [f"The lamp of {person}"])
        gc.collect()
        grown = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert grown < 4 * 2**20
    assert store.metrics().cache_bytes <= 4 * 2**20
    assert len(read) == len(turns) + 60


@pytest.mark.parametrize("slow", ["load", "rerank"])
def test_nobody_waits_for_a_load_or_a_rerank(store, monkeypatch, slow):
    alice, bob = store.view("alice"), store.view("bob")
    ids = chat(alice, 1100)
    say(bob, "The lamp is lit.")
    begun, done, changes = threading.Event(), threading.Event(), scans.changes

    def stall():
        if not begun.is_set():
            begun.set()
            assert done.wait(60)

    if slow == "load":
        monkeypatch.setattr(scans, "changes", lambda *args: stall() or changes(*args))
    monkeypatch.setattr(rerank, "rerank_scores", lambda _, some: stall() or np.zeros(len(some)))
    with ThreadPoolExecutor() as pool:
        stalled = pool.submit(alice.recall, "otter", rerank=True)
        assert begun.wait(60)
        assert texts(bob.recall("lamp")) == ["The lamp is lit."]
        assert alice.get(ids[0]).id == ids[0]
        done.set()
        assert len(stalled.result()) == 10


def test_linking_and_unlinking_reload_nobody_else(store, read):
    team = store.view("alice", "team")
    chat(team, 30)
    store.view("alice2").remember("The lamp is lit.", sensitivity="normal")
    team.recall("otter")
    read.clear()
    store.link_accounts("dave", "erin")
    store.unlink_account("dave")
    assert len(team.recall("otter")) == 10
    assert read == []
    store.link_accounts("alice", "alice2")
    assert texts(team.recall("lamp", method="keyword")) == ["The lamp is lit."]
    store.unlink_account("alice2")
    assert team.recall("lamp", method="keyword") == []


@pytest.mark.parametrize("count", [40, 1100])
def test_a_change_reads_only_its_own_rows_and_leaves_no_trace(store, open_store, read, count):
    alice = store.view("alice")
    ids = chat(alice, count)
    changes = [
        lambda: alice.forget(ids[3]),
        lambda: alice.update(ids[10], text="a lamp"),
        lambda: alice.share(ids[17], "bob"),
    ]
    results(alice)
    for change in changes:
        read.clear()
        change()
        found = results(alice)
        assert len(set(read)) <= 1
        assert found == results(open_store().view("alice"))


def test_tombstones_are_bounded_and_a_cache_behind_them_reloads(store, open_store, monkeypatch):
    monkeypatch.setattr(scans, "_KEPT_TOMBSTONES", 5)
    alice, behind = store.view("alice"), open_store().view("alice")
    ids = chat(alice, 30)
    assert len(results(behind)) == 30
    for id in ids[:20]:
        alice.forget(id)
    with store._engine.space.read() as (tx, _):
        assert tx.db.run("SELECT count(*) FROM tombstones") == [(6,)]
    assert len(results(behind)) == 10
    assert results(behind) == results(alice)


@pytest.mark.parametrize("warm", [True, False])
def test_a_read_keeps_its_own_moment_while_others_move_on(store, monkeypatch, warm):
    monkeypatch.setattr(views, "_SHARED_FROM", 4)
    alice, bob = store.view("alice", "team"), store.view("bob", "team")
    ids = chat(alice, 8)
    if warm:
        results(bob)
    ids += [say(alice, "otter, edited later")]
    with bob._reading("recall", None) as reader:
        with ThreadPoolExecutor() as pool:
            pool.submit(
                lambda: (alice.forget(ids[0]), alice.update(ids[-1], text="lamp"), results(alice))
            ).result()
        assert everything(reader) == [f"otter {n % 7} n{n}" for n in range(8)] + ["otter, edited later"]
    assert results(bob) == results(alice)


def everything(reader: Reader):
    snapshot = reader.snapshot(Depth.FULL)
    return [row.text for row in reader.rows_at(snapshot, snapshot.column("written").argsort())]


def test_versions_of_a_column_share_memory_but_never_values():
    base = Column(np.empty(0, int)).extended(np.arange(16))
    first, same, other = (base.extended(np.array(some)) for some in ([1, 2], [1], [9]))
    assert [one.values[16:].tolist() for one in (base, first, same, other)] == [[], [1, 2], [1], [9]]
    assert first.memory is same.memory is base.memory
    assert not first.values.flags.writeable
