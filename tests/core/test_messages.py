"""The platform's ids, replies, mentions and media; `conversation` and `people`."""

import io
from itertools import count

import pytest
from support import run, run_json, say, sees, texts

import tactful

_ids = count()


def user(text, id=None, **more):
    return {"role": "user", "content": text, "id": id, **more}


def bot(text, id=None, **more):
    return {"role": "assistant", "content": text, "id": id, **more}


def turns(view):
    return texts(view.list(kinds=["turn"], sort="oldest"))


@pytest.fixture
def team(host):
    """A room of its own, since ids stay known on a server that tests share."""
    room = host.set_room(f"room {next(_ids)}", members=["alice", "bob"]).id
    return host.view("alice", room)


def test_a_message_keeps_its_id_its_target_and_its_mentions(team):
    ids = team.observe([user("Lunch?", 7), user("Yes", "8", name="bob", reply_to=7, mentions=["alice"])]).ids
    asked, answer = team.get_many(ids)
    assert (asked.message_id, asked.reply_to, asked.mentions) == ("7", None, [])
    assert (answer.message_id, answer.reply_to, answer.mentions) == ("8", "7", ["alice"])


def test_a_repeated_id_stores_once(team):
    first = team.observe([user("Lunch?", 1), user("Lunch?", "1"), bot("Sure.", 2)])
    assert first.ids[0] == first.ids[1] and first.skipped == {"repeat": 1}
    again = team.observe([user("Lunch, anyone?", 1), bot("Sure.", 2), user("Noon", 3)])
    assert again.ids[:2] == first.ids[1:] and again.skipped == {"repeat": 2}
    assert turns(team) == ["Lunch?", "Sure.", "Noon"]


def test_ids_that_are_not_a_platforms_lose_nothing(store):
    alice = store.view("alice")
    for id in ("__fake_id__", "", {"a": 1}, 1.5, True, "x" * 999):
        assert alice.observe([user("One", id), user("One", id)]).skipped == {}
    for session in ("monday", "tuesday"):
        assert alice.observe([user(f"It is {session}", 1)], session=session).skipped == {}
    for text in ("Hello", "Goodbye"):
        assert alice.observe([user(text), bot(text, "chatcmpl-1")]).skipped == {}
    for person in ("alice", "bob"):
        assert store.view(person, "team").observe([user("Hi", 1)]).skipped == {}


@pytest.mark.parametrize("how", ["forget", "erase", "delete"])
def test_what_has_gone_stays_gone_on_a_replay(host, team, how):
    said = [user("I have a rash", "m1"), bot("Sorry about the rash.")]
    id = team.observe(said).ids[0]
    {
        "forget": lambda: team.forget(id),
        "erase": lambda: host.erase("alice"),
        "delete": lambda: host.delete_messages(["m1"], room=team.room),
    }[how]()
    for session in (None, "another"):
        assert team.observe(said, session=session).skipped == {"repeat": 2}
    team.observe([bot("How is the rash?", "m2", reply_to="m1")])
    assert turns(team) == []


def test_a_deletion_may_come_before_its_message(host, team):
    assert not host.delete_messages([5], room=team.room).matched
    assert team.observe([user("Oops", 5)]).ids == []


def test_ids_outlast_an_export_and_a_restore(store, open_store):
    team = store.view("alice", "team")
    said = [user("Kept", 1), user("Forgotten", 2)]
    team.forget(team.observe(said).ids[1])
    for person, replayed in ((None, said), ("alice", said[:1])):
        store.export(file := io.BytesIO(), person=person)
        copy = open_store(":memory:")
        copy.restore(io.BytesIO(file.getvalue()))
        copy.view("alice", "team").observe(replayed)
        assert turns(copy.view("alice", "team")) == ["Kept"]


def test_the_host_follows_edits_of_what_no_view_of_the_room_can_see(host, team):
    id = team.observe([user("I am leaving. Keep this between us.", 1), bot("…", 2)]).ids[0]
    host.join(team.room, "carol")
    assert not sees(team, id)
    assert host.edit_message(1, "I am staying.", room=team.room)
    assert host.edit_message(2, "Good to hear.", room=team.room)
    assert not host.edit_message(3, "Never stored", room=team.room)
    assert turns(host.view("alice")) == ["I am staying.", "Good to hear."]
    assert host.edit_message(1, "[图片]", room=team.room)
    assert turns(host.view("alice")) == []
    with pytest.raises(tactful.InvalidInput, match="room"):
        host.delete_messages([1])


def test_an_edit_is_checked_for_cues(store):
    (id,) = store.view("alice").observe([user("Hello", 1)]).ids
    store.edit_message(1, "My password is hunter2!", person="alice")
    assert store.view("alice").get(id).sensitivity == "secret"


def test_a_late_reply_shares_the_fate_of_the_turn_that_it_names(store):
    team = store.view("alice", "team")
    old, _, _, late = team.observe(
        [
            user("My rash is back", 1),
            bot("Oh no."),
            user("Lunch?", name="bob"),
            bot("Cream helps.", reply_to=1),
        ]
    ).ids
    team.update(old, sensitivity="private")
    assert team.get(late).sensitivity == "private"
    later = team.observe([user("Tea?", name="bob"), bot("Is it better?", reply_to=1)]).ids[1]
    assert team.get(later).sensitivity == "private"
    team.forget(old)
    assert turns(team) == ["Lunch?", "Tea?"]
    assert store.check() == []


def test_a_value_that_replies_to_an_old_question_for_a_credential_is_secret(store):
    team = store.view("alice", "team")
    team.observe([user("What's the door code?", 1), *(user(f"Chatter {n}") for n in range(9))])
    assert team.get(team.observe([user("It's 4821", name="bob", reply_to=1)]).ids[0]).sensitivity == "secret"


PLACEHOLDERS = [
    "[图片]",
    "[动画表情][图片] ",
    "[Sticker]",
    "[sticker: 😀]",
    "<Media omitted>",
    "[Voice message]",
]


@pytest.mark.parametrize("text", [*PLACEHOLDERS, "[CQ:image,file=a.png]", "\u200eimage omitted", "<:cat:12>"])
def test_a_bare_placeholder_is_not_stored(store, text):
    assert store.view("alice").observe([user(text)]) == tactful.Receipt([], {"media": 1})


def test_captions_and_transcripts_are_kept(store):
    alice, said = store.view("alice"), ["[图片] 我的猫", "[photo: a cat]", "photo", "[done]"]
    picture = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}, "caption": "My cat"}
    voice = {"type": "input_audio", "input_audio": {"data": "AAAA", "transcript": "Call me"}}
    alice.observe([*map(user, said), user([picture, voice]), bot(None, audio={"transcript": "I will"})])
    assert turns(alice) == [*said, "My cat\nCall me", "I will"]


def test_a_conversation_has_the_visible_turns_of_one_session(host, team):
    ids = team.observe([user(f"Line {n}", n) for n in range(7)], session="s").ids
    say(team, "Elsewhere", session="t")
    team.update(ids[2], sensitivity="private")
    host.join(team.room, "carol")
    assert texts(team.conversation(ids[3], before=2, after=1)) == ["Line 0", "Line 1", "Line 3", "Line 4"]
    assert texts(team.conversation(6, before=0)) == ["Line 6"]
    assert len(host.view("bob").conversation(ids[3])) == 7
    for missing in (ids[2], "2", "nothing"):
        with pytest.raises(tactful.NotFound, match="No such memory"):
            team.conversation(missing)


def test_people_are_those_who_spoke_or_are_listed(host, team):
    host.view("dan", "lobby").observe([user("Hi", display_name="Danny"), user("Hi", display_name="小丹")])
    host.view("dan").observe(
        [user("Hi", name="his aunt", display_name="Aunt"), bot("Hi", display_name="Bot")]
    )
    assert {one.id for one in host.people()} - {"carol"} == {"alice", "bob", "dan"}
    (dan,) = host.people(query="DANN")
    assert (dan.display_name, dan.display_names, dan.rooms) == ("小丹", ["小丹", "Danny"], ["lobby"])
    assert dan.turns == 2 and host.people(query="bo")[0].last_spoke_at is None
    host.erase("dan")
    assert host.people(query="dan") == []


def test_the_commands(store, tmp_path):
    store.view("bob", "team").observe([user("One", 1, display_name="Bobby"), user("Two", 2)])
    db = ("--db", tmp_path / "memory.db")
    assert run("people", "bobby", *db).stdout.split() == ["bob", "Bobby", "1", "2"]
    run("message", 1, "--deleted", "--room", "team", *db)
    assert [one["text"] for one in run_json("conversation", 2, "--as", "bob", "--room", "team", *db)] == [
        "Two"
    ]
