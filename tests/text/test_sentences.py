import pytest
from hypothesis import given
from hypothesis import strategies as st

from tactful.text.sentences import sentence_spans, sentences


@pytest.mark.parametrize(
    "marked",
    [
        "i quit. |new job monday! |you coming?",
        "Dr. Ames met J. R. Lee, e.g. at St. Mary's. |It rained.",
        "It is 3.5 kg, or approx. seven lbs. in all. |So am I. |No. |See fig. 2.",
        "Come at 9 a.m. on Friday. |We leave at 5 p.m. |Bring pens, ink etc. and a hat.",
        "See https://example.org/搜索?q=a.b!c. |Then edit ./src/app.py and ~/.bashrc. |Done",
        '"Really?" she asked. |He said "go." |Well... maybe.',
        "1. Boil it\n|2. Serve it. |I was born in 1990. |It snowed.",
        "我搬家了。|他说“走吧！”|真的吗？！|好啊!|版本是3.5，不是4。",
    ],
)
def test_a_text_is_split_where_its_sentences_end(marked):
    assert sentences(marked.replace("|", "")) == [one.strip() for one in marked.split("|")]


@given(st.text(" \n.!?。”a1A字:/"))
def test_the_spans_are_in_order_and_hold_all_but_space(text):
    spans = sentence_spans(text)
    assert "".join("".join(text[start:end] for start, end in spans).split()) == "".join(text.split())
    assert all(text[start:end] == text[start:end].strip() != "" for start, end in spans)
