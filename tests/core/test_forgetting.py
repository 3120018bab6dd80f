"""Forgetting takes every copy, and says what went."""

from datetime import UTC, datetime

import pytest
from storage import sample
from support import reply, say, sees, texts

import tactful

KEY = "sk-proj-4fQ9zT1mX7bL2cV8nR5wK3yH6jD0"


def test_forgetting_a_credential_leaves_no_copy_in_the_files(open_store, tmp_path):
    store = open_store()
    alice = store.view("alice")
    said = say(alice, f"my API key is {KEY}", session="a", request_id="r1")
    alice.update(reply(alice, f"Saved {KEY}.", session="a"), text=f"I have saved {KEY}.")
    say(alice, "what was my key again?", session="b")
    reply(alice, f"It is {KEY}", session="b")
    store.dream()
    assert len(alice.forget(said).ids) == 3
    assert KEY.encode() not in sample.file_bytes(tmp_path / "memory.db")
    assert texts(alice.list()) == ["what was my key again?"]
    assert [row["content"] for row in sample.rows(store, ["requests"])["requests"]] == [None]


def test_so_does_forgetting_a_code_that_the_assistant_said_again(store):
    team = store.view("alice", "team")
    say(team, "what's the door code?", "bob")
    code = say(team, "It's 4821")
    for asked, answer in (
        ("thanks", "Noted"),
        ("remind me", "Punch in 4821, then turn"),
        ("bus?", "The 48210"),
    ):
        say(team, asked, "bob")
        reply(team, answer)
    team.forget(code)
    assert [one.text for one in team.recent() if one.role == "assistant"] == ["The 48210"]


def test_a_dry_run_names_what_would_go_and_changes_nothing(host):
    team = host.view("alice", "team")
    ids = [say(team, "Lunch?"), reply(team, "At noon"), say(team, "Tea?"), reply(team, "At four")]
    assert team.forget(ids[0], dry_run=True).ids == ids[:2]
    assert team.forget_many([ids[0], ids[2]], dry_run=True).ids[:2] == [ids[0], ids[2]]
    assert len(team.list()) == 4
    assert team.forget(ids[0]).ids == ids[:2]
    assert team.forget_many([ids[0], ids[3], "nonsense"]).ids == [ids[3]]
    assert not team.forget_many([ids[0]]).matched


def test_many_are_forgotten_together_or_not_at_all(store):
    team = store.view("alice", "team")
    with pytest.raises(tactful.Forbidden):
        team.forget_many([say(team, "Mine"), say(team, "His", "bob")])
    assert len(team.list()) == 2


def test_a_hidden_reply_goes_but_is_not_named(store):
    team = store.view("alice", "team")
    said = say(team, "Lunch?")
    say(team, "I can't, I'm ill", "bob", sensitivity="private")
    answer = reply(team, "Lunch is at noon. Get well, Bob")
    store.join("team", "carol")
    assert team.forget(said, dry_run=True).ids == team.forget(said).ids == [said]
    assert not sees(store.view("bob"), answer)


@pytest.mark.parametrize("how", ["forget", "erase"])
def test_a_turn_moved_out_of_its_room_still_takes_its_reply(store, how):
    team, alice = store.view("alice", "team"), store.view("alice")
    said = say(team, "I am leaving in May")
    say(team, "Lunch?", "bob")
    reply(team, "Sorry that you are leaving. Noon")
    team.update(said, scope="private")
    alice.forget(said) if how == "forget" else store.erase("alice")
    assert texts(store.view("bob").list()) == ["Lunch?"]


def test_sources_go_only_when_asked_for(open_store, location):
    store = open_store(location, embedder=None)
    alice = store.view("alice")
    said = [say(alice, "I live in Porto."), reply(alice, "Nice town."), say(alice, "I work at Acme.")]
    store.dream()
    home, work = (next(one for one in alice.list() if id in one.sources) for id in said[::2])
    assert set(said[:2]) < set(alice.forget(home.id, sources=True).ids)
    assert said[2] not in alice.forget(work.id).ids
    assert [one.id for one in alice.get_many(said)] == said[2:] and store.check() == []


@pytest.fixture
def twins(store):
    alice = store.view("alice")
    notes = [
        alice.remember(text).id for text in ("The gate is blue", "the gate is blue!", "The gate is blue.")
    ]
    assert store.dream().merged == 2
    return alice, notes


@pytest.mark.parametrize("nth", [0, 1])
def test_an_edit_changes_every_merged_twin(store, twins, nth):
    alice, notes = twins
    alice.remember("The gate is blue")
    for colour in ("green", "red"):
        alice.update(notes[nth], text=f"The gate is {colour}")
        assert texts(alice.list()) == texts(alice.recall("gate")) == [f"The gate is {colour}"]
    alice.update(notes[nth], sensitivity="secret")
    store.dream()
    assert {(one.text, one.sensitivity) for one in alice.get_many(notes)} == {("The gate is red", "secret")}
    assert len(alice.list()) == 1 and store.check() == []


@pytest.mark.parametrize("nth", [0, 1])
def test_forgetting_either_twin_takes_them_all(twins, nth):
    alice, notes = twins
    assert sorted(alice.forget(notes[nth]).ids) == sorted(notes)
    assert alice.list() == []


@pytest.mark.parametrize("how", ["forget", "dream"])
def test_an_expired_note_leaves_the_files(store, tmp_path, how):
    team = store.view("alice", "team")
    note = team.remember("zqexpiredx")
    team.update(note.id, expires_at=datetime(2020, 1, 1, tzinfo=UTC))
    with pytest.raises(tactful.NotFound):
        store.view("bob").forget(note.id)
    team.forget(note.id) if how == "forget" else store.dream()
    assert b"zqexpiredx" not in sample.file_bytes(tmp_path / "memory.db")


def test_a_turn_that_lost_a_facts_sentence_is_embedded_again_and_can_be_edited(open_store):
    store = open_store(embedder=None)
    alice = store.view("alice")
    said = say(alice, "I live in Porto. The ferry leaves at nine.")
    store.dream()
    alice.forget(next(one.id for one in alice.list() if said in one.sources and "Porto" in one.text))
    assert alice.recall("boat timetable", method="semantic", kinds=["turn"])[0].similarity > 0
    assert alice.update(said, text="The ferry leaves at ten.").text == "The ferry leaves at ten."
    assert "Porto" in alice.history(said)[0].text
