"""The audience rule, by example. The state machine checks it against random histories."""

import time

import pytest
from support import reply, say, sees, texts

import tactful


def test_newcomers_inherit_ordinary_history_but_not_its_private_parts(store):
    team = store.view("alice", "team")
    ordinary, private = say(team, "Lunch at noon"), say(team, "Layoffs in May", sensitivity="private")
    assert sees(team, private)
    store.join("team", "carol")
    carol = store.view("carol")
    assert (sees(carol, ordinary), sees(carol, private)) == (True, False)
    assert (sees(team, private), sees(store.view("bob"), private)) == (False, True)


def test_someone_who_left_keeps_only_their_own_words(store):
    team = store.view("alice", "team")
    say(team, "Hers")
    say(team, "His", name="bob")
    assert len(store.view("bob").list()) == 2
    store.leave("team", "bob")
    assert texts(store.view("bob").recall("Hers His")) == ["His"]
    with pytest.raises(tactful.Forbidden):
        store.view("bob", "team").list()


def test_an_empty_member_list_admits_nobody(store):
    store.set_room("team", members=[])
    with pytest.raises(tactful.Forbidden):
        store.view("alice", "team").recall("anything")


def test_set_room_leaves_alone_what_it_is_not_given(store):
    assert store.set_room("team", access="open").members == ["alice", "bob"]
    assert store.set_room("team", members=None).access == "open"
    assert store.room("team").members is None
    with pytest.raises(tactful.InvalidInput, match="member list"):
        store.set_room("team", access="confidential")
    assert [(room.id, room.access) for room in store.rooms()] == [("team", "open")]


def test_joining_does_not_make_unknown_members_known(store):
    store.join("lobby", "alice")
    say(store.view("alice"), "Private")
    assert store.room("lobby").members is None
    assert store.view("alice", "lobby").list() == []


def test_in_an_unknown_room_a_person_takes_away_what_came_before_they_last_spoke(store):
    lobby = store.view("alice", "lobby")
    say(lobby, "Before", name="bob")
    say(lobby, "Question")
    reply(lobby, "Answer")
    say(lobby, "After", name="bob")
    assert texts(store.view("alice").recent()) == ["Before", "Question", "Answer"]
    say(lobby, "Back again")
    assert len(store.view("alice").recall("After")) == 5
    store.leave("lobby", "alice")
    assert texts(store.view("alice").recent()) == ["Question", "Back again"]


def test_opening_a_room_does_not_publish_its_past(store):
    team = store.view("alice", "team")
    say(team, "While closed")
    store.set_room("team", access="open")
    say(team, "While open")
    assert texts(store.view("eve").list()) == ["While open"]
    store.set_room("team", access="closed")
    assert store.view("eve").list() == []


def test_while_a_room_is_confidential_its_normal_history_counts_as_private(store):
    say(store.view("alice", "team"), "Said in the open")
    store.join("team", "carol")
    store.set_room("club", members=["alice", "dave"])
    carol, club = store.view("carol"), store.view("alice", "club")
    store.set_room("team", access="confidential")
    assert carol.list() == club.list(reach="wide") == []
    assert texts(store.view("bob").list()) == ["Said in the open"]
    store.set_room("team", access="closed")
    assert texts(carol.list()) == texts(club.list(reach="wide")) == ["Said in the open"]


def test_a_grant_does_not_let_a_newcomer_hear_a_secret_in_its_own_room(store):
    alice, team = store.view("alice"), store.view("alice", "team")
    note = team.remember("The plan", sensitivity="private")
    store.join("team", "carol")
    alice.share(note.id, "carol")
    assert texts(team.list()) == ["The plan"]
    alice.update(note.id, sensitivity="secret")
    assert team.list() == []


@pytest.mark.parametrize("cue", ["Keep this between us.", "别告诉别人"])
def test_a_request_for_discretion_covers_the_speakers_turns_and_their_replies(store, cue):
    team = store.view("alice", "team")
    ids = [say(team, "Two before"), say(team, "Before"), reply(team, "Noted"), say(team, "Hm", name="bob")]
    ids += [say(team, cue), say(team, "After"), say(team, "Two after")]
    levels = [memory.sensitivity for memory in team.get_many(ids)]
    assert levels == ["private", "private", "private", "normal", "private", "private", "private"]


def test_discretion_follows_a_speaker_through_interleaved_sessions(store):
    team = store.view("alice", "team")
    news = say(team, "I resigned", session="thread")
    say(team, "Lunch?", session="main")
    say(team, "Keep this between us.", session="thread")
    assert team.get(news).sensitivity == "private"


def test_editing_in_a_cue_raises_the_turn_and_its_neighbours(store):
    team = store.view("alice", "team")
    ids = [say(team, text) for text in ("One", "Two", "Three")]
    team.update(ids[2], text="Three. Keep this between us.")
    ids.append(say(team, "Four"))
    assert [m.sensitivity for m in team.get_many(ids)] == ["private"] * 4


def test_a_reply_inherits_from_the_askers_turn_even_if_someone_spoke_between(store):
    team = store.view("alice", "team")
    say(team, "My password is hunter2!", session="s")
    say(team, "Oops", name="bob", session="s")
    assert team.get(reply(team, "hunter2 is weak", session="s")).sensitivity == "secret"


def test_a_cue_outranks_the_given_sensitivity_and_only_the_owner_lowers_it(store):
    alice = store.view("alice")
    note = alice.remember("My password is hunter2!", sensitivity="normal")
    assert note.sensitivity == "secret"
    assert alice.remember("Router", metadata={"password": "hunter2!"}).sensitivity == "secret"
    assert alice.update(note.id, sensitivity="normal").sensitivity == "normal"
    assert alice.update(note.id, text="My password is hunter3!").sensitivity == "secret"


def test_a_secret_suspends_grants_and_global_scope(store):
    root = store.view("root")
    note = root.remember("The office opens at nine", scope="global")
    root.share(note.id, "bob")
    assert sees(store.view("eve"), note.id)
    root.update(note.id, sensitivity="secret")
    assert [sees(store.view(person), note.id) for person in ("eve", "bob", "root")] == [False, False, True]


@pytest.mark.parametrize(
    ("reach", "expected"),
    [("here", {"marked"}), ("wide", {"marked", "hers"}), ("own", {"marked", "hers", "private"})],
)
def test_reach_brings_only_the_askers_own_memories(store, reach, expected):
    store.set_room("club", members=["alice", "carol"])
    alice, club = store.view("alice"), store.view("alice", "club")
    alice.remember("marked", sensitivity="normal")
    alice.remember("private")
    alice.remember("secret", sensitivity="secret")
    say(club, "hers")
    reply(club, "the assistant's")
    say(club, "carol's", name="carol")
    assert set(texts(store.view("alice", "team").list(reach=reach))) == expected


def test_auto_reach_brings_no_turn_from_another_room_unless_the_space_is_wide(store, open_store):
    store.set_room("club", members=["alice", "carol"])
    say(store.view("alice", "club"), "I keep bees")
    team = store.view("alice", "team")
    asked = ["Do you remember me?", "还记得我吗", "Remember when Bob kept bees?"]
    assert [len(team.recall(query)) for query in asked] == [0, 0, 0]
    assert len(store.audit(action="widen")) == 2
    wide = open_store(default_reach="wide").view("alice", "team")
    assert [len(wide.recall(query)) for query in asked] == [1, 1, 1]


def test_a_memory_past_its_ttl_is_invisible_at_once(open_store):
    alice = open_store(default_ttl=1).view("alice")
    alice.remember("Lasting", ttl=3600)
    turn = say(alice, "Fleeting")
    expires = alice.recall("Fleeting")[0].expires_at
    time.sleep(max(0, expires.timestamp() - time.time()) + 0.01)
    assert (texts(alice.recall("Fleeting")), sees(alice, turn), alice.stats().total) == (
        ["Lasting"],
        False,
        1,
    )


def test_the_person_answered_may_forget_a_reply_that_nobody_may_edit(store):
    team = store.view("alice", "team")
    say(team, "Question")
    answer = reply(team, "Answer")
    with pytest.raises(tactful.Forbidden):
        team.update(answer, text="Other")
    with pytest.raises(tactful.Forbidden):
        store.view("bob", "team").forget(answer)
    team.forget(answer)
    assert texts(team.list()) == ["Question"]


def test_an_admin_deletes_what_they_can_see_and_sees_no_more(store):
    root = store.view("root")
    private, public = say(store.view("alice"), "Private"), say(store.view("alice", "team"), "Spam")
    store.join("team", "root")
    root.forget(public)
    with pytest.raises(tactful.NotFound):
        root.forget(private)
    assert texts(store.view("alice").list()) == ["Private"]


def test_only_admins_edit_global_memories(open_store):
    store = open_store(admins=["root", "ops"])
    note = store.view("root").remember("Opens at nine", scope="global")
    store.view("root").share(note.id, "bob", "full")
    with pytest.raises(tactful.Forbidden):
        store.view("bob").update(note.id, text="Never opens")
    assert store.view("ops").update(note.id, text="Opens at ten").owner == "root"


def test_roles_come_from_the_settings(open_store):
    store = open_store(
        roles={"gus": "guest", "ed": "editor"}, permissions={"editor": ["read", "write", "publish"]}
    )
    note = store.view("ed").remember("Welcome", scope="global")
    assert texts(store.view("gus").list()) == ["Welcome"]
    with pytest.raises(tactful.Forbidden):
        say(store.view("gus"), "Hello")
    with pytest.raises(tactful.Forbidden):
        store.view("ed").share(note.id, "gus")


def test_turning_sharing_or_globals_off_also_suspends_what_exists(store, open_store):
    note = store.view("root").remember("For Bob")
    store.view("root").share(note.id, "bob")
    store.view("root").remember("For all", scope="global")
    strict = open_store(admins=["root"], allow_sharing=False, allow_global=False)
    assert strict.view("bob").list() == []
    with pytest.raises(tactful.Forbidden, match="allow_sharing"):
        strict.view("root").share(note.id, "carol")
    with pytest.raises(tactful.Forbidden, match="allow_global"):
        strict.view("root").remember("More", scope="global")


def test_grants_are_limited_and_sharing_again_replaces_the_level(open_store):
    alice = open_store(max_grants=1).view("alice")
    note = alice.remember("Plan")
    alice.share(note.id, "bob", "full")
    assert alice.share(note.id, "bob", "read").grants == {"bob": "read"}
    with pytest.raises(tactful.InvalidInput, match="max_grants"):
        alice.share(note.id, "carol")


def test_the_default_scope_is_a_setting(open_store):
    assert open_store(default_scope="private").view("alice", "lobby").remember("Note").room is None


def test_nothing_crosses_spaces(open_store):
    one, other = open_store(space="one", admins=["alice"]), open_store(space="other")
    note = one.view("alice").remember("For all", scope="global")
    assert (other.view("alice").recall("For all"), sees(other.view("alice"), note.id)) == ([], False)


def test_limits_narrow_a_view_and_an_empty_list_allows_nothing(store):
    store.view("alice").remember("Planner's", agent="planner")
    store.view("alice").remember("Task", kind="task")
    say(store.view("alice", "team"), "In the room")

    def seen(**limits):
        return texts(store.view("alice", limits=tactful.Limits(**limits)).recall("anything"))

    assert (seen(agents=["planner"]), seen(kinds=["task"])) == (["Planner's"], ["Task"])
    assert (seen(rooms=["team"]), seen(rooms=[]), seen(agents=[]), seen(kinds=[])) == (
        ["In the room"],
        [],
        [],
        [],
    )


def test_only_the_host_names_speakers_opens_unknown_rooms_and_reaches_for_private_memories(store):
    app = tactful.Limits()
    for refused in (
        lambda: say(store.view("alice", "team", limits=app), "Forged", name="bob"),
        lambda: store.view("alice", "lobby", limits=app).list(),
        lambda: store.view("alice", "team", limits=app).list(reach="own"),
        lambda: say(store.view("alice", limits=tactful.Limits(read_only=True)), "Write"),
        lambda: say(store.view("alice", limits=tactful.Limits(agents=["planner"])), "No agent"),
    ):
        with pytest.raises(tactful.Forbidden):
            refused()


def test_erase_removes_a_persons_memories_replies_and_grants_but_not_their_seat(store):
    alice, team = store.view("alice"), store.view("alice", "team")
    alice.remember_many([{"text": f"Note {n}"} for n in range(2500)])
    say(team, "Her question", request_id="r")
    reply(team, "The answer to her")
    say(team, "His words", name="bob")
    shared = store.view("bob").remember("His note")
    store.view("bob").share(shared.id, "alice")
    assert len(alice.recall("Note", limit=3000)) == 2504
    assert len(store.erase("alice").ids) == 2502
    assert team.observe([{"role": "user", "content": "Her question"}], request_id="r").ids == []
    assert texts(alice.recall("Note")) == ["His words"]
    assert store.view("bob").get(shared.id).grants == {}
    # She is still in the chat, so Bob's own home must stay out of it.
    assert texts(store.view("bob", "team").list()) == ["His words"]
    assert store.check() == []
