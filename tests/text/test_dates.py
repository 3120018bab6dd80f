import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tactful.errors import InvalidInput
from tactful.text.dates import asks_when, find_periods, mentions_time

WEDNESDAY = datetime(2024, 3, 13, 15, 30, tzinfo=UTC)

# The text, then the first and (if it differs) the last day meant.
PERIODS = """
on 8 May, 2023 | 2023-05-08
Monday, May 8th 2023 | 2023-05-08
the twenty-first of June 2021 | 2021-06-21
Sept. 3, 2020 | 2020-09-03
2023-05-08T10:00:00Z | 2023-05-08
25/12/2023 | 2023-12-25
12/25/2023 | 2023-12-25
due 4/15 | 2024-04-15
May 2023 | 2023-05-01 2023-05-31
we married in June | 2023-06-01 2023-06-30
we will marry in June | 2024-06-01 2024-06-30
i moved in may | 2023-05-01 2023-05-31
last May | 2023-05-01 2023-05-31
June last year | 2023-06-01 2023-06-30
what happened in 2022? | 2022-01-01 2022-12-31
late 2022 | 2022-09-01 2022-12-31
the 1990s | 1990-01-01 1999-12-31
yesterday | 2024-03-12
last night | 2024-03-12
the day after tomorrow | 2024-03-15
last Friday | 2024-03-08
last Fri | 2024-03-08
last Wednesday | 2024-03-06
next Monday | 2024-03-18
next thurs | 2024-03-21
this coming Thursday | 2024-03-14
Friday next week | 2024-03-22
I'm interviewing at Acme on Monday | 2024-03-18
I saw her on Friday | 2024-03-08
I saw Oslo last week | 2024-03-04 2024-03-10
last weekend | 2024-03-09 2024-03-10
this past weekend | 2024-03-09 2024-03-10
we hiked over the weekend | 2024-03-09 2024-03-10
this weekend | 2024-03-16 2024-03-17
the week before last | 2024-02-26 2024-03-03
two weeks ago | 2024-02-26 2024-03-03
3 days ago | 2024-03-10
a few days ago | 2024-03-08 2024-03-11
a year and a half ago | 2022-09-01 2022-09-30
I leave in ten days | 2024-03-23
over the past three days | 2024-03-10 2024-03-13
next month | 2024-04-01 2024-04-30
the end of the month | 2024-03-21 2024-03-31
early next year | 2025-01-01 2025-04-30
the 5th of next month | 2024-04-05
rent is due on the 1st | 2024-04-01
we fly on friday 22nd | 2024-03-22
see you thurs the 28th at 5 | 2024-03-28
Friday 5th April | 2024-04-05
friday 3rd floor at noon | 2024-03-15
3月5号到8号线上培训 | 2024-03-05 2024-03-08
推到3月23了 | 2024-03-23
改成二十号下午两点 | 2024-03-20
the first week of July 2023 | 2023-07-01 2023-07-07
the last week of August 2023 | 2023-08-25 2023-08-31
the second Friday of May 2024 | 2024-05-10
early March | 2024-03-01 2024-03-10
mid-April | 2024-04-11 2024-04-20
last summer | 2023-06-01 2023-08-31
the summer of 2019 | 2019-06-01 2019-08-31
Q3 2023 | 2023-07-01 2023-09-30
the first half of 2023 | 2023-01-01 2023-06-30
last Christmas | 2023-12-25
February 29 | 2024-02-29
May 3-5, 2023 | 2023-05-03 2023-05-05
between May and July 2023 | 2023-05-01 2023-07-31
between August 11 and August 15 2023 | 2023-08-11 2023-08-15
between 3 and 5 May 2023 | 2023-05-03 2023-05-05
from December 28 to January 3, 2023 | 2022-12-28 2023-01-03
from 2019 to 2021 | 2019-01-01 2021-12-31
the Friday before 20 May 2023 | 2023-05-19
two days after October 1,2023 | 2023-10-03
the week of May 10, 2023 | 2023-05-08 2023-05-14
推迟至12月8日（周日） | 2024-12-08
3月下旬 | 2024-03-21 2024-03-31
5月6日 | 2024-05-06
5月6日去了北京 | 2023-05-06
二〇二三年十二月二十五号 | 2023-12-25
２０２３年５月 | 2023-05-01 2023-05-31
上周三 | 2024-03-06
下個禮拜五 | 2024-03-22
周五要开会 | 2024-03-15
上周末 | 2024-03-09 2024-03-10
去年 | 2023-01-01 2023-12-31
去年夏天 | 2023-06-01 2023-08-31
去年年底 | 2023-09-01 2023-12-31
前天 | 2024-03-11
大后天 | 2024-03-16
下个月 | 2024-04-01 2024-04-30
下个月15号 | 2024-04-15
三天前 | 2024-03-10
两个月后 | 2024-05-01 2024-05-31
半年前 | 2023-09-01 2023-09-30
最近三天 | 2024-03-10 2024-03-13
2025年第一季度 | 2025-01-01 2025-03-31
2025年7月的第一周 | 2025-07-01 2025-07-07
上半年 | 2024-01-01 2024-06-30
月底 | 2024-03-21 2024-03-31
2023年5月到7月 | 2023-05-01 2023-07-31
2023年5月6日至8日 | 2023-05-06 2023-05-08
去年国庆节 | 2023-10-01
"""

NO_DATES = """
may I come in? | this may be wrong | we march on | these 5 may fail | April and June are my cousins
version 3.11.2 | v2023.05.08
it costs $2023 | port 2020 | in 2000 steps | localhost:2019 | add 1/2 cup | open 24/7 | every Monday
on Mondays | February 30, 2023
I fixed it in two days | written in Spring Boot | she sat in the sun | my last year of school | 10.1.2.2020
99999 years ago
目前天气不错 | 以后天天跑步 | 一周三次 | 每周三 | 三个月 | 这周围很安静 | 2023元 | 三年级
坐5号线 | 二号线早上挤 | 买五号电池 | I sat 3rd in the row | 住在中山路18号
"""


def split(rows):
    return [cell.strip() for row in rows.strip().splitlines() for cell in row.split("|")]


def days(text, now=WEDNESDAY, **options):
    found = find_periods(text, now, **options)
    return [(str(p.start.date()), str((p.end - timedelta(days=1)).date())) for p in found]


@pytest.mark.parametrize("row", PERIODS.strip().splitlines())
def test_an_expression_resolves_to_its_days(row):
    text, meant = split(row)
    assert days(text) == [(meant.split()[0], meant.split()[-1])]


@pytest.mark.parametrize("text", split(NO_DATES))
def test_lookalikes_are_not_dates(text):
    assert days(text) == []


IN_PLANS = """
a week on Friday | 2024-03-22
2 weeks from mon | 2024-04-01
a fortnight today | 2024-03-27
two weeks tomorrow | 2024-03-28
thursday week | 2024-03-21
the friday after next | 2024-03-22
twice a week on Friday | 2024-03-15
away for a week on Friday | 2024-03-15
on easter sunday | 2024-03-31
home for Easter | 2024-03-29 2024-04-01
two days after Easter Monday | 2024-04-03
for thanksgiving 2025 | 2025-11-27
black friday | 2024-11-29
nye | 2024-12-31
双十一 | 2024-11-11
520去领证 | 2024-05-20
五一 | 2024-05-01 2024-05-05
中秋节 | 2024-09-17
后年端午 | 2026-06-19
今年过年 | 2025-01-28 2025-02-04
除夕 | 2025-01-28
大年初三 | 2025-01-31
初一到不了，大年初二到正月初五 | 2025-01-30 2025-02-02
再过三天 | 2024-03-16
还有十天就考试了 | 2024-03-23
"""
NOT_IN_PLANS = """
easter eggs | off to easter island | sometime after easter | on the 3rd attempt | for easter 2090
中秋节后 | 过年前 | 五一广场 | 我儿子初三 | 花了520元 | 去过三天 | 还有三天假 | 清明上河图
"""


@pytest.mark.parametrize("row", IN_PLANS.strip().splitlines())
def test_a_plan_has_more_ways_to_name_its_days(row):
    text, meant = split(row)
    assert days(text, prefer="future", in_plan=True) == [(meant.split()[0], meant.split()[-1])]


@pytest.mark.parametrize("text", split(NOT_IN_PLANS))
def test_lookalikes_are_not_dates_in_a_plan(text):
    assert days(text, prefer="future", in_plan=True) == []


def test_prefer_overrides_the_tense():
    assert days("I went on Friday", prefer="future") == [("2024-03-15", "2024-03-15")]
    assert days("I will go on 5 May", prefer="past") == [("2023-05-05", "2023-05-05")]


def test_periods_carry_their_span_zone_and_whether_they_are_relative():
    zone = ZoneInfo("Asia/Shanghai")
    text = "İ 😀 left Yesterday and return on 8 May 2031."
    first, second = find_periods(text, datetime(2024, 3, 13, 1, tzinfo=zone))
    assert [text[slice(*p.span)] for p in (first, second)] == ["Yesterday", "8 May 2031"]
    assert (first.start, first.relative, second.relative) == (datetime(2024, 3, 12, tzinfo=zone), True, False)


def test_bad_arguments_are_refused():
    with pytest.raises(InvalidInput, match="time zone"):
        find_periods("today", WEDNESDAY.replace(tzinfo=None))
    with pytest.raises(InvalidInput, match="prefer"):
        find_periods("today", WEDNESDAY, prefer="soon")


def test_shuffled_date_words_give_ordered_periods_inside_the_text():
    rng = random.Random(1)
    pieces = [*(PERIODS + IN_PLANS).replace("|", "").split(), *"年月日号周上下前后半个第一二三十〇0123"]
    for now in (WEDNESDAY, datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)):
        for _ in range(1500):
            text = rng.choice([" ", ""]).join(rng.choices(pieces, k=6))
            done = 0
            for period in find_periods(text, now, in_plan=rng.random() < 0.5):
                assert period.start < period.end
                assert done <= period.span[0] < period.span[1] <= len(text)
                done = period.span[1]


def test_questions_about_time_are_told_from_others():
    asking = "When did Ana move? | So when's the launch | In what year | how long ago | 你什麼時候來 | 哪天"
    other = (
        "What did Ana say when she left? | When I cook, what do I burn? | what time zone am I in | 你在哪里"
    )
    assert [text for text in split(f"{asking}|{other}") if asks_when(text)] == split(asking)


def test_durations_and_clock_times_are_time_wording():
    timed = "for three years | recently | at 5pm | on 8 May | a while back | 最近很忙 | 学了三年 | 下午见"
    other = "may I come in | I like tea | port 8080 | 我喜欢喝茶"
    assert [text for text in split(f"{timed}|{other}") if mentions_time(text)] == split(timed)


def test_only_the_first_dates_of_an_enormous_table_are_read():
    periods = find_periods("2024-03-01, sold out; " * 5_000, WEDNESDAY)
    assert periods[0].span == (0, 10)
    assert 1_000 < len(periods) < 5_000
