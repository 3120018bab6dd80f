"""Small cases that anyone would expect to come out right, with the real encoder."""

from datetime import UTC, datetime, timedelta

import pytest
from support import reply, say, texts

NOW = datetime(2024, 6, 20, 12, tzinfo=UTC)
NOTES = [
    "The launch moved to March 3.",
    "I'm allergic to peanuts.",
    "The staging database runs in Frankfurt.",
    "我的猫叫小白",
    "Ticket XJ-4471 is blocked on legal.",
    "My sister teaches violin.",
]
CHATTER = ["Anyone up for lunch?", "The build is green again.", "Nice weather today.", "Haha, good one."]


def first(view, query, **options):
    return view.recall(query, now=NOW, **options)[0].text


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("when is the launch?", 0),
        ("what food can't I eat?", 1),
        ("测试数据库在哪里？", 2),
        ("where is my staging db?", 2),
        ("what is my cat called?", 3),
        ("XJ-4471", 4),
        ("who plays an instrument?", 5),
    ],
)
def test_a_plain_question_finds_its_note(real, query, answer):
    alice = real.view("alice")
    alice.remember_many([{"text": text} for text in NOTES])
    assert first(alice, query) == NOTES[answer]
    assert NOTES[answer] in alice.context(query, profile=False)


@pytest.mark.parametrize(
    "query", ["How do volcanoes form?", "写一首关于秋天的诗", "thanks!", "What is 17 times 23?"]
)
def test_context_adds_nothing_when_nothing_is_relevant(real, query):
    alice = real.view("alice")
    alice.remember_many([{"text": text} for text in NOTES])
    assert alice.context(query, profile=False) == ""


def test_context_leaves_out_the_unrelated_beside_the_related(real):
    alice = real.view("alice")
    alice.remember_many([{"text": text} for text in NOTES])
    block = alice.context("when is the launch?", profile=False)
    assert [text for text in NOTES if text in block] == NOTES[:1]


def test_an_answer_is_found_through_its_question(real):
    team = real.view("alice", room="team")
    for text in CHATTER * 3:
        say(team, text, "carol")
    say(team, "Bob, which city did you grow up in?")
    say(team, "Tromsø, until I was twelve.", "bob")
    for text in CHATTER * 3:
        say(team, text, "carol")
    assert "Tromsø, until I was twelve." in texts(team.recall("Where did Bob grow up?", limit=2))
    assert "Tromsø" in team.context("Where did Bob grow up?")


def test_i_means_the_asker_and_a_name_means_its_bearer(real):
    real.set_room("group", members=["u1001", "u1002"])
    said = {
        "u1001": ("Ana Reis", "My favourite colour is green."),
        "u1002": ("王小明", "My favourite colour is red."),
    }
    for person, (name, text) in said.items():
        real.view(person, room="group").observe([{"role": "user", "content": text, "display_name": name}])
    for person, (_, text) in said.items():
        view = real.view(person, room="group")
        assert first(view, "What is my favourite colour?") == text
        assert "green" in first(view, "What is Ana's favourite colour?")
        assert "red" in first(view, "小明最喜欢什么颜色？")


def test_the_assistants_answer_is_findable(real):
    alice = real.view("alice")
    for text in CHATTER:
        say(alice, text)
        reply(alice, "Good to hear.")
    say(alice, "I need something to read on the train.")
    reply(alice, "Try the novel Piranesi by Susanna Clarke.")
    assert "Piranesi" in first(alice, "Which novel did you recommend to me?")
    assert "Piranesi" in first(alice, "Susanna Clarke")


@pytest.mark.parametrize(
    ("query", "days"), [("What did I eat yesterday?", 1), ("我五月吃了什么？", 35), ("dinner on June 10", 10)]
)
def test_a_date_in_the_query_picks_the_memory_of_that_time(real, query, days):
    alice = real.view("alice")
    meals = {1: "ramen", 10: "tacos", 35: "curry", 90: "pizza"}
    for ago, meal in meals.items():
        say(alice, f"I had {meal} for dinner.", at=NOW - timedelta(days=ago))
    assert meals[days] in first(alice, query)


def test_a_date_in_a_memory_is_read_against_its_own_time(real):
    alice = real.view("alice")
    say(alice, "I went to Oslo last month.", at=datetime(2024, 4, 25, tzinfo=UTC))
    say(alice, "I went to Lima last month.", at=datetime(2024, 6, 15, tzinfo=UTC))
    assert "Oslo" in first(alice, "Where did I go in March?")
    assert "Lima" in first(alice, "Where did I go in May?")


def test_a_long_note_is_not_buried_under_chat_in_the_first_person(real):
    alice = real.view("alice")
    guide = (
        "To set up the VPN, install WireGuard and import the office profile. " + "Then check each step. " * 60
    )
    alice.remember(guide, kind="knowledge")
    for text in (
        "I love strong coffee.",
        "I set up my new desk.",
        "I always work from home on Fridays.",
        *CHATTER,
    ):
        say(alice, text)
    assert first(alice, "How do I set up the VPN?") == guide


def test_context_never_gives_an_outdated_fact_without_its_successor(real):
    alice = real.view("alice")
    for text in (
        "I work at Initech and I live in Leeds.",
        *CHATTER,
        "Actually I moved to Bristol last month.",
    ):
        say(alice, text)
    real.dream()
    assert "Bristol" in alice.context("where do I live?", profile=False)


def test_a_question_in_english_finds_another_persons_turn_in_chinese(real):
    alice, team = real.view("alice"), real.view("alice", room="team")
    say(alice, "I'm interviewing at Acme on Friday.")
    say(team, "我负责前端，下周三之前做完。", "bob")
    for text in CHATTER:
        say(team, text)
    assert "前端" in first(alice, "who is doing the frontend?")
    assert not any(text in alice.context("who is doing the frontend?") for text in CHATTER)


def test_the_end_of_a_long_text_is_found_by_meaning(real):
    alice = real.view("alice")
    long = (
        "The committee reviewed the quarterly accounts. " * 40 + "A kitten was sleeping in the cupboard. " * 8
    )
    alice.remember_many([{"text": text} for text in (long, *NOTES[:3])])
    assert first(alice, "napping cat", method="semantic") == long


@pytest.mark.parametrize("titled", [True, False])
def test_a_second_hop_is_reached_through_a_name(real, titled):
    alice = real.view("alice")
    pages = {"Winter Harbour": "Winter Harbour is a film directed by Odile Marchetti."}
    pages["Odile Marchetti"] = "Odile Marchetti grew up in Trieste."
    for name in ("Hal Brandt", "Ines Duarte", "Kenji Mori", "Tom Avery", "Lena Voss"):
        pages[name] = f"{name} is a film director who was born in a small town."
    alice.remember_many([{"text": text, "title": title if titled else None} for title, text in pages.items()])
    assert set(texts(alice.recall("Where was the director of Winter Harbour born?", limit=2))) == {
        pages["Winter Harbour"],
        pages["Odile Marchetti"],
    }


def test_reranking_adds_its_share_and_leaves_chinese_alone(real):
    alice = real.view("alice")
    alice.remember_many([{"text": text} for text in NOTES])
    best = alice.recall("where is staging hosted?", rerank=True, explain=True)[0]
    assert best.text == NOTES[2]
    assert best.explanation["rerank"] > 0
    assert sum(best.explanation.values()) == pytest.approx(best.score, abs=1e-5)
    plain, reranked = (alice.recall("我的猫叫什么", rerank=rerank) for rerank in (False, True))
    assert [hit.score for hit in plain] == [hit.score for hit in reranked]


def over_days(view, *said):
    for nth, text in enumerate(said):
        say(view, text, at=NOW - timedelta(days=len(said) - nth))


@pytest.mark.parametrize(
    ("first_said", "later", "query"),
    [
        ("I work at Acme.", "I left Acme last week.", "write my bio"),
        ("I'm flying to Rome on June 28.", "The Rome trip is cancelled.", "what are my plans this month?"),
        (
            "I have a dentist appointment on June 25.",
            "My dentist appointment is on June 27 now.",
            "what's up?",
        ),
        ("我6月28日要去上海出差。", "上海的出差取消了", "帮我写个简介"),
    ],
)
def test_context_gives_a_fact_or_a_plan_with_later_words_that_take_it_back(real, first_said, later, query):
    alice = real.view("alice")
    over_days(alice, first_said, later, *CHATTER, "The Acme canteen serves soup.", "We moved the sofa.")
    real.dream()
    assert later in (block := alice.context(query, now=NOW))
    assert not any(text in block for text in CHATTER[2:])


def test_what_takes_a_plan_back_stays_with_its_own_audience(real):
    alice, team = real.view("alice"), real.view("alice", "team")
    over_days(team, "I'm flying to Rome on June 28.")
    say(alice, "The Rome trip is cancelled.", at=NOW)
    real.dream()
    assert "cancelled" in alice.context("what's up?", now=NOW)
    assert "Rome" in (block := team.context("what's up?", now=NOW))
    assert "cancelled" not in block


def test_of_a_turn_with_two_facts_the_one_asked_for_decides_what_rises(real):
    alice, bob = real.view("alice"), real.view("bob")
    over_days(alice, "我住在杭州，在阿里巴巴工作。", "我搬到深圳了。", "我跳槽去腾讯了。")
    over_days(bob, "I live in Porto and work at Acme.", "I moved to Ghent.")
    real.dream()
    assert "深圳" in first(alice, "我住在哪里")
    assert "腾讯" in first(alice, "我在哪家公司工作")
    assert "Acme" in first(bob, "where do I work?")
    assert "Ghent" in first(bob, "where do I live?")


@pytest.mark.parametrize("query", ["thanks", "Hello!", "ok, thank you so much", "好的，谢谢"])
def test_small_talk_recalls_no_earlier_small_talk(real, query):
    alice = real.view("alice")
    over_days(alice, "Hello there!", "Thanks, that helps.", "谢谢你")
    reply(alice, "Nice!")
    assert alice.context(query) == ""


def test_yesterday_in_a_query_is_not_the_yesterday_of_an_old_memory(real):
    alice = real.view("alice")
    say(alice, "Yesterday I went ice skating.", at=NOW - timedelta(days=6))
    say(alice, "I bought a new kettle.", at=NOW - timedelta(days=1))
    assert "kettle" in first(alice, "what did I tell you yesterday?")
