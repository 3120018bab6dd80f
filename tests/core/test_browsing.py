"""Searching, conversations, facets and permissions, and what `audience` and `forget` explain."""

from datetime import UTC, datetime, timedelta

import pytest
from support import say, texts

from tactful.errors import InvalidInput
from tactful.records import KeptOut

START = datetime(2026, 3, 1, tzinfo=UTC)


def test_a_search_counts_every_real_match_and_sorts_them_all(open_store, location):
    alice = open_store(location).view("alice")
    ids = [say(alice, f"Lawyer visit {n} about the flat", at=START + timedelta(n)) for n in range(5)]
    say(alice, "Soup for lunch today")
    alice.update(ids[0], archived=True)
    assert alice.search("zxqv wkkpt").total == 0
    found = alice.search("lawyers", sort="time", limit=2, offset=3)
    assert ([one.id for one in found], found.total) == ([ids[1], ids[0]], 5)
    assert {one.id for one in alice.search("lawyer")} == set(ids)
    assert alice.search("lawyer", archived=False).total == 4
    assert alice.search("lawyer soup", words_only=True).total == 0
    assert alice.get(ids[1]).access_count == 0


def test_only_what_is_visible_is_browsed(store):
    store.set_room("team", name="The Team")
    store.set_room("board", ["bob", "carol"], name="The Board")
    store.set_room("quiet", ["alice"])
    alice, team = store.view("alice"), store.view("bob", "team")
    first = say(alice, "Plan my trip", session="s", metadata={"title": "Lisbon trip"})
    say(alice, "And a hotel", session="s", metadata={"title": "Lisbon trip"})
    team.observe([{"role": "user", "content": "Launch is near", "display_name": "Bob L"}], session="s")
    say(store.view("bob"), "Hidden trip", session="s", metadata={"title": "Lisbon too"})
    board = store.view("bob", "board")
    board.share(board.remember("Shared on purpose", tags=["open"]).id, "alice")
    board.remember("Not shared", tags=["hidden"])

    assert [(one.room, one.turns) for one in alice.conversations()] == [("team", 1), (None, 2)]
    assert [one.first for one in alice.conversations("lisbon")] == [first]
    assert alice.conversations("the team").total == 1
    facets = alice.facets()
    assert {one.id: one.name for one in facets.rooms} == {"team": "The Team", "board": None, "quiet": None}
    assert {one.id: one.name for one in facets.speakers} == {"alice": None, "bob": "Bob L"}
    assert [one.id for one in facets.tags] == ["open"]
    assert [one.id for one in store.view("alice", "team").facets().rooms] == ["board", "team"]
    assert texts(alice.list(rooms=["team"])) == ["Launch is near"]
    assert len(alice.list(sensitivity="private")) == 2 and alice.list(rooms=[]) == []
    assert store.view("nobody").facets().tags == store.view("nobody").conversations() == []


def test_permissions_follow_the_grant(store):
    alice, bob = store.view("alice"), store.view("bob")
    id = alice.remember("Plans").id
    assert bob.permissions([id]) == {}
    assert {"forget", "share", "archived"} <= set(alice.permissions([id])[id])
    for level, allowed in [("read", []), ("write", ["text", "title", "metadata"])]:
        alice.share(id, "bob", level)
        assert bob.permissions([id]) == {id: allowed}


def test_audience_says_why_a_room_does_not_hear_and_each_remedy_works(store):
    store.set_room("club", ["alice"], complete=False)
    alice = store.view("alice")
    id, secret = say(alice, "I am moving"), say(alice, "My wifi password is hunter22")
    assert alice.audience(id).kept_out == [
        KeptOut("club", [], True, False, ["mark_normal"]),
        KeptOut("team", ["bob"], False, False, ["mark_normal", "share"]),
    ]
    assert all(one.secret and "share" not in one.remedies for one in alice.audience(secret).kept_out)
    alice.share(id, "bob")
    assert alice.audience(id).rooms == ["team"]
    alice.update(id, sensitivity="normal")
    assert alice.audience(id).kept_out == []


def test_forgetting_names_what_becomes_current(store):
    alice = store.view("alice")
    _, second, third = (alice.remember(city, key="city").id for city in ("Oslo", "Rome", "Lima"))
    assert alice.forget(second, dry_run=True).current == []
    assert alice.forget(third).current == [second]


def test_the_audit_log_takes_short_ids_and_a_rooms_log_has_its_joins(open_store, location):
    store = open_store(location)
    for room in ("team", "my team"):
        store.set_room(room, ["alice"])
        store.join(room, "bob")
    id = store.view("alice").remember("Tea").id
    assert [one.detail for one in store.audit(room="team")] == ["bob joins team", "set team"]
    assert store.audit(memory=id[:8]) == store.audit(memory=id) != []
    with pytest.raises(InvalidInput):
        store.audit(memory="xyz")
