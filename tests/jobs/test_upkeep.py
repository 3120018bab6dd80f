from datetime import UTC, datetime, timedelta

import pytest
from support import say, texts

from tactful import units
from tactful.jobs.dreamer import Dream
from tactful.jobs.importance import importance


@pytest.fixture
def wait(monkeypatch):
    """Moves the clock on by some days."""

    def wait(days):
        now = units.now
        monkeypatch.setattr(units, "now", lambda: now() + timedelta(days=days) // units.MICROSECOND)

    return wait


@pytest.mark.parametrize(
    "rising",
    [
        [
            "ok",
            "The bus was a little late again this morning",
            "Don't forget that I'm allergic to penicillin",
        ],
        ["好的", "今天早上的公交车又晚点了一会儿", "千万记住，我对青霉素过敏"],
    ],
)
def test_importance_rises_with_what_is_at_stake(rising):
    low, middle, high = map(importance, rising)
    assert 0 <= low < middle < 0.7 <= high <= 1


def test_important_turns_are_promoted_and_then_never_fade(store, wait):
    alice = store.view("alice")
    vital, idle = say(alice, "Remember that our wedding is in June"), say(alice, "The bus was late")
    assert store.dream().promoted == 1
    before = alice.get_many([vital, idle])
    assert [turn.tags for turn in before] == [["long-term"], []]
    wait(200)
    store.dream()
    after = alice.get_many([vital, idle])
    assert after[0] == before[0] and after[1].importance < before[1].importance / 4


def test_fading_depends_on_elapsed_time_and_not_on_how_often_it_runs(open_store, wait):
    often, once = open_store(":memory:"), open_store(":memory:")
    for store in (often, once):
        store.view("alice").remember("The spare key is with Ben", importance=0.8)
        say(store.view("alice"), "The bus was late")
    for _ in range(13):
        wait(7)
        often.dream()
    once.dream()
    seen = [[one.importance for one in store.view("alice").list()] for store in (often, once)]
    assert seen[0] == seen[1] and seen[0][1] == pytest.approx(0.4, abs=0.02)
    assert often.dream() == once.dream() == Dream()


def test_use_strengthens_and_a_new_importance_is_respected(store, wait):
    alice = store.view("alice")
    note = alice.remember("The spare key is with Ben", importance=0.6).id
    wait(100)
    store.dream()
    assert alice.get(note).importance < 0.35
    for _ in range(3):
        alice.recall("spare key")
    store.dream()
    assert alice.get(note).importance == 0.64
    alice.update(note, importance=0.1)
    store.dream()
    assert alice.get(note).importance < 0.2


@pytest.mark.parametrize(
    ("first", "second", "merged"),
    [
        ("The build is slow", "the build is very slow!", 1),
        ("构建很慢。", "构建慢", 1),
        ("I use Deno for tests", "I use Deno in production", 0),
        ("Ana owes Ben 5", "Ben owes Ana 5", 0),
        ("The limit is 1.5", "The limit is 15", 0),
        ("It is -5 outside", "It is 5 outside", 0),
        ("We use C++", "We use C", 0),
        ("The build is slow", "The build isn't slow", 0),
    ],
)
def test_only_near_duplicates_merge(store, first, second, merged):
    alice = store.view("alice")
    kept, other = alice.remember(first), alice.remember(second)
    assert store.dream().merged == merged
    assert len(alice.list()) == 2 - merged
    assert alice.get(kept.id).sources == [other.id] * merged


def test_a_merge_stays_within_one_audience_and_an_edit_changes_both_notes(store):
    team, bob = store.view("alice", "team"), store.view("bob")
    kept, other = team.remember("The build is slow"), team.remember("the build is slow!")
    team.remember("The build is slow.", sensitivity="private")
    for day in (1, 2):
        team.remember("Took the pills", at=datetime(2024, 3, day, tzinfo=UTC))
    assert store.dream().merged == 1
    team.update(kept.id, scope="private")
    assert not bob.get_many([kept.id, other.id])


def test_forgetting_a_merged_note_forgets_its_duplicates(store):
    alice = store.view("alice")
    kept = alice.remember_many([{"text": f"The build is slow{end}"} for end in ("", ".", "!")])[0]
    assert store.dream().merged == 2
    alice.forget(kept.id)
    assert (alice.list(), store.check()) == ([], [])


def test_past_the_cap_the_least_important_are_archived_within_their_audience(open_store):
    store = open_store(max_memories=2)
    alice = store.view("alice")
    for n in range(1, 5):
        alice.remember(f"note {n}", importance=n / 10)
    alice.remember("may be told to a room", importance=0, sensitivity="normal")
    assert store.dream().archived == 2
    assert texts(alice.list(archived=True)) == ["note 2", "note 1"]
    assert store.dream() == Dream()
