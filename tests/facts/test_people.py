import random
from datetime import UTC, datetime, timedelta

import pytest
from support import say, sees

import tactful
from tactful import units

MONDAY = datetime(2024, 3, 4, 10, tzinfo=UTC)
WORDS = [
    "garden",
    "budget",
    "piano",
    "flight",
    "recipe",
    "invoice",
    "movie",
    "laptop",
    "dentist",
    "poem",
    "taxes",
    "hiking",
    "coffee",
    "server",
]


def weeks_of_chat(seed, habit):
    rng = random.Random(seed)
    said = [
        (
            f"Tell me about {rng.choice(WORDS)} and {rng.choice(WORDS)}",
            MONDAY + timedelta(days=day, hours=rng.randrange(12)),
        )
        for day in range(70)
        for _ in range(rng.choice([0, 1, 2, 5]))
    ]
    return said + [
        (rng.choice(habit), MONDAY + timedelta(weeks=n, hours=rng.randrange(12))) for n in range(10)
    ]


def observe(view, said):
    view.observe([{"role": "user", "content": text, "at": at} for text, at in said])


@pytest.mark.parametrize(
    ("habit", "found"),
    [
        (["Where are the sales reports?", "Any sales reports yet?"], "asks about sales reports on Mondays"),
        (["销售报告在哪？", "销售报告呢？"], "常在周一问起销售报告"),
    ],
)
def test_a_habit_is_found_with_its_evidence_and_only_where_that_is_visible(store, habit, found):
    alice = store.view("alice")
    observe(alice, weeks_of_chat(0, habit))
    [pattern] = alice.patterns()
    assert (pattern.text, pattern.days) == (found, 10) and pattern.confidence > 0.8
    assert {turn.text for turn in alice.get_many(pattern.evidence)} == set(habit)
    assert store.view("alice", "team").patterns() == []


def test_shuffled_turns_show_no_habit(store):
    for seed in range(10):
        said, times = map(list, zip(*weeks_of_chat(seed, ["Where are the sales reports?"]), strict=True))
        random.Random(seed).shuffle(times)
        observe(store.view(f"p{seed}"), zip(said, times, strict=True))
        assert store.view(f"p{seed}").patterns() == []


def ties(view, *person, **options):
    return {(one.other, one.type, one.here) for one in view.relations(*person, **options)}


def test_relations_come_from_visible_turns_only(store):
    team = store.view("alice", "team")
    say(team, "Bob is my colleague")
    say(team, "Indeed", name="bob")
    say(store.view("alice"), "My friend Carol is visiting")
    assert ties(team) == {("bob", "colleague", True), ("bob", "talks_with", True)}
    assert ("Carol", "friend", False) in ties(store.view("alice"))
    assert ties(store.view("bob"), "alice") == ties(team)
    assert ties(store.view("nobody")) == set()


def test_at_wide_reach_the_bot_knows_whom_here_the_asker_talks_with(store):
    say(store.view("alice", "team"), "@bob are you coming?")
    store.set_room("party", members=["alice", "bob", "carol"])
    party = store.view("alice", "party")
    assert (ties(party), ties(party, reach="wide")) == (set(), {("bob", "talks_with", True)})


def test_a_code_links_two_accounts_once_and_unlinking_restores_everything(open_store, location):
    store = open_store(location)
    phone, laptop = store.view("phone"), store.view("laptop")
    note = phone.remember("Call Ben").id
    code = phone.link_code().code
    with pytest.raises(tactful.InvalidInput):
        phone.confirm_link(code)
    assert laptop.confirm_link(code.lower().replace("-", " ")) == ["laptop", "phone"]
    assert sees(laptop, note)
    with pytest.raises(tactful.NotFound):
        store.view("mallory").confirm_link(code)
    laptop.unlink_account()
    assert not sees(laptop, note) and store.accounts("phone") == ["phone"]


def test_a_code_dies_with_time_or_with_its_owner(store, monkeypatch):
    codes = [store.view(person).link_code().code for person in ("erased", "slow")]
    store.erase("erased")
    with pytest.raises(tactful.NotFound):
        store.view("laptop").confirm_link(codes[0])
    now = units.now
    monkeypatch.setattr(units, "now", lambda: now() + timedelta(minutes=11) // units.MICROSECOND)
    with pytest.raises(tactful.NotFound):
        store.view("laptop").confirm_link(codes[1])


@pytest.mark.parametrize(
    "narrow",
    [{"room": "team"}, {"limits": tactful.Limits(read_only=True)}, {"limits": tactful.Limits(agents=["a"])}],
)
def test_a_room_or_a_limited_view_has_no_part_in_linking(store, narrow):
    view, code = store.view("alice", **narrow), store.view("phone").link_code().code
    for act in (view.link_code, view.unlink_account, lambda: view.confirm_link(code)):
        with pytest.raises(tactful.Forbidden):
            act()


def test_only_accounts_that_name_each_other_are_suggested_and_that_changes_nothing(store):
    first = say(store.view("telegram:ana_t"), "My Discord handle is ana_d")
    say(store.view("mallory"), "My Telegram handle is ana_t")
    for person in ("twin1", "twin2"):
        store.view(person).observe([{"role": "user", "content": "My name is Ana", "display_name": "Ana"}])
    assert store.dream().suggestions == ()
    second = say(store.view("ana_d"), "My Telegram handle is @ana_t")
    [found] = store.dream().suggestions
    assert (found.accounts, found.evidence) == (("ana_d", "telegram:ana_t"), (second, first))
    assert not sees(store.view("ana_d"), first)
    store.link_accounts(*found.accounts)
    assert sees(store.view("ana_d"), first) and store.account_suggestions() == []
