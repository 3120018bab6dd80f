"""A large view picks its candidates by estimated cosines. Here the size at which that starts is lowered."""

import random
from datetime import UTC, datetime, timedelta
from functools import cache
from zlib import crc32

import numpy as np
import pytest

from tactful.index import cosines, signs
from tactful.index.layout import layout_of
from tactful.index.vectors import Vectors, quantise
from tactful.ranking import meaning
from tactful.ranking.query import Query
from tactful.storage.scans import Depth

NOW = datetime(2025, 1, 1, tzinfo=UTC)
WORDS = [f"word{n}x" for n in range(150)]


@cache
def _direction(word):
    return np.random.default_rng(crc32(word.encode())).standard_normal(384)


def embed(texts):
    """Capitals before a word hide it from keywords, but not from this."""
    bags = [[word.lstrip("ZQ") for word in text.split()] for text in texts]
    return [sum(map(_direction, bag)) / len(bag) ** 0.5 + _direction("") for bag in bags]


def sentences(count, seed):
    rng = random.Random(seed)
    return [" ".join(rng.sample(WORDS, 100 if nth % 97 == 0 else 5)) for nth in range(count)]


@pytest.fixture(autouse=True)
def estimated_early(monkeypatch):
    monkeypatch.setattr(meaning, "ESTIMATED_FROM", 500)
    monkeypatch.setattr(cosines, "SHORTLIST", 100)


def say(view, texts, first=0):
    at = (NOW + timedelta(hours=nth - 2000) for nth in range(first, first + len(texts)))
    return view.observe([{"role": "user", "content": t, "at": a} for t, a in zip(texts, at, strict=True)]).ids


def results(view, query, **options):
    return [(hit.text, hit.score, hit.similarity) for hit in view.recall(query, now=NOW, **options)]


@pytest.mark.parametrize("dimension", [256, 384, 777])
def test_agreements_and_chosen_cosines_do_not_depend_on_how_the_rows_arrived(dimension):
    rng = np.random.default_rng(0)
    rows = [
        rng.integers(-127, 128, (rng.choice([1, 1, 3]), dimension), np.int8).tobytes() for _ in range(300)
    ]
    query = np.frombuffer(rows[7], np.int8)[-dimension:]
    sketch, whole = signs.sketch(query.astype(float)), Vectors.empty(dimension).extended(rows)
    versions = [Vectors.empty(dimension).extended(rows[:200])]
    for row in rows[200:]:
        versions[-1].agreements(sketch)
        versions.append(versions[-1].extended([row]))
    expected = whole.agreements(sketch)
    assert expected.argmax() == 7
    assert all((one.agreements(sketch) == expected[: 200 + nth]).all() for nth, one in enumerate(versions))
    some = rng.integers(0, 300, 80)
    assert (whole.cosines_at(query, some) == whole.cosines(query)[some]).all()


def test_estimates_find_what_an_exact_scan_does_and_report_exact_similarities(open_store, monkeypatch):
    view, texts = open_store(":memory:", embedder=embed).view("alice"), sentences(1200, 0)
    say(view, texts)
    queries = [" ".join(f"ZQ{word}" for word in text.split()[:4]) for text in texts[1:40]]
    estimated = [results(view, query, limit=200) for query in queries]
    monkeypatch.setattr(meaning, "ESTIMATED_FROM", 10**9)
    exact = [results(view, query, limit=200) for query in queries]
    assert estimated != exact
    assert [hits[0][0] for hits in estimated] == [hits[0][0] for hits in exact] == texts[1:40]
    for ours, theirs in zip(estimated, exact, strict=True):
        known = {text: similarity for text, _, similarity in theirs}
        assert all(known.get(text, similarity) == similarity for text, _, similarity in ours)


def test_a_filter_or_a_threshold_loses_nothing_to_the_estimate(open_store):
    view, texts = open_store(":memory:", embedder=embed).view("alice"), sentences(1200, 0)
    say(view, texts)
    assert {text for text, *_ in results(view, texts[500], until=NOW - timedelta(hours=1996))} == {*texts[:5]}
    close = results(view, texts[500], method="semantic", limit=8)
    assert {hit[0] for hit in results(view, texts[500], threshold=close[-1][2])} == {hit[0] for hit in close}


def test_estimates_rest_on_the_visible_memories_alone(open_store):
    """One store has also had hidden and forgotten memories, and has been read meanwhile."""
    plain, busy = (open_store(":memory:", embedder=embed) for _ in range(2))
    texts, others = sentences(1500, 1), iter(sentences(600, 2))
    for store in (plain, busy):
        store.set_room("team", members=["alice", "bob"])
        say(store.view("alice", "team"), [f"Nice. I work at {word} as a nurse." for word in WORDS[:20]], -20)
        store.dream()
        for first in range(0, len(texts), 100):
            say(store.view("alice", None if first % 500 == 0 else "team"), texts[first : first + 100], first)
            if store is busy:
                say(store.view("bob", "team", project="other"), [next(others) for _ in range(10)], first)
                bob = store.view("bob", "team")
                bob.forget(bob.remember(next(others)).id)
                results(store.view("alice"), texts[first])
    assert plain.view("alice").stats().total > 1520
    for query in [*sentences(20, 3), "Where do I work as a nurse?"]:
        assert results(busy.view("alice"), query, limit=150) == results(plain.view("alice"), query, limit=150)
    said = [("user", texts[9]), ("assistant", "I see."), ("user", "Where do I work as a nurse?")]
    messages = [{"role": role, "content": text} for role, text in said]
    blocks = [store.view("alice").context(messages, now=NOW) for store in (plain, busy)]
    assert blocks[0] == blocks[1]
    assert "nurse" in blocks[0]


def test_what_is_said_very_often_does_not_fill_the_shortlist(open_store):
    view, texts = open_store(":memory:", embedder=embed).view("alice"), sentences(1200, 0)
    say(view, [*texts, *[texts[1]] * 150])
    with view._reading("recall", None) as reader:
        snapshot = reader.snapshot(Depth.FULL)
    vector = quantise(embed([texts[1]])[0])
    found = meaning.meaning_of(snapshot, layout_of(snapshot), Query(texts[1], vector, NOW)).own
    scores = found.rough.copy()
    found.correct(scores, 1)
    runners_up = found.rough[:1200].argsort()[-30:]
    assert scores[runners_up] == pytest.approx(snapshot.cosines(vector)[runners_up], abs=1e-5)
