"""The ranking must not get worse at any of its skills, on a small set with the real encoder."""

from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

import pytest

import tactful
from tactful.ranking import hybrid

NOW = datetime(2024, 6, 20, 12, tzinfo=UTC)
# For each skill, how far the evidence leads the best of the rest, on average. After a refit that is better
# on the large sets, set each about 0.01 below its new value.
FLOORS = {
    "answers": -0.063,
    "nearby": -0.391,
    "values": -0.155,
    "speakers": 0.076,
    "asker": 0.329,
    "dates": 0.233,
    "news": -0.114,
    "phrases": -0.021,
    "advice": 0.091,
    "self": 0.279,
    "statements": -0.016,
    "replies": -0.107,
    "hops": 0.204,
    "shared": -0.23,
    "titles": 0.002,
}


def spaces():
    for block in Path(__file__).with_name("quality.txt").read_text(encoding="utf-8").split("\n= ")[1:]:
        kind, *lines = block.strip().splitlines()
        yield (
            kind,
            [one for one in lines if one[0] != "?"],
            [one[2:].split(" | ") for one in lines if one[0] == "?"],
        )


def fill(store, kind, lines):
    store.set_room("friends", members=["reader", "Mara", "Theo", "Ines"])
    view, at = store.view("reader", room="friends" if kind == "room" else None), NOW
    for line in lines:
        who, _, text = line.partition(": ")
        if line[0] == "@":
            at = datetime.fromisoformat(f"{line[2:]}T12:00Z")
        elif kind == "notes":
            view.remember(text, title=who, kind="knowledge", at=at)
        else:
            view.observe(
                [{"role": "user", "content": text, "name" if kind == "room" else "role": who}], at=at
            )
    return view


@pytest.fixture(scope="module")
def questions():
    stores, asked = [], []
    for kind, lines, some in spaces():
        stores.append(tactful.open(":memory:", background=False))
        view = fill(stores[-1], kind, lines)
        asked += [(view, *one) for one in some]
    yield asked
    for store in stores:
        store.close()


def lead(view, question, evidence):
    hits = view.recall(question, now=NOW, limit=25)
    right = [next(hit for hit in hits if words in hit.text) for words in evidence]
    return right[-1].score - max(hit.score for hit in hits if hit not in right)


def mean_lead(questions, skill):
    return mean(lead(view, text, evidence) for view, one, text, *evidence in questions if one == skill)


@pytest.mark.parametrize("skill", FLOORS)
def test_no_skill_has_fallen(questions, skill):
    assert mean_lead(questions, skill) >= FLOORS[skill]


def test_the_evidence_is_mostly_among_the_first_five(questions):
    found = [
        any(words in hit.text for hit in view.recall(question, now=NOW, limit=5))
        for view, _, question, *evidence in questions
        for words in evidence
    ]
    assert mean(found) >= 0.95


@pytest.mark.parametrize("name", hybrid.FITTED)
def test_the_set_notices_a_weight_that_is_zeroed(questions, name, monkeypatch):
    monkeypatch.setitem(hybrid.WEIGHTS, name, 0)
    monkeypatch.setattr(hybrid, "_weights", hybrid._weights.__wrapped__)
    assert any(mean_lead(questions, skill) < floor for skill, floor in FLOORS.items())
