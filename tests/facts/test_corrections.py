"""What people change by hand is not undone, and what they say again counts."""

import time
from datetime import UTC, datetime, timedelta

import pytest
from support import say, texts

import tactful

MARCH = datetime(2024, 3, 13, tzinfo=UTC)


def learn(store, view, text, **options):
    turn = say(view, text, **options)
    store.dream()
    return turn, next(memory for memory in view.list() if memory.sources == [turn])


@pytest.mark.parametrize("words", ["I live in Porto", "I live in Porto!"])
def test_saying_an_outdated_note_again_makes_it_current(store, words):
    alice = store.view("alice")
    for text in ("I live in Porto", "I live in Ghent", words):
        between = datetime.now(UTC)
        alice.remember(text)
        store.dream()
    assert texts(alice.profile().facts) == [words]
    assert texts(memory for memory in alice.list() if not memory.outdated) == [words]
    assert "Ghent" in alice.profile(as_of=between).facts[0].text


def test_a_correction_narrows_with_its_source(store):
    team = store.view("alice", "team")
    turn, fact = learn(store, team, "I live in Porto")
    team.update(fact.id, text="alice lives in Gaia")
    expiry = team.update(turn, ttl=3600, sensitivity="private").expires_at
    store.dream()
    [kept] = team.profile().facts
    assert (kept.text, kept.sensitivity, kept.expires_at) == ("alice lives in Gaia", "private", expiry)
    team.update(turn, sensitivity="secret")
    assert [one.sensitivity for one in team.profile().facts] == ["secret"]


def test_a_correction_keeps_neither_the_old_words_nor_the_old_date(store):
    alice = store.view("alice")
    _, plan = learn(store, alice, "I'm flying to Oslo on Friday", at=MARCH)
    plan = alice.update(plan.id, text="alice flies to Rome on 2 April")
    assert (plan.key, plan.due_at.date().isoformat()) == (None, "2024-04-02")
    store.dream()
    assert texts(alice.list(kinds=["intention"])) == [plan.text]


@pytest.mark.parametrize("edit", [{"sensitivity": "normal"}, {"ttl": None}, {"ttl": 7200}])
def test_a_learned_memory_cannot_be_taken_past_its_sources(open_store, edit):
    store = open_store(default_ttl=3600)
    alice = store.view("alice")
    _, fact = learn(store, alice, "I live in Porto")
    with pytest.raises(tactful.InvalidInput, match="sources"):
        alice.update(fact.id, **edit)
    assert alice.get(fact.id).version == 1


def test_a_merged_note_is_listed_once_but_stays_in_its_own_session(store):
    alice = store.view("alice")
    first, second = alice.remember("The gate is blue"), alice.remember("the gate is blue!", session="b")
    assert store.dream().merged == 1
    assert [[m.id for m in alice.list(**only)] for only in ({}, {"session": "b"})] == [
        [first.id],
        [second.id],
    ]


def test_notes_that_differ_in_a_telling_mark_are_not_merged(store):
    pairs = ["No, deploy on Friday", "No deploy on Friday", "Run ls -r there", "Run ls -R there"]
    store.view("alice").remember_many([{"text": text} for text in pairs])
    assert store.dream().merged == 0


def test_a_renewed_note_outlives_its_first_expiry_in_a_warm_view(store, monkeypatch):
    alice = store.view("alice")
    alice.remember("The gate is blue", ttl=60)
    assert alice.recall("gate")
    alice.remember("The gate is blue", ttl=timedelta(days=1))
    monkeypatch.setattr("tactful.units.now", lambda: int((time.time() + 120) * 1e6))
    assert alice.recall("gate")


def test_a_note_comes_back_as_a_read_would_give_it(store):
    alice = store.view("alice")
    dated = alice.remember("Went running", at=MARCH)
    assert alice.remember("Went running").id != dated.id
    alice.share(dated.id, "bob", "read")
    assert alice.remember("Went running", at=MARCH).grants == {"bob": "read"}
    alice.remember("Tea", key="drink")
    assert alice.remember("Coffee", key="drink", at=MARCH).outdated


def test_a_documents_sections_stay_its_own_through_edits(store):
    team, text = store.view("alice", "team"), "# One\nKeep this between us.\n# Two\nThe sale closes in May."
    ids = team.learn(text, "deal.md").ids
    assert {memory.sensitivity for memory in team.get_many(ids)} == {"private"}
    team.update(ids[1], metadata={"checked": True}, tags=["sale"])
    assert team.learn(text, "deal.md").ids == ids
    assert team.unlearn("deal.md").removed == 2
