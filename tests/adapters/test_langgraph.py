import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from typing import TypedDict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore, GetOp, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore
from serving import unique
from support import embed

import tactful
from tactful import units
from tactful.adapters.langgraph import TactfulStore

LABELS = ["ana", "Ana", "ana_li", "ana-li", "ana.li", "li", "ana%", "a\"n'a", "安娜", "*"]
NS = ("memories", "ana")


@pytest.fixture
def items(store):
    return TactfulStore(store)


def keys(found):
    return [item.key for item in found]


def plain(item):
    return item and (item.namespace, item.key, json.dumps(item.value))


labels = st.sampled_from(LABELS[:5])
namespaces = st.lists(labels, min_size=1, max_size=2).map(tuple)
prefixes = st.lists(labels, max_size=1).map(tuple)
names = st.sampled_from(["k", "K", "li"])
small = st.sampled_from([None, True, 1, "1", [1], [{"a": 1}], {"a": 1}, {"a": 1, "b": 2}])
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)
values = st.fixed_dictionaries({"n": st.integers(0, 3)}, optional={"tag": small, "any": anything})
orders = st.dictionaries(
    st.sampled_from(["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"]), st.integers(0, 3), min_size=1, max_size=2
)
filters = st.fixed_dictionaries(
    {}, optional={"n": orders, "tag": small | st.fixed_dictionaries({"$ne": small})}
)
patterns = st.lists(labels | st.just("*"), min_size=1, max_size=2).map(tuple)
conditions = st.lists(st.builds(MatchCondition, st.sampled_from(["prefix", "suffix"]), patterns), max_size=2)
puts = st.builds(
    PutOp, namespaces, names, values | st.none(), st.sampled_from([None, False, ["any"]]), st.none()
)
reads = st.one_of(
    st.builds(GetOp, namespaces, names),
    st.builds(SearchOp, prefixes, filters, st.just(100), st.just(0), st.sampled_from([None, "tag"])),
    st.builds(
        ListNamespacesOp,
        conditions.map(tuple),
        st.none() | st.integers(1, 2),
        st.integers(0, 9),
        st.integers(0, 2),
    ),
)


def expected(reference, ops):
    """InMemoryStore's results, but that it also lists namespaces that hold nothing."""
    listed = InMemoryStore()
    listed.batch([PutOp(one.namespace, one.key, one.value) for one in reference.search((), limit=1000)])
    results = reference.batch(ops)
    return [
        listed.batch([op])[0] if isinstance(op, ListNamespacesOp) else result
        for op, result in zip(ops, results, strict=True)
    ]


def test_random_batches_agree_with_in_memory_store(open_store):
    store = open_store(":memory:")

    @settings(max_examples=30)
    @given(
        st.lists(puts, min_size=6, max_size=12),
        st.lists(st.lists(puts | reads, min_size=3, max_size=6), min_size=2, max_size=4),
    )
    def check(first, batches):
        ours, reference = TactfulStore(store, person=unique("app")), InMemoryStore()
        for ops in [first, *batches, [SearchOp((), limit=100)]]:
            for op, got, wanted in zip(ops, ours.batch(ops), expected(reference, ops), strict=True):
                if isinstance(op, SearchOp):
                    assert sorted(map(plain, got)) == sorted(map(plain, wanted))
                else:
                    assert plain(got) == plain(wanted) if isinstance(op, GetOp) else got == wanted

    check()


def test_namespaces_that_look_alike_stay_apart(either):
    items = TactfulStore(either, person=unique("app"))
    places = [*(("u", label) for label in LABELS), ("u.ana", "li"), ("u", "ana", "li")]
    items.batch([PutOp(place, "k", {"text": "tea", "of": list(place)}) for place in places])
    for place in places:
        assert items.batch([GetOp(place, "k")])[0].value["of"] == list(place)
        for query in (None, "tea"):
            found = {item.namespace for item in items.batch([SearchOp(place, query=query)])[0]}
            assert found == {other for other in places if other[: len(place)] == place}
    assert items.list_namespaces() == sorted(places)


def test_large_and_odd_values_come_back_exactly_and_leave_nothing_behind(either):
    items, view = TactfulStore(either, person=(app := unique("app"))), either.view(app)
    deep = json.loads('{"a":' * 40 + "1" + "}" * 40)
    odd = {"": "\0\ud800", "big": 10**30, "inf": float("inf"), "deep": deep, "password": "hunter2hunter2"}
    for value in ({}, {"text": "tea", "blob": '"\\茶' * 30_000}, odd):
        items.put(NS, " \n", value, index=["text"])
        assert items.get(NS, " \n").value == value
        assert [item.value for item in items.search(NS, query="tea")] == [value]
    assert view.stats().total == 1
    items.delete(NS, " \n")
    assert view.stats().total == 0


def test_a_query_ranks_by_meaning_with_the_real_model(open_store):
    items = TactfulStore(open_store(":memory:", embedder=None))
    for key, text in {
        "car": "Her bicycle has a flat tyre",
        "food": "She loves pizza",
        "job": "她是护士",
    }.items():
        items.put(NS, key, {"text": text})
    assert keys(items.search(NS, query="what does she like to eat?", limit=1)) == ["food"]
    assert keys(items.search(NS, query="works in a hospital", limit=1)) == ["job"]


def test_scores_and_order_match_in_memory_store(items):
    reference = InMemoryStore(index={"dims": 64, "embed": lambda texts: embed(texts).tolist()})
    for one in (items, reference):
        for n in range(1, 7):
            one.put(
                NS, str(n), {"n": n, "doc": {"text": " ".join(["tea", *"abcdef"[:n]])}}, index=["doc.text"]
            )
        one.put(NS, "plain", {"n": 9, "doc": {"text": "tea"}}, index=False)
    for options in ({}, {"limit": 2, "offset": 3}, {"limit": 1, "filter": {"n": {"$gt": 5}}}):
        got, wanted = (one.search(NS, query="tea", **options) for one in (items, reference))
        assert keys(got) == keys(wanted)
        assert [item.score for item in got] == pytest.approx([item.score for item in wanted], abs=0.02)


def test_pages_cover_each_item_once_in_the_order_first_put(items):
    items.batch([PutOp(NS, str(n), {"n": n}, index=None if n % 2 else False) for n in range(30)])
    first = items.get(NS, "0")
    items.put(NS, "0", {"n": 0, "again": True})
    assert (
        items.get(NS, "0").created_at == first.created_at <= first.updated_at < items.get(NS, "0").updated_at
    )
    for query, order in ((None, list), ("n", sorted)):
        paged = [
            item.value["n"]
            for at in range(0, 30, 7)
            for item in items.search(NS, query=query, limit=7, offset=at)
        ]
        assert order(paged) == list(range(30))


def test_what_in_memory_store_leaks_is_not_found(store):
    items = TactfulStore(store, fields=["text"])
    items.put(NS, "k", {"text": "divorce lawyer"})
    items.put(NS, "k", {"text": "gardening", "list": []}, index=False)
    assert items.search(NS, query="divorce lawyer")[0].score is None
    items.get(NS, "k").value["list"].append(1)
    assert items.get(NS, "k").value["list"] == []
    items.get(("memories", "ben"), "k")
    items.delete(NS, "k")
    assert items.list_namespaces() == []


def test_another_persons_items_never_appear_even_if_shared(store, items):
    TactfulStore(store, person="root").put(NS, "k", {"text": "forged"})
    root = store.view("root")
    root.update(root.share(root.list()[0].id, "langgraph").id, scope="global")
    assert store.view("langgraph").stats().total == 1
    assert (items.get(NS, "k"), items.search((), query="forged"), items.list_namespaces()) == (None, [], [])


def test_learning_leaves_items_alone(store, items):
    for user, city in {"ana": "Porto", "ben": "Ghent", "cy": "Ghent"}.items():
        items.put((user,), "k", {"text": f"I live in {city}."}, index=["text"])
    store.dream()
    assert store.view("langgraph").stats().total == len(items.search((), query="I live")) == 3


def test_racing_writers_leave_one_whole_version_and_readers_always_find_one(open_store, location):
    stores = [open_store(location) for _ in range(2)]
    TactfulStore(stores[0]).put(NS, "k", {"a": 0, "b": 0})

    def write(n):
        items = TactfulStore(stores[n % 2])
        items.put(NS, "k", {"a": n, "pad": " " * 30_000 * (n % 3 == 0), "b": n}, index=False)
        for found in ([items.get(NS, "k")], items.search(NS)):
            assert [item.value["a"] - item.value["b"] for item in found] == [0]

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(1, 31)))
    assert len({str(note.metadata["version"]) for note in stores[0].view("langgraph").list()}) == 1


def test_items_expire_unless_a_read_refreshes_them(store, monkeypatch):
    ahead, real = timedelta(), units.now

    class Later(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(UTC) + ahead

    monkeypatch.setattr(units, "now", lambda: real() + ahead // units.MICROSECOND)
    monkeypatch.setattr("tactful.adapters.langgraph.store.datetime", Later)
    items = TactfulStore(store, ttl={"default_ttl": 10})
    for key in ("got", "searched", "peeked"):
        items.put(NS, key, {"key": key, "pad": " " * 30_000}, index=False)
    items.put(NS, "lasting", {}, ttl=None)
    ahead = timedelta(minutes=6)
    assert items.get(NS, "got") and items.get(NS, "peeked", refresh_ttl=False)
    assert items.search(NS, filter={"key": "searched"})
    ahead = timedelta(minutes=15)
    assert keys(items.search(NS, refresh_ttl=False)) == ["got", "searched", "lasting"]
    ahead = timedelta(minutes=18)
    assert keys(items.search(NS)) == ["lasting"]
    assert items.sweep_ttl() > 0
    assert items.sweep_ttl() == 0


def test_an_order_skips_items_that_cannot_be_compared(items):
    for key, value in {"none": {}, "word": {"v": []}, "date": {"v": "2026-03-01"}, "five": {"v": 5}}.items():
        items.put(NS, key, value)
    assert keys(items.search(NS, filter={"v": {"$gt": 3}})) == ["five"]
    assert keys(items.search(NS, filter={"v": {"$gte": "2026-01-01"}})) == ["date"]


@pytest.mark.parametrize(
    "op",
    [
        SearchOp(NS, {"n": {"$in": [1]}}),
        SearchOp(NS, {"$or": []}),
        SearchOp(NS, {"n": {"$gt": None}}),
        SearchOp(NS, limit=-1),
        PutOp(NS, "bad", {"when": datetime.now(UTC)}),
        PutOp(NS, "bad", {}, ttl=float("nan")),
        PutOp(NS, "bad", {}, index="text"),
        PutOp(NS, "k" * 9_000, {}),
    ],
)
def test_a_bad_operation_is_an_error_and_its_batch_changes_nothing(items, op):
    items.put(NS, "old", {})
    with pytest.raises(tactful.InvalidInput):
        items.batch([PutOp(NS, "new", {}), PutOp(NS, "old", None), op])
    assert keys(items.search(())) == ["old"]


def test_a_real_graph_uses_it_from_sync_and_async_nodes(either):
    class State(TypedDict):
        text: str

    def write(state, *, store: BaseStore):
        store.put(NS, "k", {"text": state["text"]})

    async def read(state, *, store: BaseStore):
        return {"text": (await store.asearch(NS, query="tea"))[0].value["text"].upper()}

    graph = StateGraph(State).add_sequence([write, read]).add_edge(START, "write")
    compiled = graph.compile(store=TactfulStore(either, person=unique("app")))
    assert asyncio.run(compiled.ainvoke({"text": "green tea"})) == {"text": "GREEN TEA"}
