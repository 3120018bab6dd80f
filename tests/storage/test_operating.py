import json
import re
import time
from datetime import timedelta
from pathlib import Path
from typing import get_args

import pytest
from click.testing import CliRunner
from storage import sample
from support import embed, say, texts

import tactful
from tactful.cli import admin
from tactful.embedding.encoders import DEFAULT_MODEL
from tactful.engine import audit_log, journal
from tactful.maintenance import reembed


def command(name, *args, code=0):
    result = CliRunner().invoke(getattr(admin, name), [*map(str, args), "--json"], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return json.loads(result.stdout or result.stderr)


def test_the_audit_log_says_who_did_what_and_holds_no_text(open_store, location):
    store = open_store(location)
    store.set_room("team", members=["alice", "bob"])
    alice, bob = store.view("alice"), store.view("bob")
    id = alice.remember("zqtextx", title="zqtitlex", metadata={"zqkeyx": 1}).id
    alice.share(id, "bob")
    bob.recall("zqtextx")
    with pytest.raises(tactful.Forbidden):
        bob.forget(id)
    store.view("alice", "team").recall("zqtextx", reach="wide")
    alice.revoke(id, "bob")
    alice.forget(id)
    store.erase("bob")
    events = store.audit()[::-1]
    assert [(event.action, event.person) for event in events] == [
        *(("room", None), ("write", "alice"), ("share", "alice"), ("read", "bob"), ("refuse", "bob")),
        *(("read", "alice"), ("widen", "alice"), ("revoke", "alice"), ("forget", "alice"), ("erase", None)),
    ]
    assert "zq" not in repr(sample.rows(store, ["audit"]))
    assert store.audit(memory=id) == [events[n] for n in (8, 7, 6, 5, 3, 2, 1)]
    assert store.audit(person="bob", action="read") == [events[3]]
    assert store.audit(room="team") == [events[6], events[5], events[0]]
    assert store.audit(since=events[1].at, until=events[3].at) == [events[2], events[1]]
    assert open_store(location, space="other").audit() == []
    first = store.audit(limit=6)
    rest = store.audit(limit=6, cursor=first.cursor)
    assert first + rest == events[::-1] and rest.cursor is None
    for bad in ({"action": "reads"}, {"cursor": "x"}, {"limit": 0}):
        with pytest.raises(tactful.InvalidInput):
            store.audit(**bad)


def test_every_recorded_action_can_be_asked_for():
    sources = [file.read_text() for file in Path(tactful.__file__).parent.rglob("*.py")]
    recorded = {
        action
        for source in sources
        for name in ("change.record", *re.findall(r"journal import (event)", source))
        for action in re.findall(rf'\b{name}\(\s*"(\w+)"', source)
    }
    assert {"write", "read"} <= recorded <= set(get_args(audit_log.Action))


def test_old_events_go_only_when_a_retention_is_set(open_store, location):
    store = open_store(location)
    say(store.view("alice"), "old")
    store._engine.journal.hold(
        [tactful.records.Event(sample.NOW.replace(2001), "read", "old", None, [], None)]
    )
    assert len(store.audit()) == 2
    open_store(location, audit_retention=timedelta(days=30)).close()
    assert [event.action for event in store.audit()] == ["write"]


def test_callbacks_hear_committed_events_and_cannot_break_a_call(store):
    alice, heard = store.view("alice"), []
    off = store.on("write", lambda event: heard.append(texts(alice.get_many(event.ids))))
    store.on("*", lambda event: 1 / 0)
    say(alice, "one")
    off()
    say(alice, "two")
    assert heard == [["one"]]
    with pytest.raises(tactful.InvalidInput):
        store.on("wrote", print)


def test_unwritten_reads_are_bounded_and_a_loss_is_recorded(store, monkeypatch):
    monkeypatch.setattr(journal, "_WRITE_FROM", 40)
    monkeypatch.setattr(journal, "_DROP_FROM", 80)
    alice = store.view("alice")
    for _ in range(50):
        alice.list()
    assert store.metrics().queues["audit"] <= 10 and len(store.audit(action="read")) == 50

    def refuse(**_):
        raise tactful.Unavailable("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(store._engine.space.database, "write", refuse)
        for _ in range(50):
            alice.list()
        assert store.metrics().queues["audit"] == 20 and store.metrics().audit_dropped == 30
        assert store.health().problems == ["Could not record reads: The disk is full."]
    assert store.audit(action="gap")[0].detail == "30 events were not recorded"
    assert store.health().status == "ok"


def test_metrics_and_health_follow_what_happens(open_store, location):
    broken = []
    store = open_store(location, embedder=lambda texts: 1 / 0 if broken else embed(texts))
    alice = store.view("alice")
    say(alice, "hello")
    for _ in range(4):
        alice.recall("hello")
    metrics = store.metrics()
    assert metrics.calls["recall"].count == 4 and metrics.calls["recall"].median_ms > 0
    assert metrics.cache_hit_rate == 0.75 and metrics.cache_bytes > 0 and metrics.storage_bytes > 0
    assert metrics.connections >= 1 and metrics.connections_in_use == 0
    assert store.health().status == "ok"
    broken.append(True)
    say(alice, "not embedded")
    assert store.metrics().queues["embedding"] == 1 and store.health().status == "degraded"
    store.close()
    assert store.health().status == "down"


def test_the_cache_keeps_to_its_size_and_its_time(open_store):
    store = open_store(cache_mb=0.1)
    for n in range(20):
        say(store.view(f"p{n}"), "hello")
        assert store.view(f"p{n}").recall("hello")
    assert 0 < store.metrics().cache_bytes <= 0.1 * 2**20
    brief = open_store(cache_ttl=0.001)
    for person in ("p0", "p1", "p0"):
        brief.view(person).recall("hello")
        time.sleep(0.005)
    assert brief.metrics().cache_hits == 0


def test_reembedding_checks_the_embedder_first_and_resumes(open_store, location):
    alice = open_store(location).view("alice")
    alice.remember_many([{"text": f"note n{n}"} for n in range(300)])
    with pytest.raises(tactful.Unavailable):
        reembed(location, embedder=lambda texts: 1 / 0)
    assert not alice.recall("note n7").partial

    def mirrored(texts):  # The same name and size as before, but other vectors.
        return embed(texts)[:, ::-1]

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        reembed(location, embedder=mirrored, progress=interrupt)
    assert reembed(location, embedder=mirrored) == 300 - 256
    hits = open_store(location, embedder=mirrored).view("alice").recall("note n7", method="semantic")
    assert hits[0].similarity > 0.99 and not hits.partial

    assert reembed(location, embedder=lambda texts: embed(texts)[:, :32]) == 300
    with pytest.raises(tactful.Conflict, match="reembed"):
        alice.recall("note n7")


def test_doctor_explains_a_set_up_and_reembed_mends_it(store, tmp_path, monkeypatch):
    def trouble(path, code):
        findings = command("doctor", "--db", path, code=code)
        return " ".join(one["detail"] for one in findings if one["status"] != "ok")

    path = tmp_path / "memory.db"
    say(store.view("alice"), "hello")
    path.chmod(0o644)
    assert re.search("chmod 600.*tactful reembed", trouble(path, 1))
    path.chmod(0o600)
    assert command("reembed", "--db", path, "--embedder", DEFAULT_MODEL) == {"embedded": 1}
    assert trouble(path, 0) == ""
    assert "no store" in trouble(tmp_path / "new.db", 0) and not (tmp_path / "new.db").exists()
    (tmp_path / "notes.txt").write_text("not a database " * 100)
    assert "not a Tactful store" in trouble(tmp_path / "notes.txt", 1)
    monkeypatch.setenv("TACTFUL_KEY", "a passphrase")
    assert "not encrypted" in trouble(path, 1)
    monkeypatch.setenv("TACTFUL_KEE", "a passphrase")
    assert "TACTFUL_KEE" in trouble(path, 1)


def test_doctor_warns_of_a_server_that_can_lose_writes(open_store, postgres, postgres_url):
    open_store(postgres_url)
    findings = json.dumps(command("doctor", "--db", postgres_url))
    assert "fsync off" in findings and postgres.password not in findings


def test_the_commands_work_on_a_store_and_refuse_a_mistyped_one(store, tmp_path):
    id = say(store.view("alice"), "hello")
    db, typo = ("--db", tmp_path / "memory.db"), ("--db", tmp_path / "memroy.db")
    assert [event["ids"] for event in command("audit", *db, "--person", "alice", "--since", "1h")] == [[id]]
    assert command("backup", tmp_path / "backup.db", *db)["bytes"] > 0
    assert command("check", "--db", tmp_path / "backup.db") == []
    assert command("export", tmp_path / "alice.jsonl", "--person", "alice", *db)["memories"] == 1
    assert command("restore", tmp_path / "alice.jsonl", *db, "--space", "new")["memories"] == 1
    for name, *args in (["audit"], ["check"], ["export"], ["backup", tmp_path / "b"], ["key"], ["reembed"]):
        assert command(name, *args, *typo, code=3)["code"] == "store_not_found"
    assert command("export", *db, "--space", "typo", code=3)["code"] == "store_not_found"
    assert not typo[1].exists()
