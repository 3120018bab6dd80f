from datetime import UTC, datetime, timedelta

import pytest
from support import reply, say, texts

NOW = datetime(2024, 6, 20, 12, tzinfo=UTC)
OTHERS = ["The build is green again.", "Lunch is at noon.", "The wifi was slow today.", "我买了一辆自行车"]


@pytest.mark.parametrize(
    ("answer", "askings", "query"),
    [
        ("The spare key is under the blue pot.", ["Where is the spare key?"], "Where is the spare key?"),
        ("I'm allergic to peanuts.", ["what food can't i eat"], "What food can't I eat?"),
        ("我的车停在B2层47号。", ["我的车停在哪里"], "我的车停在哪里？"),
        (
            "Standup moved to 9:45 from now on.",
            ["When is standup?", "what time is standup again?", "hey when's standup?"],
            "when is standup",
        ),
    ],
)
@pytest.mark.parametrize("replied", [False, True])
def test_the_answer_leads_the_same_question_asked_again_and_again(real, answer, askings, query, replied):
    alice = real.view("alice")
    for text in (*OTHERS, answer):
        say(alice, text, at=NOW - timedelta(days=20))
    for nth in range(15):
        say(alice, askings[nth % len(askings)], at=NOW - timedelta(days=15 - nth))
        if replied:
            reply(alice, "Let me check.", at=NOW - timedelta(days=15 - nth))
    found = texts(alice.recall(query, now=NOW))
    assert found[0] == answer
    assert len(set(found)) == len(found)


def test_an_answer_that_shares_no_word_is_found_beside_the_first_asking(real):
    team = real.view("alice", room="team")
    say(team, "Which port does staging use?", at=NOW - timedelta(days=90))
    say(team, "8443", "bob", at=NOW - timedelta(days=90))
    for nth in range(60):
        say(team, "Which port does staging use?", "carol", at=NOW - timedelta(days=60 - nth))
    assert texts(team.recall("Which port does staging use?", now=NOW))[0] == "8443"


def test_a_statement_said_many_times_takes_one_place(store):
    alice = store.view("alice")
    said = ["I love green tea.", "i love green tea", "I love green tea!"] * 40
    others = ["I don't love green tea.", *(f"Tea number {n} is fine." for n in range(100))]
    alice.observe([{"role": "user", "content": text} for text in (*others, *said)])
    found = texts(alice.recall("green tea", limit=200))
    assert sorted(text for text in found if text not in said) == sorted(others)
    assert len(found) == len(others) + 1
    assert len(alice.recall("green", method="keyword", limit=200)) == len(said) + 1


def test_two_people_who_say_the_same_say_two_things(store):
    team = store.view("alice", room="team")
    for person in ("alice", "bob") * 3:
        say(team, "I'm vegan.", person)
    assert sorted(hit.speaker for hit in team.recall("vegan")) == ["alice", "bob"]
