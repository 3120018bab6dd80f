"""Member lists, partial and complete, and calls that match nothing."""

import pytest
from support import say, sees, texts

import tactful
from tactful.access.model import Caller
from tactful.engine.change import changing
from tactful.engine.reader import reading
from tactful.records import Room
from tactful.storage import member_lists, memories


def test_a_stranger_listens_in_a_room_with_a_partial_list(host):
    room = host.set_room("club", members=["alice"], complete=False, name="Book club")
    assert (room.members, room.complete, room.name) == (["alice"], False, "Book club")
    dm, said = say(host.view("alice"), "I am ill"), say(host.view("bob", "club"), "Chapter two")
    assert texts(host.view("alice", "club").list()) == ["Chapter two"]
    assert sees(host.view("alice"), said) and sees(host.view("bob"), said)

    assert host.join("club", "bob") and not host.set_room("club", access="closed", name=None).complete
    assert host.leave("club", "bob")
    with pytest.raises(tactful.Forbidden):
        host.view("bob", "club").list()
    assert host.set_room("club", complete=True) == Room("club", ["alice"], "closed", None, True)
    assert sees(host.view("alice", "club"), dm)
    with pytest.raises(tactful.InvalidInput, match="no member list"):
        host.set_room("club", members=None, complete=True)


def test_only_the_host_vouches_for_someone_whom_a_partial_list_lacks(store):
    store.set_room("club", members=["alice"], complete=False)
    assert store.view("alice", "club", limits=tactful.Limits()).list() == []
    with pytest.raises(tactful.Forbidden):
        store.view("bob", "club", limits=tactful.Limits()).list()


def test_a_rooms_name_is_sealed_and_survives_a_new_key(open_store, tmp_path):
    with open_store(key="one passphrase") as store:
        store.set_room("r1", name="Cancer support")
    tactful.rekey(tmp_path / "memory.db", key="one passphrase", new_key="another passphrase")
    assert b"Cancer" not in (tmp_path / "memory.db").read_bytes()
    assert open_store(key="another passphrase").room("r1").name == "Cancer support"


def test_asking_to_be_remembered_brings_only_ones_own_harmless_facts(store):
    store.set_room("support", members=["alice", "carol"])
    support = store.view("alice", "support")
    ids = [support.remember(text).id for text in ("Has a dog", "Has debts")]
    ids += [support.remember("Has a cat", sensitivity="private").id]
    ids += [store.view("carol", "support").remember("Has a parrot").id]
    with changing(store._engine, None) as change:
        rows = change.lock_rows(memories.fetch(change.tx, [int(id, 16) for id in ids]).values())
        for row in rows.values():
            row.label = row.label._replace(harmless=row.text != "Has debts")
        change.save(list(rows.values()))

    def brought():
        with reading(store._engine, Caller("alice", "team"), "harmless", None) as reader:
            return texts(reader.rows(rows))

    assert brought() == ["Has a dog"]
    support.update(ids[0], text="Has a guide dog")
    assert brought() == []


def test_leaving_says_whether_anyone_left_and_makes_no_room(host):
    rooms = host.rooms()
    assert [host.leave("taem", "bob"), host.leave("team", "Bob"), host.join("taem", "bob")] == [False] * 3
    assert host.rooms() == rooms
    assert [host.leave("team", "bob"), host.leave("team", "bob")] == [True, False]
    assert [host.join("team", "bob"), host.join("team", "bob")] == [True, False]


def test_a_mistyped_departure_is_logged_and_a_replayed_one_is_not(store, caplog):
    for person in ("bob", "bob", "Alice"):
        store.leave("team", person)
    assert ["'Alice'" in record.getMessage() for record in caplog.records] == [True]


def test_revoking_from_someone_who_never_had_the_grant_is_refused(host):
    alice = host.view("alice")
    note = alice.share(alice.remember("The spare key is with Dana").id, "bob")
    with pytest.raises(tactful.NotFound, match="never shared"):
        alice.revoke(note.id, "Bob")
    assert [alice.revoke(note.id, "bob").grants for _ in range(2)] == [{}, {}]


def test_erasing_or_unlinking_someone_unknown_says_so(host):
    say(host.view("alice"), "Hello")
    assert [host.erase(person).matched for person in ("Alice", "alice")] == [False, True]
    host.link_accounts("alice", "ali")
    assert [host.unlink_account(account) for account in ("Ali", "ali")] == [False, True]


@pytest.mark.parametrize(
    ("first", "then", "complete"),
    [
        ("import club", None, False),
        ("import club", {"access": "confidential"}, False),
        ("import club", "join", False),
        ("import club", {"members": ["alice", "bob"]}, True),
        ("restore", None, False),
        ("restore", {"access": "confidential"}, False),
        ("restore", "join", False),
        ("restore", {"members": ["alice", "bob"]}, True),
        ("set club", None, True),
        ("set club", {"access": "confidential"}, True),
    ],
)
def test_a_list_of_format_1_stays_complete_only_if_the_host_gave_it(open_store, first, then, complete):
    store = open_store()
    store.set_room("club", members=["alice"])
    with changing(store._engine, None) as change:  # The event that format 1 left for each way of making it.
        event = ["restore", "alice"] if first == "restore" else ["room", first]
        change.tx.db.run("UPDATE audit SET action = ?, detail = ?", event)
    if then:
        store.join("club", "bob") if then == "join" else store.set_room("club", **then)
    with changing(store._engine, None) as change:
        member_lists.mark_partial(change.tx.db, change.tx.space)
    assert store.room("club").complete == complete and "alice" in store.room("club").members
