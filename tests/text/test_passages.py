import pytest
from hypothesis import given
from hypothesis import strategies as st

from tactful.text.passages import passages


def test_a_turn_is_one_passage_with_its_speaker():
    assert passages("See you at ten.", title=None, speaker="Ana") == ["Ana: See you at ten."]


def test_a_long_text_is_cut_between_sentences_and_each_part_keeps_the_title():
    found = passages("The tide came in over the flats. " * 90, title="Diary", speaker=None)
    assert len(found) > 3
    assert all(one.startswith("Diary: The tide") and one.endswith("flats.") for one in found)


@pytest.mark.parametrize("text", ["word " * 900, "字" * 900, "7" * 5000, "x" * 5000])
def test_text_without_sentences_is_still_cut_short(text):
    assert max(map(len, passages(text, title=None, speaker=None, window=128))) < 600


@given(
    st.lists(st.sampled_from(["tide ", "潮水", ". ", "。", "\n", " ", "9", "a" * 70, ","]), max_size=30),
    st.integers(1, 40),
)
def test_nothing_is_lost(pieces, repeats):
    text = "".join(pieces) * repeats
    found = passages(text, title=None, speaker=None)
    assert found
    assert "".join("".join(found).split()) == "".join(text.split())
