"""A large room's memberships are packed. They must answer as a plain dict would."""

import random

import pytest
from support import say

from tactful.access import roster
from tactful.access.model import Membership
from tactful.access.roster import LARGE, Listeners, Roster
from tactful.index import cache
from tactful.units import FOREVER

NAMES = [f"{start}{n}" for n in range(60) for start in ("qq:", "名", 'a "b",\\', "😀")]
MEMBERSHIPS = [Membership(((1, end),), spoke) for end in (5, FOREVER) for spoke in (0, 3)] + [Membership()]


@pytest.mark.parametrize("hashed", [hash, len], ids=["hashes differ", "hashes collide"])
def test_a_roster_and_its_later_versions_equal_dicts(monkeypatch, hashed):
    monkeypatch.setattr(roster, "hash", hashed, raising=False)
    chance = random.Random(0)
    versions = [(Roster([(MEMBERSHIPS[2], NAMES[:100])]), dict.fromkeys(NAMES[:100], MEMBERSHIPS[2]))]
    for _ in range(30):
        changed = {name: chance.choice(MEMBERSHIPS) for name in chance.sample(NAMES, chance.randrange(20))}
        versions.append(tuple(one | changed for one in versions[-1]))
    for packed, plain in versions:
        assert sorted(packed.items()) == sorted(plain.items())
        assert (sorted(packed), len(packed)) == (sorted(plain), len(plain))
        assert list(map(packed.get, NAMES)) == list(map(plain.get, NAMES))
        pairs = [frozenset(pair) for pair in zip(NAMES[:20], NAMES[-20:], strict=True)]
        links = {name: pair for pair in pairs for name in pair}
        expected = {links.get(name, frozenset([name])) for name, one in plain.items() if one.is_member}
        listeners = Listeners(packed, links)
        assert (set(listeners), len(listeners)) == (expected, len(expected))
        anyone = [frozenset(), *pairs, *(frozenset([name]) for name in NAMES)]
        assert {one for one in anyone if one in listeners} == expected


def test_one_outsider_among_many_keeps_another_room_out(open_store, location):
    store, crowd = open_store(location), NAMES[: 2 * LARGE]
    store.set_room("staff", crowd)
    store.set_room("hall", crowd)
    store.view(crowd[0], "staff").observe([{"role": "user", "content": "The launch is on Friday"}])

    def is_heard():
        return bool(store.view(crowd[1], "hall").recall("launch"))

    assert is_heard()
    store.join("hall", "guest")
    assert not is_heard()
    store.link_accounts(crowd[2], "guest")
    assert is_heard()
    store.leave("staff", crowd[-1])
    assert not is_heard()
    store.set_room("hall", crowd[:-1])
    assert is_heard()
    assert store.room("hall").members == sorted(crowd[:-1])


def test_a_busy_room_is_not_kept_once_for_each_who_has_asked(store, monkeypatch):
    monkeypatch.setattr(cache, "_IDLE_SECONDS", 0)
    store.set_room("hall", NAMES)
    store.view(NAMES[0]).remember("My lamp is green", sensitivity="normal")
    for nth, person in enumerate([*NAMES[:30], NAMES[0]]):
        say(view := store.view(person, "hall"), f"Lamp number {nth}")
        assert len(view.recall("lamp", method="keyword", limit=50)) == nth + 1 + (person == NAMES[0])
    assert [caller.person for caller, _ in store._engine.index._views if caller.room] == [NAMES[0]]
