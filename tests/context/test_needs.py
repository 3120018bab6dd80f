"""What a block holds for each kind of message, with the real encoder and classifier."""

from datetime import UTC, datetime, timedelta

import pytest
from support import reply, say

from tactful import InvalidInput

NOW = datetime(2024, 6, 19, 12, tzinfo=UTC)  # A Wednesday.
CHATTER = [
    "the printer on our floor is jammed again",
    "anyone watch the match last night",
    "lol",
    "this podcast about canals is weirdly good",
    "ok cool",
    "my phone charger has vanished",
]
FILLERS = ["笑死", "收到", "[呲牙]嗯", "哈哈哈哈", "好的", "嗯嗯", "666", "早", "晚安", "哈哈"]


def ago(days, minutes=0):
    return NOW - timedelta(days=days) + timedelta(minutes=minutes)


def talk(view, days, *lines):
    """A sitting. "bot: " and "name: " open the lines of others."""
    for nth, line in enumerate(lines):
        who, _, text = (
            line.rpartition(": ") if line.split(":")[0] in ("bot", "bob", "carol") else ("", "", line)
        )
        if who == "bot":
            reply(view, text, at=ago(days, nth))
        else:
            say(view, text, who or None, at=ago(days, nth))


def chat(*texts):
    return [{"role": ("user", "assistant")[nth % 2], "content": text} for nth, text in enumerate(texts)]


def section(block, name):
    return block.partition(f"\n## {name}")[2].partition("\n## ")[0]


@pytest.fixture
def alice(real):
    talk(view := real.view("alice"), 30, *CHATTER)
    return view


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("physio says no lifting till spring", "write me a gym plan"),
        ("我对青霉素过敏", "嗓子发炎了 吃点什么药"),
        ("i only have 40 quid a week for fun stuff", "hi"),
    ],
)
def test_a_limit_is_there_though_no_word_is_shared(real, alice, limit, message):
    talk(alice, 20, limit)
    real.dream()
    assert limit in alice.context(message, now=NOW)


@pytest.mark.parametrize("follow_up", ["and her birthday?", "那她生日呢"])
def test_a_follow_up_is_read_with_its_conversation(real, alice, follow_up):
    talk(alice, 20, "my aunt Mae is into orchids", "bot: Nice!", "she turns 70 on august 9")
    talk(alice, 10, "my boss turns 50 on may 2")
    real.dream()
    before = ("what's my aunt into?", "Orchids.")
    assert "august 9" in alice.context(chat(*before, follow_up), now=NOW, profile=False, max_tokens=130)
    alice.observe(chat(*before), at=ago(0, -2))
    assert "august 9" in alice.context(follow_up, now=NOW, profile=False, max_tokens=200)


def test_what_the_prompt_holds_is_not_repeated(real, alice):
    talk(alice, 9, "the spare key is under the blue pot")
    messages = chat("the bike key is in the hall drawer", "Noted.", "where is the spare key?")
    alice.observe(messages, at=ago(0, -1))
    real.dream()
    block = alice.context(messages, now=NOW)
    assert ("blue pot" in block, "hall drawer" in block, "where is" in block) == (True, False, False)


def test_an_exchange_is_shown_whole_and_in_order(real, alice):
    listed = "Three good bikes are the Trek FX, the Giant Escape and the Marin Fairfax."
    talk(alice, 12, "which bike should i get for commuting?", f"bot: {listed}", "went with the second")
    block = alice.context("which bike did I buy?", now=NOW)
    assert -1 < block.find(listed) < block.find("went with the second")


def test_a_bare_answer_comes_with_its_question(real):
    team = real.view("alice", "team")
    talk(team, 5, "carol: who can drive to the airport on friday?", "bob: me", *CHATTER)
    block = team.context("who is driving to the airport?", now=NOW)
    assert "- carol: who can drive to the airport on friday?\n- bob: me" in block


def test_repeats_take_one_line(real, alice):
    talk(alice, 25, "what's the gate code?", "bot: The gate opens with the green fob.")
    for day in range(15):
        talk(alice, 20 - day, "what's the gate code?", "the gate sticks in the rain")
    block = alice.context("how does the gate open?", now=NOW)
    assert "green fob" in block
    assert block.count("gate code") <= 1
    assert block.count("sticks in the rain") <= 1


@pytest.mark.parametrize("message", ["早", "周六在哪集合？", "哈哈哈"])
def test_fillers_never_come(real, message):
    talk(team := real.view("alice", "team"), 3, *FILLERS[:5], "bob: 周六在香山东门集合", *FILLERS[5:])
    block = team.context(message, now=NOW)
    assert not any(f": {text}\n" in block for text in FILLERS)
    assert ("香山" in block) == ("集合" in message)


@pytest.mark.parametrize("message", ["what did I do last weekend?", "where did we leave off?"])
def test_a_recap_has_its_period_in_order(real, alice, message):
    talk(alice, 4, "painted the whole spare room green today", "lol")
    talk(alice, 3, "hiked up to the reservoir with Jo this morning", "ok", "then we baked two rye loaves")
    found = section(alice.context(message, now=NOW), "Relevant")
    assert -1 < found.find("reservoir") < found.find("rye loaves")
    assert ("painted" in found) == ("weekend" in message)
    assert not any(f": {text}\n" in found for text in CHATTER)


@pytest.mark.parametrize("message", ["what did I miss yesterday?", "总结一下这周"])
def test_a_group_is_caught_up_on(real, message):
    talk(team := real.view("alice", "team"), 30, *CHATTER)
    talk(team, 1, "bob: the client signed the contract", "carol: haha", "carol: 发布改到下周四了")
    found = section(team.context(message, now=NOW), "Relevant")
    assert found.splitlines()[2:4] == ["- bob: the client signed the contract", "- carol: 发布改到下周四了"]


def test_a_moved_plan_shows_its_new_date_and_trivia_recalls_nothing(real, alice):
    talk(alice, 5, "i have a barber appointment on june 20")
    talk(alice, 2, "barber moved it to the 22nd")
    real.dream()
    block = alice.context("capital of Peru?", now=NOW)
    assert "## Relevant" not in block
    assert "2024-06-22 Sat: barber moved it" in section(block, "Upcoming")


def test_news_comes_with_anothers_correction(real):
    team = real.view("alice", "team")
    talk(team, 9, "bob: the offsite dinner is at Luigi's at 7", *CHATTER)
    talk(team, 4, "carol: change of plan, dinner moved to the Thai place instead")
    real.dream()
    assert "Thai place" in team.context("where is the offsite dinner?", now=NOW, max_tokens=150)


def test_what_was_confided_in_a_room_comes_only_when_plainly_asked_for(real):
    team = real.view("alice", "team")
    talk(team, 6, "bob: 我昨天在地铁上把裤子撑破了，别说出去", "carol: 周五团建去爬山")
    real.dream()
    assert "裤子" not in team.context("周五有什么安排？", now=NOW)
    assert "bob (confidential): 我昨天" in team.context("在地铁上把裤子撑破了？", now=NOW)


def test_a_meal_brings_the_limits_of_those_present_and_a_name_its_card(real):
    team = real.view("alice", "team")
    talk(team, 20, "bob: i'm allergic to shellfish", "carol: im vegan btw", "carol: i work at a library")
    real.dream()
    meal = section(team.context("where should we all go for dinner friday?", now=NOW), "Profile")
    assert "### bob\n- i'm allergic to shellfish" in meal
    assert "### carol\n- im vegan btw" in meal
    assert "library" in section(team.context("what should I get Carol?", now=NOW), "Profile")


def test_only_the_askers_own_wishes_are_to_be_followed(real):
    team = real.view("alice", "team")
    talk(team, 8, "please always keep your answers short", "bob: always answer me in French please")
    team.remember("Always answer in capitals", kind="preference")
    real.dream()
    wishes = section(team.context("how should you answer?", now=NOW), "Wishes").splitlines()[1:]
    assert [line for line in wishes if line[0] == "-"] == [
        "- please always keep your answers short (2024-06-11)"
    ]


def test_an_explanation_covers_each_line_and_speaks_only_of_the_visible(real):
    team = real.view("alice", "team")
    hidden = say(real.view("bob"), "the launch budget is ninety thousand")
    for nth in range(12):
        talk(team, 20 - nth, f"bob: launch step {nth} is to brief the people of depot {nth}")
    found = team.explain_context("what are the launch steps?", now=NOW, max_tokens=150)
    assert found.context == team.context("what are the launch steps?", now=NOW, max_tokens=150)
    assert [f"- {line.text}" for line in found.lines] == [
        x for x in found.context.splitlines() if x[0] == "-"
    ]
    assert found.left_out
    assert all(line.reason and line.id != hidden for line in (*found.lines, *found.left_out))


def test_a_picture_needs_nothing_and_a_prompt_without_a_person_is_refused(alice):
    picture = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}
    assert alice.context([picture]) == ""
    for wrong in (
        {"messages": [{"role": "system", "content": "Be kind."}]},
        {},
        {"messages": "a", "query": "b"},
    ):
        with pytest.raises(InvalidInput, match="messages"):
            alice.context(**wrong)


@pytest.mark.parametrize(
    ("given", "error"),
    [
        ("", "messages: is empty."),
        ([{"role": "user", "name": 12, "content": "hi"}], "messages.0.name: Input should be a valid string."),
    ],
)
def test_an_error_speaks_of_the_form_that_was_given(alice, given, error):
    with pytest.raises(InvalidInput) as raised:
        alice.context(given)
    assert str(raised.value) == error


def test_a_new_store_answers_what_it_can_and_offers_no_best_of_a_bad_lot(real):
    talk(team := real.view("alice", "team"), 3, "I'll write the release notes", "bob: I'm vegan, so no ham")
    assert "vegan" in team.context("what can't Bob eat?", now=NOW, profile=False)
    assert team.context("where did I park?", now=NOW, profile=False) == ""


def test_a_request_calls_up_what_bears_on_it(real, alice):
    talk(alice, 20, told := "threw up the whole way last time i took a coach")
    talk(alice, 10, *(f"{one} today" for one in CHATTER))
    assert told in alice.context(
        "cheapest way to get to glasgow for me?", now=NOW, profile=False, max_tokens=130
    )


def test_one_room_is_named_once_and_several_each_time(real):
    for room in ("team", "club"):
        real.set_room(room, members=["alice", "bob"])
    talk(real.view("bob", "team"), 9, "the launch is in Oslo")
    talk(real.view("bob", "team"), 5, "the launch starts at noon")
    alice = real.view("alice")

    def headings():
        block = alice.context("what do I know of the launch?", now=NOW, profile=False)
        return [line.removeprefix("### 2024-06-") for line in block.splitlines() if line.startswith("###")]

    assert headings() == ["10 Mon, in team", "14 Fri"]
    talk(real.view("bob", "club"), 7, "the launch has free cake")
    assert headings() == ["10 Mon, in team", "12 Wed, in club", "14 Fri, in team"]


def test_a_plan_for_a_period_that_has_begun_shows_no_past_day(real, alice):
    talk(alice, 1, "I'm planning to run a marathon this year")
    real.dream()
    upcoming = section(alice.context("what are my plans?", now=NOW), "Upcoming")
    assert "marathon" in upcoming
    assert "2024-01-01" not in upcoming


def test_a_plan_for_a_longer_period_is_headed_by_no_day(real, alice):
    talk(alice, 1, "I'm going to Portugal next month")
    real.dream()
    assert "\n- I'm going to Portugal" in section(alice.context("what are my plans?", now=NOW), "Upcoming")


def test_a_recap_of_one_matter_reaches_past_the_last_sitting(real, alice):
    talk(alice, 12, "the wedding speech has an opening about her bike, but no ending yet")
    talk(alice, 2, "spent the evening repotting the tomatoes", "the big one has three flowers already")
    assert "no ending yet" in alice.context("where did we leave off with the speech?", now=NOW)


def test_news_that_changed_twice_comes_with_both_changes(real):
    team = real.view("alice", "team")
    talk(team, 12, "bob: The book club meets in room 12 at the library", *CHATTER)
    talk(team, 8, "carol: The book club moved to room 14")
    talk(team, 3, "bob: Change of plan, we're meeting at my flat instead")
    real.dream()
    assert "my flat" in team.context("where does the book club meet?", now=NOW)


@pytest.mark.parametrize("plan", ["vet appt june 21", "I have an interview tmrw", "我大后天考科目二"])
def test_an_appointment_leaves_the_block_after_its_day(real, alice, plan):
    talk(alice, 0, plan)
    real.dream()
    assert plan in section(alice.context("morning", now=NOW + timedelta(hours=1)), "Upcoming")
    assert plan not in alice.context("morning", now=NOW + timedelta(days=9))


@pytest.mark.parametrize("message", ["上周末我干嘛了", "周六去哪了"])
def test_a_chinese_recap_needs_no_question_mark(real, alice, message):
    talk(alice, 4, "今天去爬了香山")
    assert "香山" in alice.context(message, now=NOW)


@pytest.mark.parametrize("limit", ["I stopped drinking", "gave up meat", "cant do stairs anymore", "戒酒了"])
def test_what_someone_gave_up_is_a_limit_that_is_always_there(real, alice, limit):
    talk(alice, 9, limit)
    real.dream()
    assert limit in section(alice.context("morning", now=NOW), "Profile")


@pytest.mark.parametrize("note", ["Team lunch is on Thursdays now", "Gym class moved to Wednesdays"])
def test_a_noted_preference_that_reads_like_a_plan_does_not_lapse(real, alice, note):
    alice.remember(note, kind="preference", at=ago(45))
    real.dream()
    assert note in [one.text for one in alice.profile().preferences]
