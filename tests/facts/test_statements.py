"""What is learned with no language model, and what a later statement does to it."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from facts.chat import START, cases, entries, known, play
from support import texts

from tactful.errors import Unavailable
from tactful.facts.classifier import Classifier
from tactful.facts.plans import due
from tactful.facts.statements import statements


def outdated(view):
    return [one.text for one in view.list() if one.outdated and one.kind != "turn"]


@pytest.mark.parametrize("script", cases("learned"))
def test_what_people_say_of_themselves_is_kept_in_their_words(after, script):
    found = entries(after(script))
    assert any(one.text in script.split(" >> ")[-1] for one in found)
    assert all(one.topic and not one.text.startswith(("<@", "[", "@")) for one in found)
    assert not any("Vell" in one.text or "this:" in one.text for one in found)


@pytest.mark.parametrize("script", cases("nothing"))
def test_borrowed_text_and_passing_remarks_leave_nothing(after, script):
    assert known(after(script)) == []


@pytest.mark.parametrize("script", cases("ended"))
def test_a_change_ends_the_one_fact_that_it_is_to(after, script):
    view = after(script)
    [ended] = outdated(view)
    assert script.startswith(ended) and ended not in known(view)
    assert ended in known(view, as_of=START + timedelta(seconds=1))


@pytest.mark.parametrize("script", cases("standing"))
def test_what_still_holds_is_not_ended(after, script):
    view, first = after(script), script.split(" || ")[0].split(" >> ")[0]
    assert first not in outdated(view)
    assert first in known(view) or view.profile().people


@pytest.mark.parametrize(
    "said", [("I'm vegetarian", "I've started eating meat again"), ("I smoke a pack a day", "quit smoking")]
)
def test_in_doubt_the_older_is_never_shown_without_the_newer(after, said):
    assert texts(entries(after(" || ".join(said)), limit=1))[0] == said[1]


def test_a_plan_that_is_moved_or_cancelled_is_no_longer_upcoming(after):
    [moved] = after("barber appointment on the 15th || barber moved it to the 22nd").profile().upcoming
    assert moved.due_at.day == 22
    assert after("I'm flying to Rome on Friday || trip's off").profile().upcoming == []


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("brought forward to saturday 18th", "2026-04-18"),
        ("he cancelled saturday, so the 17th instead", "2026-04-17"),
        ("cup tie confirmed, 24th at 10.30", "2026-04-24"),
        ("booking the 19th for two nights", "2026-04-19"),
        ("it's on the 3rd, next month", "2026-05-03"),
        ("not friday, it's next month now", "2026-05-01"),
        ("往后推一周 十八号集合", "2026-04-18"),
        ("定在三号晚上七点 下个月的", "2026-05-03"),
        ("two interviews tomorrow and the 2nd is with Google", "2026-04-09"),
        ("flying to Rome on Friday for my 30th at 7", "2026-04-10"),
        ("I have an exam on Friday, 2nd attempt", "2026-04-10"),
        ("我明天去面试，地址是中山路十八号", "2026-04-09"),
        ("约在二号门见", None),
        ("meet on the 2nd floor", None),
        ("dentist on the 15th ugh", "2026-04-15"),
        ("home on the 20th for christmas", "2026-04-20"),
        ("booked it today for boxing day", "2026-12-26"),
        ("周五去买端午的粽子", "2026-04-10"),
        ("not the 20th, christmas eve instead", "2026-12-24"),
    ],
)
def test_a_plan_is_due_on_the_day_that_it_names_last(text, day):
    period = due(text, datetime(2026, 4, 8, 12, tzinfo=UTC), has_moved="instead" in text)
    assert (period and str(period.start.date())) == day


def test_a_name_in_the_dm_of_a_platform_id_is_that_persons(store):
    view = store.view("qq:1")
    view.observe([{"role": "user", "content": "I'm diabetic", "name": "Sam"}])
    store.dream()
    assert known(view) == ["I'm diabetic"]


@pytest.mark.parametrize("default_model", [True, False])
def test_another_embedder_learns_too_even_where_the_default_model_cannot_be_had(
    store, monkeypatch, default_model
):
    def unavailable(*_, **__):
        raise Unavailable("The hub is blocked.", code="model_unavailable")

    if not default_model:
        monkeypatch.setattr("tactful.embedding.model_files.adapted_model", unavailable)
    said = "I work at Initech || I have asthma || lol ok || I'm flying to Rome on Friday"
    play(view := store.view("ana"), f"{said} || I quit my job || trip's off")
    store.dream()
    assert {"I have asthma", "I quit my job", "trip's off"} <= set(known(view))
    assert "lol ok" not in known(view)
    assert outdated(view) == ["I'm flying to Rome on Friday", "I work at Initech"] or not default_model


def test_shuffled_words_never_crash_and_only_quote():
    rng, classify = random.Random(2), Classifier()
    rows = [script.split() for section in ("learned", "nothing", "ended") for script in cases(section)]
    for _ in range(150):
        first, second = rng.choices(rows, k=2)
        glue = rng.choice([" ", ", ", " and ", "", "\0", "İ", '"', "\n", "："])
        text = " ".join(first[: rng.randint(1, 6)]) + glue + " ".join(second[rng.randint(0, 3) :])
        assert all(one.text and one.text in text for one in statements(text, START, classify))


def test_one_ending_does_not_end_every_remark_on_work(after):
    remarks = [
        "started tutoring at the library",
        "got my first catering client",
        "i also drive for a courier firm",
    ]
    view = after(" || ".join([*remarks, "got laid off today"]))
    assert set(remarks) <= set(known(view))
