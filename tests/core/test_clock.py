"""A machine's clock that is wrong for a while, and the day on which something was said."""

import time
from datetime import UTC, date, datetime, timedelta

import pytest
from support import say, texts

from tactful import units
from tactful.engine.core import Engine

YEAR, MINUTE = 365 * 86_400, 60


@pytest.fixture
def shift(monkeypatch):
    """Sets the clock this many seconds from the truth; with `restart`, as a new process would find it."""
    real = time.time_ns

    def shift(seconds, restart=False):
        monkeypatch.setattr(time, "time_ns", lambda: real() + seconds * 10**9)
        monkeypatch.setattr(Engine, "now", lambda _: datetime.now(UTC) + timedelta(seconds=seconds))
        if restart:
            monkeypatch.setattr(units.write_time, "_latest", 0)

    return shift


def expire_in_the_background(store):
    (chore,) = (one for one in store._engine.background._chores if one.name == "delete what has expired")
    chore.work()


def test_a_clock_a_year_ahead_deletes_no_live_note(open_store, shift):
    store = open_store()
    alice = store.view("alice")
    alice.remember("Locker 12", ttl=timedelta(days=30))
    shift(YEAR)
    assert alice.list() == []
    for opened in (store, open_store()):
        expire_in_the_background(opened)
    shift(0)
    assert store.cleanup().ids == []
    assert texts(alice.list()) == ["Locker 12"]


def test_the_background_deletes_what_has_really_expired(store):
    alice = store.view("alice")
    alice.update(alice.remember("Locker 12").id, expires_at=datetime(2020, 1, 1, tzinfo=UTC))
    expire_in_the_background(store)
    assert store.audit(action="forget")[0].detail == "expired" and store.cleanup().ids == []


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(("first", "then"), [(0, -2 * MINUTE), (YEAR, 0)])
def test_the_later_value_wins_when_the_clock_goes_back(store, shift, first, then, restart):
    alice = store.view("alice")
    shift(first)
    old = alice.remember("Tea", key="drink")
    shift(then, restart)
    new = alice.remember("Coffee", key="drink")
    assert [one.outdated for one in alice.get_many([old.id, new.id])] == [True, False]
    assert abs(new.at - datetime.now(UTC)) < timedelta(minutes=5)


def test_turns_keep_their_order_when_the_clock_goes_back(store, shift):
    alice = store.view("alice")
    say(alice, "I live in Oslo")
    shift(-2 * MINUTE, restart=True)
    say(alice, "I moved to Bergen")
    assert texts(alice.recent()) == ["I live in Oslo", "I moved to Bergen"]


@pytest.mark.parametrize(("at", "day"), [("2026-03-01T18:00:00Z", 2), ("2026-03-01T13:00:00-05:00", 1)])
def test_a_time_in_utc_falls_on_the_stores_day(open_store, at, day):
    alice = open_store(timezone="Asia/Shanghai").view("alice")
    said = alice.get(say(alice, "Dentist tomorrow", at=at))
    assert (said.at, said.at.date()) == (datetime.fromisoformat(at), date(2026, 3, day))
