"""On which day a plan is shown, and until when."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from facts.chat import rows
from support import say, texts

START = datetime(2027, 3, 2, 12, tzinfo=UTC)  # A Tuesday.

# What is said, a day apart, and then the day in March that heads the plan, if any.
SHIFTS = """
dentist on the 15th ugh >> they pushed the dentist back by two days | 17
my surgery is on the 28th >> they rang and brought it forward a week | 21
presentation on the 11th >> my boss pushed the presentation back a week | 18
interview on friday >> fridays interview got pushed back a week | 12
we move house on the 20th >> the move got pushed back 3 days >> move pushed back another week | 30
dentist on the 15th >> dentist pushed back two days >> like i said the dentist got pushed back 2 days | 17
dentist on the 15th >> dentist pushed back two days >> dentist pushed back two days again | 19
dentist on the 15th >> dentist pushed back two days >> dentist moved to the 25th | 25
dentist on the 15th >> dentist is on the 17th now, they pushed it back two days | 17
我15号去看牙医 >> 牙医那边推迟两天 | 17
3月22号考科目二 >> 科目二提前一周了 慌 | 15
我11号答辩 >> 导师把答辩往后推了半个月 | 26
周五有个面试 >> 今天通知面试推迟一周 | 12
周五有个面试 >> 推迟两天 | 07
i have an exam on the 16th >> exam is pushed back a few days apparently |
my surgery is on the 18th >> they postponed my surgery, no new date yet |
dentist on the 15th >> dentist moved by a week |
18号做手术 >> 手术延期了 时间还没定 |
dentist on the 15th >> had to push the dentist back a week | 22
dentist on the 15th >> they're pushing the dentist back a week | 22
dentist on the 15th >> dentist pushed back two days >> dentist pushed back 2 days, need more painkillers | 17
dentist on the 15th >> dentist pushed back two days >> dentist pushed back an hour | 17
我15号去看牙医 >> 牙医推迟了两天 >> 牙医推迟了两天，又得请假 | 17
我15号去看牙医 >> 牙医推迟了两天 >> 牙医又推迟了两天 | 19
dentist on the 15th >> dentist pushed back two days >> sorry, I meant they pushed the dentist back 3 days |
dentist on the 15th >> dentist pushed back two days >> dentist is back on the original date |
我15号去看牙医 >> 牙医推迟了两天 >> 牙医改回原来的时间了 |
dentist on the 15th >> dentist pushed back two days >> dentist on the 15th | 15
dentist on the 15th >> dentist got pushed back 2 weeks and 3 days |
dentist on the 15th >> dentist got pushed back a week or two |
"""
NO_SHIFTS = """
dentist on the 15th >> the concert got pushed back a week
dentist on the 15th >> they might push the dentist back a week
dentist on the 15th >> dentist pushed back an hour
dentist on the 15th >> dentist pushed back to 3pm
the wedding is on the 15th and the party is two days later
dentist on the 15th >> they wanted to push the dentist back a week but I said no
dentist on the 15th >> I refused to push the dentist back a week
dentist on the 15th >> they offered to bring the dentist forward a week
dentist on the 15th >> they offered to put the dentist back a week
dentist on the 15th >> they suggested pushing the dentist back a week
dentist on the 15th >> last year they pushed the dentist back two days
dentist on the 15th >> they pushed the dentist back two days last time
dentist on the 15th >> the dentist said to put the brace back two days later
dentist on the 15th >> the dentist put the brace back two days later
15号有个面试 >> 上次面试推迟了两天
15号有个面试 >> 他们要把面试推迟两天，我没同意
15号有个面试 >> 快递又延迟了两天
15号有个面试 >> 面试我提前一天过去
15号有个面试 >> 面试能推迟两天吗
我15号考试，提前一天到
"""


def on(day):
    return START.replace(day=day)


def tell(store, script, view=None):
    view = view or store.view("alice")
    for nth, text in enumerate(script.split(" >> ")):
        say(view, text, at=START + timedelta(days=nth))
    store.dream()
    return view


def upcoming(view, now):
    return view.context("hello", now=now).partition("## Upcoming")[2]


def days(view, now=START + timedelta(days=2, hours=1)):
    return re.findall(r"^- 2027-03-(\d\d)", upcoming(view, now), re.MULTILINE)


@pytest.mark.parametrize("row", rows(SHIFTS))
def test_a_shifted_plan_is_headed_by_its_new_day_or_by_none(real, row):
    script, day = row.split(" |")
    alice, said = tell(real, script), script.split(" >> ")
    assert days(alice) == day.split()
    assert said[0] in upcoming(alice, on(5)) and said[-1] in upcoming(alice, on(5))
    plans = alice.profile(as_of=on(5)).upcoming
    assert [f"{one.due_at:%d}" for one in plans if one.due_at] == day.split()


@pytest.mark.parametrize("script", rows(NO_SHIFTS))
def test_other_talk_of_moving_leaves_a_plan_on_its_day(real, script):
    assert days(tell(real, script)) == ["15"]


@pytest.mark.parametrize(("news", "shown"), [("two days", []), ("another two days", ["19"])])
def test_a_shift_after_a_new_day_may_only_explain_it(real, news, shown):
    script = f"dentist on the 15th >> dentist is now on the 17th >> they pushed the dentist back {news}"
    assert days(tell(real, script)) == shown


@pytest.mark.parametrize(
    "plan",
    [
        "I'm going to Rome for two weeks from Friday",
        "I'm flying to Rome the Friday before Easter",
        "I'm flying to Rome two days after Easter",
        "I'm flying to Rome the Monday after my exams",
        "I'm flying to Rome two weeks after Easter Monday",
        "我中秋前的周五飞北京",
    ],
)
def test_a_plan_whose_day_is_in_doubt_has_none(real, plan):
    assert [one.due_at for one in tell(real, plan).profile(as_of=on(3)).upcoming] == [None]


@pytest.mark.parametrize(("news", "last"), [("pushed back a week", 22), ("brought forward a week", 8)])
def test_a_shifted_plan_leaves_after_its_new_day_and_takes_the_news_with_it(real, news, last):
    alice = tell(real, f"dentist on the 15th >> the dentist got {news}")
    assert days(alice, on(last)) == [f"{last:02}"]
    assert upcoming(alice, on(last + 1)) == ""
    assert alice.profile(as_of=on(last + 1)).upcoming == []


def test_a_shifted_plan_can_be_changed_after_its_first_day(real):
    alice = tell(real, "dentist on the 15th >> dentist pushed back a week")
    say(alice, "dentist pushed back another day", at=on(18))
    real.dream()
    assert days(alice, on(19)) == ["23"]
    say(alice, "the dentist is cancelled", at=on(19))
    real.dream()
    assert upcoming(alice, on(20)) == ""


def test_a_shift_that_is_hidden_forgotten_or_still_to_come_changes_nothing(real):
    team = tell(real, "dentist on the 15th", real.view("alice", "team"))
    say(alice := real.view("alice"), "dentist pushed back a week", at=on(3))
    real.dream()
    assert (days(team), days(alice)) == (["15"], ["22"])
    assert [one.due_at.day for one in alice.profile(as_of=on(2)).upcoming] == [15]
    alice.forget(alice.list(kinds=["turn"], sort="oldest")[-1].id)
    assert days(alice) == ["15"]


def test_a_shift_is_read_again_when_it_is_edited_and_not_added_to_an_edited_plan(real):
    alice = tell(real, "dentist on the 15th >> dentist pushed back a week")
    plan, news = alice.profile(as_of=on(5)).upcoming
    alice.update(news.id, text="dentist pushed back two days")
    assert days(alice) == ["17"]
    alice.update(plan.id, text="dentist on the 17th")
    assert days(alice) == []


def test_a_shift_across_a_clock_change_keeps_to_whole_days(open_store):
    store = open_store(":memory:", embedder=None, timezone="America/New_York")
    alice = tell(store, "dentist on the 17th >> dentist brought forward a week")
    assert days(alice) == ["10"]
    midnight = datetime(2027, 3, 10, tzinfo=ZoneInfo("America/New_York"))
    assert alice.profile(as_of=on(5)).upcoming[0].due_at == midnight


@pytest.mark.parametrize(
    ("plan", "day"),
    [("moving house in a fortnight", "03-15"), ("dentist a week today", "03-09"), ("清明回去扫墓", "04-05")],
)
def test_a_plan_is_learned_however_its_day_is_named(real, plan, day):
    found = tell(real, plan).profile(as_of=on(3)).upcoming
    assert texts(found) == [plan] and f"{found[0].due_at:%m-%d}" == day


@pytest.mark.parametrize("text", ["went to rome for easter", "清明的票真难抢", "我生日是端午节"])
def test_a_named_day_alone_makes_no_plan(real, text):
    assert not [one for one in tell(real, text).profile(as_of=on(3)).upcoming if one.text == text]
