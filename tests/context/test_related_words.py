"""The vectors of related words, on sentences that they were not fitted on."""

import numpy as np
import pytest
from support import say

from tactful.context import related_words
from tactful.storage.scans import Depth
from tactful.text.terms import terms

PAIRS = [
    ("mum has been off gluten since march", "thinking of baking a big cake"),
    ("my knee is in a brace", "fancy a jog round the park"),
    ("the boiler keeps losing pressure", "radiators are stone cold"),
    ("my passport runs out in june", "cheap flights to morocco"),
    ("我痛风好几年了", "晚上吃海鲜喝啤酒去"),
    ("驾照还没考下来", "周末租个车出去玩"),
]


def measured(view, message):
    """Each feature, by the text of each memory."""
    with view._reading(None, None) as reader:
        snapshot = reader.snapshot(Depth.FULL)
        rows = np.arange(len(snapshot))
        texts = [row.text for row in reader.rows_at(snapshot, rows)]
        found = related_words.measure(snapshot, terms(message), rows)
        return {name: dict(zip(texts, values.tolist(), strict=True)) for name, values in found.items()}


@pytest.mark.parametrize(("told", "message"), PAIRS)
def test_a_message_is_nearest_to_what_bears_on_it_though_no_word_is_shared(store, told, message):
    for text, _ in PAIRS:
        say(view := store.view("alice"), text)
    assert not set(terms(told)) & set(terms(message))
    found = measured(view, message)
    assert [max(values, key=values.get) for values in found.values()] == [told, told]


def test_values_do_not_depend_on_the_homes_that_memories_are_in(store):
    for nth, (text, _) in enumerate(PAIRS):
        say(store.view("alice"), text)
        say(store.view("bob", ("team", None, "club")[nth % 3]), text)
    assert measured(store.view("alice"), PAIRS[0][1]) == measured(store.view("bob"), PAIRS[0][1])


def test_unknown_words_relate_to_nothing(store):
    say(view := store.view("alice"), "zxqv wvvk")
    assert measured(view, "cake") == {}
    say(view, "gluten")
    assert measured(view, "qqzx") == {}
    assert measured(view, "cake")["related.pairs"]["zxqv wvvk"] == 0
