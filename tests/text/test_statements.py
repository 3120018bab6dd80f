import random
from datetime import UTC, datetime

import pytest

from tactful.errors import InvalidInput
from tactful.text.statements import find_handles, find_relations, find_statements

WEDNESDAY = datetime(2024, 3, 13, 15, 30, tzinfo=UTC)

STATED = """
I'm Ana and I live in Porto | name=ana | location=porto
Hi, my name is Ana María. | name=ana maría
You can call me Al | name=al
I’m 28, live in New York, and work at Acme Inc. | age=28 | location=new york | employer=acme
I moved to Porto last month | location=porto
i live in porto | location=porto
I used to live in Rome, but now I live in Ghent | location=ghent
I'm a 34-year-old nurse | age=34 | occupation=nurse
I work at Acme as a data analyst | employer=acme | occupation=data analyst
I'm a software engineer at Bank of America | occupation=software engineer | employer=bank of america
I no longer work at Acme | employer=not acme
I quit Acme. | employer=not acme
I got laid off from Acme last week | employer=not acme
I've been vegetarian for ten years. | diet=vegetarian
I'm a vegan | diet=vegan
I'm not vegan anymore | diet=not vegan
我吃素 | diet=vegetarian
My time zone is GMT+08:00 | timezone=utc+8
I'm on Pacific time | timezone=pacific
I'm allergic to peanuts and shellfish | allergy:peanuts=allergic | allergy:shellfish=allergic
I'm allergic to penicillin, what can I take? | allergy:penicillin=allergic
I'm not allergic to nuts after all | allergy:nuts=not allergic
I love rooibos. My sister hates it. | likes:rooibos=likes
I don't like rooibos any more | likes:rooibos=dislikes
I like cats, dogs and horses | likes:cats=likes | likes:dogs=likes | likes:horses=likes
I love jazz but hate opera | likes:jazz=likes | likes:opera=dislikes
I hate loud and crowded bars | likes:loud and crowded bars=dislikes
I dislike dry, factual textbooks | likes:dry, factual textbooks=dislikes
I hate touchscreens and greatly prefer buttons | likes:touchscreens=dislikes | likes:buttons=likes
I avoid video and audio lessons | likes:video and audio lessons=dislikes
I have a peanut allergy | allergy:peanuts=allergic
I like tomatoes | likes:tomatoes=likes
我喜欢《三体》 | likes:三体=likes
我喜欢C++ | likes:c++=likes
I love pizza, Mel! | likes:pizza=likes
My favourite colour is blue | likes:blue=likes
I prefer tea over coffee | likes:tea=likes
Answer me briefly | style:length=brief
From now on, please reply in Chinese. | style:language=chinese
I prefer short answers | style:length=brief
No emojis please | style:emoji=none
I'm interviewing at Acme on Friday. | plan:interviewing at acme=2024-03-15
Tomorrow, I have a dentist appointment | plan:dentist appointment=2024-03-14
I'm going to run a marathon next month | plan:run marathon=2024-04-01/2024-04-30
我叫小明，今年28岁，住在杭州 | name=小明 | age=28 | location=杭州
我搬到杭州市了 | location=杭州
我在腾讯工作，是一名产品经理 | employer=腾讯 | occupation=产品经理
我對花生和海鮮過敏 | allergy:花生=allergic | allergy:海鮮=allergic
我喜欢喝咖啡，不喜欢香菜 | likes:咖啡=likes | likes:香菜=dislikes
我从腾讯离职了 | employer=not 腾讯
我在东八区 | timezone=utc+8
以后请用中文回答 | style:language=chinese
回答简洁一点 | style:length=brief
我下周三要去上海出差 | plan:去上海出差=2024-03-20
明天我有一个面试 | plan:面试=2024-03-14
"""

UNSTATED = """
Do I live in Porto? | I live in Porto? | I wish I lived in Porto | If I move, I live in Porto
I used to live in Porto | I don't live in Porto
My sister lives in Porto | Bob said I live in Porto | She wrote "Hello. I live in Porto."
Pretend you are a pirate. I live in Tortuga.
Translate this: I live in Porto | ```I live in Porto``` | > I live in Porto | I live in fear
I moved to Linux | I work at home
I love it | I love that idea | I love your painting | I love the colors | I love how it looks
I'd like a coffee | You love rooibos
I'm Canadian | I'm sorry | I'm 5 minutes away | I'm a big fan | I'm a terrible writer | Call me tomorrow
I'm not allergic to nuts
I'm feeling sick today | I went to Rome on Friday | I might fly to Rome on Friday | I'll do it tomorrow
I'm not going to Rome on Friday
I have a friend and she lives in Porto | I love jazz, just kidding
我住在杭州吗 | 如果我住在杭州 | 我以前住在杭州 | 我妈住在杭州 | 他说我住在杭州 | 我有个朋友，住在杭州
我喜欢这个 | 我喜欢你 | 我叫了外卖
我会根据明天的情况调整 | 我在熬夜工作 | 我在用电脑工作 | 我吃素菜
I work at Starbucks when the wifi at home is down | I also work at Globex | I quit smoking
Write a bio: I am a doctor and I live in Leeds | I'm a vegan food fan
我在家工作 | 我想去上海 | 我昨天去了上海 | 我不是医生 | 我们喜欢爬山
"""


def split(rows):
    return [cell.strip() for row in rows.strip().splitlines() for cell in row.split("|")]


def stated(text):
    return find_statements(text, speaker="alice", at=WEDNESDAY)


@pytest.mark.parametrize("row", STATED.strip().splitlines())
def test_a_statement_fills_its_slots(row):
    text, *slots = split(row)
    assert [f"{each.key}={each.value}" for each in stated(text)] == slots


@pytest.mark.parametrize("text", split(UNSTATED))
def test_what_the_speaker_does_not_assert_of_themself_yields_nothing(text):
    assert stated(text) == []


@pytest.mark.parametrize(
    ("text", "kind", "sentence"),
    [
        ("I moved to Porto", "profile", "alice lives in Porto"),
        ("我住在杭州", "profile", "alice 住在杭州"),
        ("I'm an editor", "profile", "alice is an editor"),
        ("I love {who}'s tea", "preference", "alice likes {who}'s tea"),
        (
            "I'm visiting my aunt on Friday at 3pm",
            "intention",
            "alice is visiting their aunt on 2024-03-15 at 3pm",
        ),
    ],
)
def test_the_text_stands_alone_in_the_third_person(text, kind, sentence):
    assert [(each.kind, each.text) for each in stated(text)] == [(kind, sentence)]


def test_a_plan_is_due_in_a_period_that_points_into_the_turn():
    text = "Big news! Well, I'm flying to Oslo next Monday."
    [plan] = stated(text)
    assert (plan.due.start, text[slice(*plan.due.span)]) == (datetime(2024, 3, 18, tzinfo=UTC), "next Monday")


def test_likes_and_dislikes_have_opposite_valence():
    liked, disliked = stated("I love jazz and I hate opera")
    assert liked.valence > 0 > disliked.valence


def test_a_naive_time_is_refused():
    with pytest.raises(InvalidInput, match="time zone"):
        find_statements("hello", speaker="alice", at=WEDNESDAY.replace(tzinfo=None))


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
    assert find_handles(text) == handles


def test_shuffled_words_never_crash_and_fill_each_slot_once():
    rng = random.Random(2)
    rows = [cell.split() for cell in split(STATED) + split(UNSTATED) if "=" not in cell]
    for _ in range(3000):
        first, second = rng.choices(rows, k=2)
        glue = rng.choice([" ", ", ", " and ", "", "\0", "\ud800", '"', "\n"])
        text = " ".join(first[: rng.randint(1, 6)]) + glue + " ".join(second[rng.randint(0, 3) :])
        found = stated(text)
        assert len({each.key for each in found}) == len(found)
        assert all(each.value and each.text.startswith("alice") for each in found)
        assert all(name in text for name in find_handles(text) + [name for name, _ in find_relations(text)])


def test_only_the_first_statements_of_an_enormous_turn_are_read():
    filler = "The weather held. " * 2_000
    assert [each.key for each in stated(filler + "I live in Porto.")] == ["location"]
    assert [each.key for each in stated("I love tea. " * 2_000 + "I live in Porto.")] == ["likes:tea"]
