import random
import re
import time
from contextlib import closing

import apsw
import pytest
from storage import sample
from support import say

from tactful.storage import tables


def test_no_byte_of_what_was_deleted_stays_in_the_files(open_store, tmp_path):
    """Rows of mixed sizes that grow, shrink and go make SQLite copy them from page to page."""
    store, chance, numbers = open_store(), random.Random(0), iter(range(10**6))
    people, marks, gone = ["ann", "ben", "cem"], {}, set()

    def marked(into, most=None):
        into.add(mark := f"zq{next(numbers):06d}x")
        return f"{mark} " * chance.choice([1, 3, 20, 40, 10, 5, 80, 30, 200, 900][:most])

    def fields(into):
        return {"text": marked(into), "title": marked(into, 2), "metadata": {"note": marked(into, 4)}}

    def found():
        return {mark.decode() for mark in re.findall(rb"zq\d{6}x", sample.file_bytes(tmp_path / "memory.db"))}

    for erased in people:
        for person in people:
            view, sets = store.view(person), [set() for _ in range(41)]
            ids = [memory.id for memory in view.remember_many([fields(one) for one in sets[1:]])]
            ids.insert(0, say(view, f"I work at {marked(sets[0], 1).strip()}."))
            marks.update({(person, id): one for id, one in zip(ids, sets, strict=True)})
        store.dream()
        for person, id in chance.sample(sorted(marks, key=lambda key: min(marks[key])), 40):
            store.view(person).update(id, text=marked(marks[person, id]))
        for person, id in chance.sample(sorted(marks, key=lambda key: min(marks[key])), 25):
            assert not store.view(person).forget(id).pending
            gone |= marks.pop((person, id))
        assert not found() & gone
        assert not store.erase(erased).pending
        gone.update(*(marks.pop(key) for key in list(marks) if key[0] == erased))
        assert found() == set().union(*marks.values())


def test_erasing_leaves_a_name_only_on_member_lists_and_in_the_audit_log(open_store, location, tmp_path):
    store = open_store(location, admins=["root"])
    sample.furnish(store, tmp_path)
    alice, bob = store.view("alice"), store.view("bob")
    first = say(alice, "I love rooibos.", request_id="r1")
    assert alice.recall("rooibos") and bob.recall("second wording")
    assert first in store.erase("alice").ids
    found = sample.rows(store, [name for name in tables.columns() if name != "tactful"])
    assert {name for name, rows in found.items() if "alice" in repr(rows)} == {"ties", "audit"}
    assert not re.search("rooibos|Porto|wording|budget|phone about", repr(found))
    assert all(hit.owner != "alice" for hit in bob.recall("second wording"))
    assert alice.observe([{"role": "user", "content": "I love rooibos."}], request_id="r1").ids == []
    store.connect_source(tmp_path / "chat.json", "alice")
    store.sync_sources()
    assert [memory.text for memory in alice.list() if memory.owner == "alice"] == []
    assert store.check() == []


def test_a_replayed_request_does_not_bring_back_what_was_forgotten(open_store, location):
    alice = open_store(location).view("alice")
    alice.forget(say(alice, "I love rooibos.", request_id="r1"))
    say(alice, "I love rooibos.", request_id="r1")
    assert alice.list() == []


@pytest.mark.parametrize("finisher", ["this process", "a later one"])
def test_a_reader_delays_the_scrub_which_is_reported_and_then_finished(open_store, tmp_path, finisher):
    path = tmp_path / "memory.db"
    store = open_store(background=finisher == "this process")
    id = say(store.view("alice"), "zqsecretx")
    with closing(apsw.Connection(str(path))) as reader:
        reader.execute("BEGIN; SELECT count(*) FROM memories").fetchall()
        assert store.view("alice").forget(id).pending
        assert store.health().status == "degraded" and b"zqsecretx" in sample.file_bytes(path)
        if finisher == "a later one":
            store.close()
            reader.execute("COMMIT")
            store = open_store()
        else:
            reader.execute("COMMIT")
            deadline = time.monotonic() + 30
            while store.health().status != "ok" and time.monotonic() < deadline:
                time.sleep(0.05)
        assert b"zqsecretx" not in sample.file_bytes(path)
        assert store.health().status == "ok"
