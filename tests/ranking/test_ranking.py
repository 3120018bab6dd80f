import random
from datetime import UTC, datetime, timedelta

import bm25s
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import embed, say, texts

from tactful.index.arrays import best
from tactful.ranking import bm25
from tactful.text.terms import terms

NOW = datetime(2024, 6, 20, tzinfo=UTC)
WORDS = ["tide", "harbour", "launch", "budget", "violin", "Porto", "Acme", "Ghent", "otter", "lamp"]
WORDS += ["ticket", "review", "机房", "密钥", "I", "my", "when", "?"]
METHODS = ["hybrid", "keyword", "semantic", "graph"]


def sentences(count, seed=0):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=rng.randint(1, 12))) + f" n{nth}" for nth in range(count)]


def results(view, query, **options):
    return [(hit.text, hit.score, hit.similarity) for hit in view.recall(query, now=NOW, **options)]


@pytest.mark.parametrize("query", ["tide", "otter lamp", "机房 budget review"])
def test_keyword_scores_agree_with_bm25s(store, query):
    alice, documents = store.view("alice"), sentences(150)
    alice.remember_many([{"text": text} for text in documents])
    reference = bm25s.BM25(k1=bm25.K1, b=bm25.B, method="lucene")
    reference.index([list(map(str, terms(text))) for text in documents], show_progress=False)
    scores = reference.get_scores(list(map(str, terms(query))))
    expected = {text: score / scores.max() for text, score in zip(documents, scores, strict=True) if score}
    found = {hit.text: hit.score for hit in alice.recall(query, method="keyword", limit=200)}
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("query", ["机房", "D盘", "SSH密钥", "co-op", "o'clock", "a:b"])
def test_keyword_search_finds_awkward_words(store, query):
    alice = store.view("alice")
    wanted = "数据库部署在杭州机房，SSH密钥放在D盘. The co-op opens at nine o'clock, see a:b"
    alice.remember_many([{"text": wanted}, {"text": "Something else"}])
    assert texts(alice.recall(query, method="keyword")) == [wanted]


@pytest.mark.parametrize(
    "query", ['"', "the of", "的", "x " * 5000, " ".join(f"w{n}" for n in range(500))], ids=len
)
def test_queries_that_match_no_word_are_not_errors(store, query):
    alice = store.view("alice")
    say(alice, "...")
    alice.remember("The tide is out")
    assert alice.recall(query, method="keyword") == []
    assert all(len(alice.recall(query, method=method)) == 2 for method in ("hybrid", "graph"))


def test_an_index_that_grew_ranks_as_one_loaded_afresh(store, open_store):
    rng, at = random.Random(1), NOW - timedelta(days=30)
    alice, team = store.view("alice"), store.view("alice", room="team")
    for nth, text in enumerate(sentences(330)):
        at += timedelta(hours=rng.choice([0, 0, 0, 1, 9]))
        if nth % 7 == 0:
            rng.choice([alice, team]).remember(text, title=rng.choice([None, "Acme", "Ghent"]), at=at)
        elif nth % 3 == 0:
            say(alice, text, at=at, session=rng.choice("ab"))
        else:
            say(team, text, rng.choice(["alice", "bob"]), at=at)
        if nth % 4 == 0:
            alice.recall("tide")
    fresh = open_store().view("alice")
    for query in [*sentences(12, seed=2), "what did Bob say about Acme last week?"]:
        for method in METHODS:
            assert results(alice, query, method=method, limit=150) == results(
                fresh, query, method=method, limit=150
            )


@pytest.mark.parametrize("method", METHODS)
def test_pages_join_up_and_scores_only_fall(store, method):
    alice = store.view("alice")
    alice.observe([{"role": "user", "content": "tide " + text} for text in sentences(260)])
    whole = results(alice, "otter tide", method=method, limit=300)
    pages = [
        results(alice, "otter tide", method=method, limit=45, offset=start) for start in range(0, 300, 45)
    ]
    assert [hit for page in pages for hit in page] == whole
    assert len({text for text, _, _ in whole}) == 260
    assert [score for _, score, _ in whole] == sorted((score for _, score, _ in whole), reverse=True)


@pytest.mark.parametrize("method", METHODS)
def test_the_shares_explained_add_up_to_the_score(store, method):
    alice = store.view("alice")
    alice.remember_many([{"text": text} for text in sentences(30)])
    for hit in alice.recall("Acme otter", method=method, explain=True, weights={"importance": 0.3}):
        assert sum(hit.explanation.values()) == pytest.approx(hit.score, abs=1e-5)
        assert hit.explanation["importance"] == pytest.approx(0.15)


def test_a_threshold_keeps_exactly_the_similar_enough(store):
    alice = store.view("alice")
    alice.observe([{"role": "user", "content": text} for text in sentences(200)])
    every = alice.recall("otter lamp", limit=200)
    edge = sorted(hit.similarity for hit in every)[-20]
    found = alice.recall("otter lamp", limit=200, threshold=edge)
    assert {hit.id for hit in found} == {hit.id for hit in every if hit.similarity >= edge}


def test_a_filter_reaches_past_many_better_matches(store):
    alice = store.view("alice")
    alice.observe([{"role": "user", "content": "otter " + text} for text in sentences(300)])
    alice.remember("Buy stamps", kind="task")
    assert texts(alice.recall("otter", kinds=["task"])) == ["Buy stamps"]


@pytest.mark.parametrize("method", METHODS)
def test_the_caller_can_weigh_recency_importance_and_use(store, method):
    alice = store.view("alice")
    old = NOW - timedelta(days=400)
    alice.remember("otter news one", at=NOW)
    alice.remember("otter news two", at=old, importance=1)
    alice.remember("otter news three", at=old)
    alice.remember("otter", at=old)
    for _ in range(30):
        alice.recall("three", method="keyword")
    for weight, expected in [("frequency", "three"), ("recency", "one"), ("importance", "two")]:
        weights = {"semantic": 0.2, "keyword": 0.2, weight: 1}
        assert results(alice, "otter", method=method, weights=weights)[0][0] == f"otter news {expected}"


def test_the_caller_can_lean_on_meaning_or_on_words(open_store):
    def by_topic(some):
        return [[1, 0] if "cat" in text or "kitten" in text else [0, 1] for text in some]

    alice = open_store(embedder=by_topic).view("alice")
    alice.remember_many([{"text": "kitten asleep"}, {"text": "food prices"}])
    assert results(alice, "cat food", weights={"keyword": 0})[0][0] == "kitten asleep"
    assert results(alice, "cat food", weights={"semantic": 0})[0][0] == "food prices"


def test_an_outdated_fact_comes_after_its_successor(store):
    alice = store.view("alice")
    alice.remember("My home is now in Ghent", key="home", at=NOW)
    alice.remember("My home city is Porto", key="home", at=NOW - timedelta(days=300))
    assert ["Ghent" in hit.text for hit in alice.recall("my home city")] == [True, False]


def test_a_link_brings_its_other_end_along(store):
    alice = store.view("alice")
    start, end = alice.remember("otter sighting"), alice.remember("bring binoculars")
    alice.remember_many([{"text": text.replace("otter", "lamp")} for text in sentences(150)])
    assert end.text not in texts(alice.recall("otter sighting", limit=2))
    alice.link(start.id, end.id)
    assert texts(alice.recall("otter sighting", limit=2)) == [start.text, end.text]


def test_graph_recall_follows_names_through_turns(store):
    alice = store.view("alice")
    chain = ["the otter project is run by Priya Nair", "yesterday Priya Nair joined Initech"]
    filler = [text.replace("otter", "lamp") for text in sentences(150)]
    alice.observe([{"role": "user", "content": text} for text in (chain[0], *filler, chain[1])])
    assert chain[1] in texts(alice.recall("otter project", method="graph", limit=3))


def test_a_fact_and_its_source_take_one_place(store):
    alice = store.view("alice")
    turn = say(alice, "I live in Porto.")
    store.dream()
    assert [hit.sources[0] if hit.sources else hit.id for hit in alice.recall("Porto")] == [turn]
    (fact,) = alice.recall("Porto", kinds=["fact", "profile"])
    assert list(fact.sources) == [turn]


@pytest.mark.parametrize("shift", [0, 2])
def test_context_knows_relevance_with_any_embedder(open_store, shift):
    """Shifted, every cosine is about 0.8 or more, as with some real models."""

    def shifted(some):
        # Two hashings, so that a chance collision of words in one is not mistaken for likeness.
        vectors = np.c_[embed(some), embed([text[::-1] for text in some])]
        return np.c_[vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.full(len(some), shift)]

    alice = open_store(embedder=shifted).view("alice")
    alice.remember("The launch moved to March")
    assert "March" in alice.context("launch date?")
    assert alice.context("recipe for pancakes") == ""


@given(st.lists(st.sampled_from([-np.inf, -1, 0, 0.5, 2, 3]), max_size=300), st.integers(1, 12))
def test_picking_the_best_agrees_with_sorting(values, count):
    expected = sorted(
        (nth for nth, value in enumerate(values) if value > -np.inf), key=lambda n: (-values[n], -n)
    )
    assert best(np.array(values, np.float32), np.arange(len(values)), count).tolist() == expected[:count]
