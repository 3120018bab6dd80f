import pytest

from tactful.text.people import find_handle, find_relations, subject


@pytest.mark.parametrize(
    ("text", "relations"),
    [
        ("Bob is my colleague", [("Bob", "colleague")]),
        ("I met my best friend Bob Li and my sister, Ana.", [("Bob Li", "friend"), ("Ana", "family")]),
        ("My wife's name is Eva", [("Eva", "partner")]),
        ("Bob and I are coworkers", [("Bob", "colleague")]),
        ("小王是我的同事", [("小王", "colleague")]),
        ("我女朋友李娜今天来了", [("李娜", "partner")]),
        ("Is Bob my friend?", []),
        ("Bob is my friend's boss", []),
        ("Bob is not my friend", []),
        ("She is my sister", []),
        ("My wife is French", []),
        ("I saw my friend Tuesday", []),
        ("小王不是我的同事", []),
        ("我朋友周末来", []),
    ],
)
def test_relations_are_those_declared_of_a_named_person(text, relations):
    assert find_relations(text) == relations


@pytest.mark.parametrize(
    ("text", "handles"),
    [
        ("btw my Discord is ana#12.", ["ana#12"]),
        ("I'm @Ana_li on Telegram", ["Ana_li"]),
        ("My Discord: ana#12", ["ana#12"]),
        ("我的QQ号是12345", ["12345"]),
        ("我的微信号：ana_li", ["ana_li"]),
        ("Her Discord is ana#12", []),
        ("My friend's Discord is ana#12", []),
        ("my Discord is broken", []),
        ('Bob wrote "my Discord is bob#1"', []),
        ("我朋友的QQ号是12345", []),
    ],
)
def test_handles_are_the_speakers_own(text, handles):
    assert list(filter(None, [find_handle(text)])) == handles


@pytest.mark.parametrize(
    ("sentence", "name"),
    [
        ("meant to call her back", None),
        ("teacher says he is doing well", None),
        ("ANYWAY she got the job", None),
        ("tadhg got the job", "tadhg"),
        ("rob moved to Leeds", "rob"),
        ("Rose moved to Leeds", "Rose"),
    ],
)
def test_a_common_word_is_a_name_only_with_a_capital(sentence, name):
    found = subject(sentence, any_name=True)
    assert (found and found.name) == name
