import pytest
from sources.histories import SAID, T, slack_message, telegram_message, write
from support import texts

import tactful
from tactful.records import Room


def group(path, *said, id=100, first_number=1):
    """Each of `said` is a user's number, their name and their words."""
    messages = [
        telegram_message(first_number + n, text, from_id=f"user{user}", date_unixtime=str(T + n))
        | {"from": name}
        for n, (user, name, text) in enumerate(said)
    ]
    return write(path, {"id": id, "name": "Trip", "type": "private_group", "messages": messages})


TRIP = [(1, "Ana", SAID), (2, "Sam", "Ferry at nine"), (3, "Sam", "I bring the tent")]


def everything(view):
    return sorted(texts(view.list(limit=100)))


def test_a_group_becomes_a_room_whose_speakers_own_their_turns(open_store, location, tmp_path):
    store = open_store(location)
    path = group(tmp_path / "a.json", *TRIP)
    with pytest.raises(tactful.InvalidInput, match="user2, user3"):
        store.import_history(path, "alice", as_rooms=True, me=["Sam"])
    (room,) = store.import_history(path, "alice", as_rooms=True, me=["Ana"]).rooms
    assert store.room(room.id).members == ["alice", "telegram:user2", "telegram:user3"]
    owners = {one.text: one.owner for one in store.view("alice", room.id).list()}
    assert owners == {SAID: "alice", "Ferry at nine": "telegram:user2", "I bring the tent": "telegram:user3"}
    assert store.view("alice").recall("ferry")[0].text == "Ferry at nine"
    assert everything(store.view("bob")) == []
    assert store.import_history(path, "alice").known == 3


def test_a_display_name_is_never_someones_id_nor_one_person_across_chats(store, tmp_path):
    for title, last in (("one", "Cy"), ("two", "Di")):
        lines = [f"21/09/2026, 14:1{n} - {name}: {title}\n" for n, name in enumerate(["root", "bob", last])]
        write(tmp_path / f"in/{title}/WhatsApp Chat with Family.txt", "".join(lines))
    first, second = store.import_history(tmp_path / "in", "alice", as_rooms=True).rooms
    assert first.id != second.id and set(first.members) & set(second.members) == {"alice"}
    assert everything(store.view("root")) == everything(store.view("bob")) == []
    assert len(everything(store.view("alice"))) == 6


def test_chats_of_one_title_stay_apart(store, tmp_path):
    for n in (1, 2):
        group(tmp_path / f"in/{n}.json", *TRIP, id=n)
        group(tmp_path / f"in/old{n}.json", *TRIP, id=None, first_number=n * 100)
        write(tmp_path / f"in/team{n}/general/2026-09-21.json", [slack_message(n, "Hi", user=f"U{n}")])
    report = store.import_history(tmp_path / "in", "alice", as_rooms=True)
    assert (len({room.id for room in report.rooms}), report.turns) == (6, 14)


def test_the_exports_own_member_list_holds_and_direct_chats_stay_private(store, tmp_path):
    write(tmp_path / "in/channels.json", [{"id": "C1", "name": "general", "members": ["U2", "U3"]}])
    write(tmp_path / "in/dms.json", [{"id": "D1", "members": ["U1", "U2"]}])
    write(tmp_path / "in/general/2026-09-21.json", [slack_message(1, "Before I left")])
    write(tmp_path / "in/D1/2026-09-21.json", [slack_message(2, "Just us", user="U2")])
    store.import_history(tmp_path / "in", "alice", as_rooms=True)
    assert store.room("slack:C1").members == ["alice", "slack:U2", "slack:U3"]
    assert everything(store.view("slack:U2")) == ["Before I left"]
    assert everything(store.view("alice")) == ["Before I left", "Just us"]


def test_a_later_export_adds_turns_and_never_members(store, tmp_path):
    (room,) = store.import_history(group(tmp_path / "a.json", *TRIP), "alice", as_rooms=True).rooms
    later = group(tmp_path / "a.json", *TRIP, (4, "Di", "Room for one more?"))
    assert store.import_history(later, "alice", as_rooms=True).turns == 1
    assert store.room(room.id).members == room.members
    assert "Room for one more?" in everything(store.view("telegram:user4"))


def test_a_second_member_does_not_double_the_room_and_an_outsider_does_not_get_in(store, tmp_path):
    (room,) = store.import_history(group(tmp_path / "a.json", *TRIP), "alice", as_rooms=True).rooms
    theirs = group(tmp_path / "b.json", *TRIP[:2], first_number=900)
    store.join(room.id, "bob")
    assert store.import_history(theirs, "bob", as_rooms=True).known == 2
    assert store.import_history(theirs, "eve", as_rooms=True).rooms[0].outcome == "private"
    assert [len(everything(store.view(person))) for person in ("alice", "bob", "eve")] == [3, 3, 2]


@pytest.mark.parametrize("settings", [{"members": ["alice"], "access": "open"}, {"access": "open"}])
def test_history_does_not_go_into_an_open_room_of_the_same_id(store, tmp_path, settings):
    store.set_room("telegram:100", **settings)
    store.import_history(group(tmp_path / "a.json", *TRIP), "alice", as_rooms=True)
    assert [len(everything(store.view(person))) for person in ("alice", "bob")] == [3, 0]


def test_what_was_forgotten_in_private_does_not_revive_in_a_room(store, tmp_path):
    store.import_history(path := group(tmp_path / "a.json", *TRIP), "alice")
    store.view("alice").forget(store.view("alice").recall("Porto")[0].id)
    store.import_history(path, "alice", as_rooms=True)
    assert everything(store.view("alice", "telegram:100")) == ["Ferry at nine", "I bring the tent"]
    assert store.import_history(path, "alice", as_rooms=True).turns == 0


def test_an_imported_group_is_not_taken_for_everyone_in_it(store, tmp_path):
    store.view("alice").remember("I am interviewing at Acme")
    (room,) = store.import_history(
        group(tmp_path / "a.json", TRIP[0]), "alice", as_rooms=True, me=["Ana"]
    ).rooms
    assert store.room(room.id) == Room(room.id, ["alice"], "closed", "Trip", complete=False)
    assert everything(store.view("alice", room.id)) == [SAID]
    assert "Acme" not in str(everything(store.view("bob", room.id)))
