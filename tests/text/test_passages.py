import base64
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tactful.embedding.catalogue import DEFAULT_MODEL
from tactful.embedding.model_files import shared_model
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


@pytest.mark.parametrize("window", [128, 512])
@pytest.mark.parametrize(
    "text",
    [
        "The tide came in over the flats. " * 90,
        "周末我们去爬山，记得带水。" * 90,
        "きのうはともだちとコーヒーをのみました。" * 90,
        "어제 친구와 카페에서 커피를 마셨습니다. " * 90,
        "    x[i] = f(a_b, *c) # 1\n" * 90,
        "#" * 3000,
        "😀🎉" * 500,
        base64.b64encode(random.Random(0).randbytes(3000)).decode(),
    ],
    ids=["english", "chinese", "japanese", "korean", "code", "rule", "emoji", "base64"],
)
def test_the_encoder_reads_each_passage_whole(text, window):
    split = shared_model(DEFAULT_MODEL)._subwords.split
    assert (
        max(len(split(one)[0]) for one in passages(text, title=None, speaker="Ana", window=window)) < window
    )


@given(
    st.lists(st.sampled_from(["tide ", "潮水", ". ", "。", "\n", " ", "9", "a" * 70, ","]), max_size=30),
    st.integers(1, 40),
)
def test_nothing_is_lost(pieces, repeats):
    text = "".join(pieces) * repeats
    found = passages(text, title=None, speaker=None)
    assert found
    assert "".join("".join(found).split()) == "".join(text.split())
