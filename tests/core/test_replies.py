"""A reply is at least as sensitive as every turn that it answers."""

import pytest
from support import reply, say


def level(view, id):
    return view.get(id).sensitivity


def test_a_reply_takes_the_highest_level_said_since_the_last_reply(store):
    team = store.view("alice", "team")
    say(team, "The wifi password is hunter2!")
    say(team, "Is that a good one?", name="bob")
    assert level(team, reply(team, "No, hunter2! is weak.")) == "secret"
    assert level(team, reply(team, "Do change hunter2! today.")) == "secret"
    say(team, "Lunch?")
    assert level(team, reply(team, "At noon.")) == "normal"


@pytest.mark.parametrize("replied_first", [True, False])
def test_raising_any_turn_that_it_answers_raises_a_reply(store, replied_first):
    team = store.view("alice", "team")
    said = say(team, "I am leaving in May", session="a")
    say(team, "Really?", name="bob", session="a")
    say(team, "Lunch?", name="bob", session="b")
    replies = [reply(team, "Noted.", session=one) for one in "ab" if replied_first]
    team.update(said, sensitivity="private")
    replies += [reply(team, "Noted.", session=one) for one in "ab" if not replied_first]
    assert [level(team, id) for id in replies] == ["private", "normal"]


@pytest.mark.parametrize(("asked_in", "answered_in"), [("a", None), (None, "a"), ("a", "new")])
def test_a_session_named_on_one_side_only_does_not_part_a_reply_from_its_turn(store, asked_in, answered_in):
    team = store.view("alice", "team")
    for session in ("a", None):
        say(team, "Hello", name="bob", session=session)
        reply(team, "Hello", session=session)
    say(team, "I am ill", session=asked_in, sensitivity="private")
    answer = reply(team, "Sorry that you are ill.", session=answered_in)
    assert level(team, answer) == "private"
    assert answer in store.erase("alice").ids
