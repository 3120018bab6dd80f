import threading
import time

import pytest
from support import embed, say, texts

from tactful import cores
from tactful.engine import background
from tactful.engine.background import Background
from tactful.jobs.dreamer import Dream
from tactful.storage import jobs, tables


def test_many_dreamers_learn_each_fact_once(open_store, location):
    stores = [open_store(location) for _ in range(3)]
    for n in range(3):
        say(stores[0].view(f"p{n}"), "I live in Porto")
    stores[0].view("alice").observe(
        [{"role": "user", "content": f"I am {20 + n % 2} years old"} for n in range(300)]
    )
    assert {job.state for job in stores[0].jobs()} == {"pending"}
    reports = []
    threads = [threading.Thread(target=lambda s=store: reports.append(s.dream())) for store in stores]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sum(report.facts for report in reports) == 303
    assert not any(report.failures for report in reports)
    assert stores[0].view("alice").stats().by_kind == {"turn": 300, "profile": 300}
    assert (stores[1].dream(), stores[1].jobs(), stores[1].check()) == (Dream(), [], [])
    assert stores[0].metrics().queues["learning"] == 0


def test_a_second_dream_reads_only_what_is_new(store, monkeypatch):
    alice, read = store.view("alice"), []
    alice.observe([{"role": "user", "content": f"line {n}"} for n in range(50)])
    store.dream()
    store.dream()
    backlog = jobs.backlog
    monkeypatch.setattr(jobs, "backlog", lambda *a, **k: read.append(backlog(*a, **k)) or read[-1])
    store.dream()
    assert read == []
    say(alice, "one more line")
    store.dream()
    assert max(map(len, read)) == 1


def test_learning_from_scratch_again_repeats_nothing(store):
    alice = store.view("alice")
    say(alice, "I live in Porto. Redis is an in-memory database.")
    alice.remember_many([{"text": "The build is slow"}, {"text": "the build is slow!"}])
    store.dream()
    with store._engine.space.write() as tx:
        tables.clear(tx.db, tx.space, ["jobs"])
    assert store.dream() == Dream()


@pytest.mark.parametrize("act", ["forget", "narrow"])
def test_a_turn_that_changes_while_it_is_learned_from_takes_its_fact_along(open_store, act):
    def meddling(batch):
        if "I live in Porto" in batch and pending:
            id = pending.pop()
            team.forget(id) if act == "forget" else team.update(id, scope="private")
        return embed(batch)

    store = open_store(embedder=meddling)
    store.set_room("team", members=["alice", "bob"])
    team = store.view("alice", "team")
    pending = [say(team, "Morning. I live in Porto")]
    store.dream()
    assert not pending and store.view("bob").list() == []
    store.dream()
    assert len(store.view("alice").profile().facts) == (act == "narrow")
    assert store.check() == []


def test_an_open_store_learns_and_promotes_by_itself(open_store):
    alice = open_store(background=True, upkeep_every=0.05).view("alice")
    say(alice, "Don't forget! I have a severe peanut allergy")
    deadline = time.monotonic() + 30
    while not (alice.profile().facts and alice.list(tags=["long-term"])) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert texts(alice.profile().facts) == ["I have a severe peanut allergy"]
    assert len(alice.list(tags=["long-term"])) == 1


def test_background_work_waits_for_a_running_call_but_not_for_ever(monkeypatch):
    answers, order = [True, True, False], []

    def is_busy():
        order.append("look")
        return answers.pop(0) if answers else False

    with Background(is_busy, enabled=False).giving_way():
        cores.spread(order.append, ["run"], len)
    assert order[:4] == ["look", "look", "look", "run"]
    monkeypatch.setattr(background, "_LONGEST_REST", 0.01)
    with Background(lambda: True, enabled=False).giving_way():
        assert cores.spread(len, ["a", "bc"], len) == [1, 2]
