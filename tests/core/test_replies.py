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


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    ("asked", "value"),
    [
        (["what's the wifi password?"], "Tr0ub4dor&3"),
        (["what's the door code?", "one sec"], "It's 4821"),
        (["here's the admin password:"], "`Xk29!plq`"),
        (["wifi密码多少？"], "是abc88888吧"),
    ],
)
def test_a_credential_given_as_an_answer_is_secret(store, asked, value, together):
    store.set_room("team", access="open")
    team = store.view("alice", "team")
    messages = [{"role": "user", "name": "bob", "content": text} for text in asked]
    messages.append({"role": "user", "content": value})
    for some in [messages] if together else [[message] for message in messages]:
        ids = team.observe(some).ids
    assert team.get(ids[-1]).sensitivity == "secret"
    assert value not in team.context(f"{asked[0]} {value}")
    assert sorted(memory.text for memory in store.view("eve").list()) == sorted(asked)


def test_so_is_one_that_the_assistant_asked_for(open_store, location):
    alice = open_store(location).view("alice")
    reply(alice, "What's your wifi password?", session="help")
    assert alice.get(say(alice, "hunter22", session="other")).sensitivity == "private"
    assert alice.get(say(alice, "hunter22", session="help")).sensitivity == "secret"


@pytest.mark.parametrize(
    ("asked", "answer"),
    [
        ("which room?", "4821"),
        ("what's the wifi password?", "no idea"),
        ("what's the wifi password?", "thanks!"),
        ("when do I get my password?", "10:30"),
        ("how do I reset my password?", "https://example.org/reset2"),
    ],
)
def test_other_short_answers_stay_normal(store, asked, answer):
    team = store.view("alice", "team")
    say(team, asked, "bob")
    assert team.get(say(team, answer)).sensitivity == "normal"
