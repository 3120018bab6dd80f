import random
import re
import time
from contextlib import closing

import apsw
import pytest
from storage import sample
from support import reply, say, texts

from tactful.engine import erasure
from tactful.engine.change import STEP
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


@pytest.mark.parametrize("replied_first", [True, False])
def test_a_reply_to_several_people_goes_with_any_of_them(open_store, location, replied_first):
    store = open_store(location)
    store.set_room("team", members=["ana", "ben"])
    team = store.view("ben", "team")
    say(team, "I have a biopsy on Friday", "ana" if replied_first else "ben", sensitivity="private")
    say(team, "Lunch?", "ben" if replied_first else "ana")
    if replied_first:
        assert reply(team, "Good luck with the biopsy. Noon") in store.erase("ana").ids
        assert texts(team.list()) == ["Lunch?"]
    else:
        store.erase("ana")
        assert team.get(reply(team, "Good luck with the biopsy")).sensitivity == "private"


def test_a_long_erasure_hides_at_once_lets_others_write_and_outlasts_a_crash(
    open_store, location, monkeypatch
):
    store, other = open_store(location), open_store(location)
    store.set_room("team", members=["ana", "ben"])
    ana, ben = store.view("ana", "team"), other.view("ben", "team")
    ana.observe([{"role": "user", "content": f"zqgonex {n}"} for n in range(3 * STEP)])
    say(ben, "Lunch?")
    reply(ben, "zqgonex, and noon")
    assert len(ben.list(limit=1000)) == 3 * STEP + 2

    def crash_between_steps(engine, ids):
        yield ids[:STEP]
        assert texts(ben.list()) == texts(ben.recall("zqgonex lunch")) == ["Lunch?"]
        say(ana, "Back again")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(erasure, "in_steps", crash_between_steps)
        store.erase("ana")
    assert "zqgonex" in repr(sample.rows(store, ["memories"])) and store.check() == []
    assert "zqgonex" not in repr(sample.rows(open_store(location), ["memories"]))
    assert texts(ben.list()) == ["Back again", "Lunch?"] and store.check() == []
