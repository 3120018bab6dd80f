"""Vectors and terms that follow a write."""

import gzip
import re
import threading
from datetime import UTC, datetime

import pytest
from scripted_openai import Reply, ScriptedOpenAI
from storage import sample
from support import embed, reply, say

from tactful.engine import reanalysis, vectors
from tactful.storage import backlog, memories
from tactful.storage.rows import NEEDS_TERMS
from tactful.text.terms import terms

FILLER = "The tide came in over the flats. "
LAST = "Quinces ripen late. " * 30


class Counting:
    def __init__(self):
        self.texts = []

    def __call__(self, texts):
        self.texts += texts
        return embed(texts)


def waiting(store):
    with store._engine.space.read() as (tx, _):
        return memories.count_unembedded(tx)


def similarity(view, id, query="Quinces ripen late."):
    return next(hit.similarity for hit in view.recall(query, method="semantic", limit=50) if hit.id == id)


@pytest.mark.parametrize("key", [None, "a long passphrase"])
def test_a_huge_turn_is_stored_with_its_opening_and_dream_embeds_the_rest(open_store, location, key):
    store = open_store(location, embedder=(seen := Counting()), key=key)
    alice = store.view("alice")
    id = say(alice, FILLER * 6000 + LAST * 2)
    assert len(seen.texts) < 10
    assert similarity(alice, id, FILLER) > 0.9 > similarity(alice, id)
    assert alice.recall("quinces", method="keyword")[0].id == id
    store.dream()
    assert waiting(store) == 0
    assert similarity(alice, id) > 0.9


def test_one_ordinary_reply_is_whole_at_once_and_a_history_of_them_is_not(open_store):
    store = open_store(embedder=(seen := Counting()))
    alice, long = store.view("alice"), FILLER * 60 + LAST * 2
    assert similarity(alice, reply(alice, long)) > 0.9
    seen.texts.clear()
    ids = alice.observe([{"role": role, "content": long} for role in ["user", *["assistant"] * 20]]).ids
    assert len(seen.texts) < 40
    assert [similarity(alice, id) > 0.9 for id in (ids[0], ids[1], ids[-1])] == [True, False, True]


def test_with_no_background_thread_later_writes_finish_the_work(open_store):
    with open_store() as store:
        id = say(store.view("alice"), FILLER * 900 + LAST * 2)
    for _ in range(3):
        with open_store() as store:
            say(store.view("alice"), "Hello again.")
    assert similarity(open_store().view("alice"), id) > 0.9


def test_the_background_thread_finishes_the_work(open_store):
    reached = threading.Event()

    def embedder(texts):
        if any("Quinces" in text for text in texts):
            reached.set()
        return embed(texts)

    with open_store(embedder=embedder, background=True, mode="lite") as store:
        say(store.view("alice"), FILLER * 900 + LAST)
        assert reached.wait(60)
    assert waiting(open_store()) == 0


def test_an_edit_and_an_export_never_pass_an_opening_off_as_whole(open_store, tmp_path):
    store = open_store()
    alice = store.view("alice")
    id = alice.remember("Short.").id
    alice.update(id, text=FILLER * 900 + LAST)
    assert waiting(store) == 1
    store.export(tmp_path / "all.jsonl")
    copy = open_store(tmp_path / "copy.db")
    copy.restore(tmp_path / "all.jsonl")
    assert similarity(copy.view("alice"), id) > 0.5
    alice.update(id, text="Short again.")
    assert waiting(store) == 0


def test_peoples_turns_are_embedded_before_long_replies_and_the_newest_first(open_store, location):
    store = open_store(location, embedder=(seen := Counting()))
    alice = store.view("alice")
    for year in 2021, 2023, 2022:
        say(alice, f"asked {year}", at=(at := datetime(year, 1, 1, tzinfo=UTC)))
        reply(alice, f"long {year} " + FILLER * 40, at=at)
    with store._engine.space.write() as tx:
        memories.drop_vectors(tx)
    seen.texts.clear()
    assert vectors.backfill(store._engine) == 6
    order = re.findall(r"\w+ 202\d", " ".join(seen.texts))
    assert order == [f"{kind} {year}" for kind in ("asked", "long") for year in (2023, 2022, 2021)]


def test_a_strict_endpoint_still_fills_a_store(open_store):
    with ScriptedOpenAI(lambda request: Reply(status=400 if len(request.texts) > 10 else 200)) as server:
        store = open_store(embedder=f"{server.url}#m")
        server.script(Reply(status=503), Reply(status=429, retry_after="0.05"))
        assert store.view("alice").observe([{"role": "user", "content": f"n{n}"} for n in range(45)]).partial
        assert vectors.backfill(store._engine) == 45


@pytest.mark.parametrize(("space", "key"), [("plain", None), ("encrypted", "sample passphrase")])
def test_opening_a_store_of_format_1_brings_its_terms_up_to_date(open_store, tmp_path, space, key):
    (path := tmp_path / "old.db").write_bytes(gzip.decompress((sample.FORMATS / "1.db.gz").read_bytes()))
    store = open_store(path, space=space, key=key)
    with store._engine.space.read() as (tx, _):
        assert backlog.with_old_terms(tx, 1) == []
    assert "locker" in store.view("alice").recall("locker", method="keyword")[0].text


def test_old_terms_match_whole_words_until_a_warm_view_gets_the_new(open_store, location, monkeypatch):
    store = open_store(location)
    alice = store.view("alice")
    with monkeypatch.context() as patch:
        patch.setattr("tactful.text.analysis.terms", lambda text: terms(text.lower()))
        id = say(alice, "It threw DeadlockDetected")
    with store._engine.space.write() as tx:
        tx.db.run(f"UPDATE memories SET backlog = {NEEDS_TERMS}")
    assert alice.recall("DeadlockDetected", method="keyword")[0].id == id
    assert not alice.recall("deadlock", method="keyword")
    assert reanalysis.step(store._engine)
    assert alice.recall("deadlock", method="keyword")[0].id == id
