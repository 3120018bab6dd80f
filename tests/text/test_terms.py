from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tactful.text import wording
from tactful.text.analysis import TRAITS, analyse, keywords
from tactful.text.terms import terms

AT = datetime(2024, 3, 13, 9, tzinfo=UTC)


def traits(text):
    return np.frombuffer(analyse(text, title=None, at=AT).traits, TRAITS)[0]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("running", "Runs"),
        ("bought", "buying"),
        ("children", "child"),
        ("Ana’s", "ana"),
        ("ＳＳＨ", "ssh"),
        ("co-op", "co op"),
        ("café", "Cafe"),
    ],
)
def test_forms_of_one_word_give_the_same_terms(one, other):
    assert terms(one) == terms(other) != []


@pytest.mark.parametrize("part", ["机房", "D盘", "SSH密钥", "杭州", "盘"])
def test_any_part_of_unspaced_text_is_among_its_terms(part):
    assert set() < set(terms(part)) <= set(terms("数据库部署在杭州机房，SSH密钥放在D盘"))


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Zürich", "zurich"),
        ("Zu\u0308rich", "zürich"),
        ("Łódź", "lodz"),
        ("Tromsø", "tromso"),
        ("İzmir'de", "izmir"),
        ("Đà Nẵng", "da nang"),
        ("Straße", "strasse"),
        ("Αθήνα", "ΑΘΗΝΑ"),
        ("ёлка", "елка"),
        ("l’école", "ecole"),
        ("Donau\u00addampfer", "donaudampfer"),
        ("والكِتَاب", "كتاب"),
        ("부산에서", "부산"),
        ("집에", "집"),
        ("Slack에서", "slack"),
        ("DeadlockDetected", "deadlock"),
        ("DeadlockDetected", "deadlockdetected"),
        ("报错DeadlockDetected了", "deadlocks"),
        ("parseHTTPHeader", "http header"),
        ("max_retry_count", "retries"),
        ("iphone15", "iphone 15"),
    ],
)
def test_a_word_is_found_by_its_plain_spelling_and_inside_another(text, query):
    assert set() < set(terms(query)) <= set(terms(text))


def test_a_thai_word_shares_terms_only_with_a_run_that_holds_it():
    assert set(terms("ตลาด")) & set(terms("ไปตลาดนัด"))
    assert not set(terms("ตลาด")) & set(terms("โรงแรม"))


@pytest.mark.parametrize("text", ['"', "the of", "的", " ", "?!"])
def test_stop_words_and_punctuation_give_no_terms(text):
    assert terms(text) == []


def test_terms_are_the_same_in_every_process():
    assert terms("launch") == [0x79B757F4]


@given(st.text(), st.none() | st.text())
def test_any_text_can_be_analysed(text, title):
    found = analyse(text, title=title, at=AT)
    assert len(found.traits) == TRAITS.itemsize
    assert set(terms(text)) <= set(np.frombuffer(found.terms, "<u4").tolist())


@pytest.mark.parametrize("text", ["I saw Oslo last week", "我上周去了奥斯陆"])
def test_a_relative_date_is_resolved_against_the_memorys_own_time(text):
    assert (traits(text)["since"], traits(text)["days"]) == (-9, 7)


@pytest.mark.parametrize(
    ("text", "standing"),
    [
        ("I really hate olives", True),
        ("我对花生过敏", True),
        ("I bought olives", False),
        ("Ben hates olives", False),
    ],
)
def test_a_lasting_taste_is_told_from_an_event(text, standing):
    assert bool(traits(text)["flags"] & wording.STANDING) == standing


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("When did I move?", {"of_asker", "of_asker_alone", "wants_time"}),
        ("What did you tell me about tides?", {"of_assistant"}),
        ("你之前给我推荐了什么书", {"of_assistant", "wants_advice"}),
        ("How many cats has Ana?", {"wants_number"}),
        ("tide tables", set()),
    ],
)
def test_a_query_says_what_it_is_after(query, expected):
    assert wording.intents(query) == expected


def test_keywords_are_readable_words():
    assert keywords("The budget review: the budget is late.", 2) == ["budget", "review"]
    assert {"数据库", "机房"} <= set(keywords("数据库部署在杭州机房"))
