from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest
from support import reply, say, sees, texts

from tactful.jobs.dreamer import Dream


def day(n):
    return datetime(2024, 3, 1, tzinfo=UTC) + timedelta(days=n)


def known(view, **options):
    profile = view.profile(**options)
    return sorted(texts([*profile.facts, *profile.preferences]))


@pytest.fixture
def alice(store):
    return store.view("alice")


@pytest.mark.parametrize("order", [1, -1])
def test_the_later_statement_is_current_in_either_order_of_writing(store, alice, order):
    said = {
        text: say(alice, text, at=day(n))
        for text, n in [("I live in Porto", 0), ("I moved to Ghent", 9)][::order]
    }
    store.dream()
    assert known(alice) == ["I moved to Ghent"]
    assert known(alice, as_of=day(5)) == ["I live in Porto"]
    assert [alice.get(said[text]).outdated for text in sorted(said)] == [True, False]
    assert "Ghent" in alice.recall("where does alice live")[0].text
    newest, oldest = alice.profile_versions()
    assert (newest.version, newest.at, oldest.version) == (2, day(9), 1)
    assert [(c.key, c.replaces) for c in newest.changes] == [("location", "I live in Porto")]


def test_a_repeat_confirms_and_nobody_elses_words_count(store, alice):
    first = say(alice, "I love rooibos.")
    reply(alice, "You love rooibos. I love jazz.")
    say(alice, "My sister hates it.")
    say(alice, "I love opera.", name="Ben")
    store.dream()
    [once] = alice.profile().preferences
    again = say(alice, "I really love rooibos!")
    store.dream()
    [twice] = alice.list(kinds=["preference"])
    assert (twice.id, twice.sources) == (once.id, [first, again])
    assert twice.confidence > once.confidence
    assert alice.profile().version == 1


@pytest.mark.parametrize("archived", [False, True])
def test_a_recall_never_shows_a_repeat_with_or_without_a_filter(store, alice, archived):
    say(alice, "I love rooibos.", at=day(0))
    again = say(alice, "The bus was late and it rained all the way home. I really love rooibos!", at=day(1))
    assert store.dream().facts == 2
    alice.update(again, archived=archived)
    plain, filtered = (
        alice.recall("I really love rooibos!", now=day(2), **f) for f in ({}, {"since": day(0)})
    )
    assert texts(plain) == texts(filtered)
    assert {hit.id for hit in plain} <= {one.id for one in alice.list()}


@pytest.mark.parametrize(
    ("said", "current", "outdated"),
    [
        (["I live in Portugal", "I live in Porto, Portugal"], ["I live in Porto, Portugal"], 0),
        (
            ["I work at Acme", "I work at Acme Robotics", "I work at Acme"],
            ["I work at Acme Robotics"],
            0,
        ),
        (["I live in York", "I live in New York"], ["I live in New York"], 1),
        (["I work at Acme", "I no longer work at Acme"], ["I no longer work at Acme"], 1),
        (
            ["I work at Initech", "I no longer work at Acme"],
            ["I no longer work at Acme", "I work at Initech"],
            0,
        ),
        (["我住在杭州", "我搬到上海了"], ["我搬到上海了"], 1),
    ],
)
def test_a_newer_value_refines_or_replaces(store, alice, said, current, outdated):
    for text in said:
        say(alice, text)
    store.dream()
    assert known(alice) == current
    assert sum(turn.outdated for turn in alice.list(kinds=["turn"])) == outdated


def test_verdicts_do_not_depend_on_the_order_of_arrival(open_store):
    said = ["I live in Porto and I love tea", "I live in Ghent", "I hate tea", "I live in Porto"]
    seen = set()
    for nth, order in enumerate(list(permutations(range(4)))[::4]):
        store = open_store(":memory:")
        view = store.view("alice")
        for n in order:
            say(view, said[n], at=day(n))
            store.dream()
            view.profile()  # So that a warm cache takes each in turn.
        listed = view.list()
        by_id = {one.id: one.text for one in listed}
        seen.add(tuple((one.text, by_id.get(one.superseded_by)) for one in listed))
        assert len(seen) == 1, nth


def test_a_note_is_reconciled_without_being_listed_twice(store, alice):
    old, new = alice.remember("I live in Porto"), alice.remember("I moved to Ghent")
    store.dream()
    assert texts(alice.list()) == [new.text, old.text]
    assert alice.get(old.id).superseded_by == new.id
    assert [fact.id for fact in alice.profile().facts] == [new.id]
    assert {hit.id for hit in alice.recall("lives in")} <= {old.id, new.id}
    alice.forget(new.id)
    assert known(alice) == [old.text]


def test_a_fact_is_outdated_only_where_its_successor_is_visible(store, alice):
    team = store.view("alice", "team")
    say(team, "I live in Porto")
    say(alice, "I moved to Ghent")
    store.dream()
    assert (known(team), known(alice)) == (["I live in Porto"], ["I moved to Ghent"])
    assert team.profile().version == len(team.profile_versions()) == 1
    assert known(store.view("bob")) == []


def test_a_fact_follows_its_source_but_not_its_grants(store):
    team, bob = store.view("alice", "team"), store.view("bob")
    turn = say(team, "I live in Porto")
    team.share(turn, "carol")
    store.dream()
    [fact] = team.profile().facts
    assert sees(bob, fact.id) and not sees(store.view("carol"), fact.id)
    team.update(turn, scope="private")
    store.dream()
    assert (bob.list(), known(store.view("alice"))) == ([], ["I live in Porto"])
    store.view("alice").update(turn, sensitivity="secret")
    store.dream()
    assert known(store.view("alice")) == []
    assert store.check() == []


def test_a_fact_expires_with_its_source(open_store):
    store = open_store(default_ttl=3600)
    alice = store.view("alice")
    turn = say(alice, "I live in Porto")
    store.dream()
    assert alice.profile().facts[0].expires_at == alice.get(turn).expires_at


def test_a_forgotten_fact_stays_forgotten_until_its_source_says_something_new(store, alice):
    turn = say(alice, "I live in Porto and I love tea")
    say(alice, "I live in Porto")
    store.dream()
    alice.forget(alice.profile().facts[0].id)
    alice.update(turn, sensitivity="normal")
    store.dream()
    assert known(alice) == ["I love tea"]
    alice.update(turn, text="I live in Ghent")
    store.dream()
    assert known(alice) == ["I live in Ghent"]


def test_raising_the_mode_catches_up(open_store):
    say(open_store().view("alice"), "I live in Porto. Redis is an in-memory database.")
    assert open_store(mode="lite").dream() == Dream()
    assert open_store(mode="pro").dream() == Dream(facts=1)
    ultra = open_store()
    done = ultra.dream()
    assert (done.facts, done.knowledge) == (0, 1)
    assert (ultra.dream(), ultra.jobs()) == (Dream(), [])


def test_context_groups_the_profile_the_hits_and_what_is_coming(store, alice):
    say(alice, "I have a peanut allergy", at=day(0))
    say(alice, "I'm flying to Oslo on March 20", at=day(0))
    say(alice, "The launch needs a checklist", at=day(0))
    store.dream()
    groups = {name: texts(some) for name, some in alice.grouped("launch checklist", now=day(1)).items()}
    assert groups == {
        "profile": ["I have a peanut allergy"],
        "relevant": ["The launch needs a checklist"],
        "upcoming": ["I'm flying to Oslo on March 20"],
    }
    headings = [
        line for line in alice.context("launch checklist", now=day(1)).splitlines() if line[:3] == "## "
    ]
    assert headings == ["## Profile", "## Relevant", "## Upcoming"]
    assert alice.grouped("launch", now=day(30))["upcoming"] == []


def test_work_is_grouped_as_facts_and_experiences(alice):
    alice.remember("The build runs on Deno", scene="working")
    alice.remember("Clearing the cache fixed the build", kind="procedural", scene="working")
    groups = alice.grouped("build", scene="working")
    assert [len(groups[name]) for name in ("profile", "facts", "experiences")] == [0, 1, 1]
    assert "## Experiences\n" in alice.context("build", scene="working")


def test_a_summary_counts_what_is_current_and_visible(store, alice):
    say(alice, "I live in Porto")
    say(alice, "I moved to Ghent")
    store.dream()
    found = alice.summary(limit=1)
    assert [(g.kind, g.count, len(g.memories)) for g in found.groups] == [("profile", 1, 1), ("turn", 2, 1)]
    assert store.view("alice", "team").summary().total == 0
