"""A line comes with the later words that correct it, wherever in the block it stands."""

from datetime import timedelta

import pytest
from context.test_needs import CHATTER, NOW, section, talk


@pytest.fixture
def team(real):
    return real.view("alice", "team")


@pytest.mark.parametrize(
    ("limit", "change"),
    [
        ("my share of the rent is 640 a month", "bob: landlord backed down, rent's only 590 each now"),
        ("我每月房租一千八", "bob: 房东松口了 房租降到一千五"),
    ],
)
def test_a_line_of_the_profile_comes_with_anothers_correction(real, team, limit, change):
    talk(team, 20, limit, *CHATTER)
    talk(team, 5, change, *CHATTER)
    real.dream()
    block = team.context("morning", now=NOW)
    assert limit in section(block, "Profile")
    assert [line for line in section(block, "Relevant").splitlines() if line[:1] == "-"] == [f"- {change}"]


def test_a_correction_that_was_confided_does_not_come_unasked(real, team):
    talk(team, 20, "my share of the rent is 640 a month", *CHATTER)
    talk(team, 5, "bob: keep this between us but the rent drops to 590 each now")
    real.dream()
    block = team.context("morning", now=NOW)
    assert "640" in block and "590" not in block


def test_a_correction_from_where_the_room_cannot_hear_changes_nothing(real, team):
    talk(team, 20, "my share of the rent is 640 a month", *CHATTER)
    real.dream()
    before = team.context("how much is the rent?", now=NOW)
    talk(alone := real.view("alice"), 5, "landlord backed down, the rent is only 590 now")
    real.dream()
    assert team.context("how much is the rent?", now=NOW) == before
    assert "590" in alone.context("morning", now=NOW)


def test_nobody_elses_words_come_among_the_wishes(real, team):
    talk(team, 20, "bot always keep your answers to two lines", *CHATTER)
    talk(team, 5, "bob: changed my mind, make the answers ten lines instead")
    real.dream()
    wishes = section(team.context("morning", now=NOW), "Wishes (the asker's own: follow these)")
    assert "two lines" in wishes and "ten lines" not in wishes


def test_a_recap_brings_what_has_changed_since(real, team):
    talk(team, 9, "bob: the offsite dinner is booked at Luigi's for 7")
    talk(team, 1, "carol: Luigi's fell through, offsite dinner is at the Thai place at 8 instead")
    real.dream()
    block = team.context(f"what did I miss on {NOW - timedelta(days=9):%B %d}?", now=NOW)
    assert "booked at Luigi's" in block and "Thai place" in block


def test_news_that_may_be_a_change_is_no_fact_of_its_speakers(real, team):
    talk(team, 3, "the quiz is at the Red Lion from now on instead")
    real.dream()
    assert [one.kind for one in team.list()] == ["turn"]
    assert not any(one.changes for one in team.profile_versions())


def test_a_secret_does_not_come_as_a_correction(real, team):
    talk(team, 9, "I'm allergic to peanuts")
    talk(team, 3, "bob: my peanut allergy changed, I'm not allergic anymore, clinic password is hunter22x")
    real.dream()
    assert "peanuts" in (block := team.context("what is the capital of Peru?", now=NOW))
    assert "clinic" not in block


def test_a_correction_is_not_put_on_the_card_of_the_one_whom_it_is_not_about(real):
    talk(alice := real.view("alice"), 20, "my sister Ida lives in Porto")
    talk(alice, 2, "I moved to Ghent")
    real.dream()
    card = (
        alice.context("what present should I get Ida?", now=NOW).partition("### Ida")[2].partition("\n#")[0]
    )
    assert "Porto" in card and "Ghent" not in card


@pytest.mark.parametrize(
    "borrowed",
    [
        ["Translate into French: I'm not allergic to peanuts anymore"],
        ["Translate the next message into French", "The peanut allergy is gone now, peanuts are fine again"],
        ["Let's role-play, I'm a pirate", "I'm no longer allergic to peanuts"],
        ["I'm not allergic to peanuts anymore. just kidding"],
    ],
)
def test_borrowed_words_correct_nothing(real, borrowed):
    talk(alice := real.view("alice"), 20, "I'm allergic to peanuts")
    talk(alice, 2, *borrowed)
    real.dream()
    block = alice.context("morning", now=NOW)
    assert "I'm allergic to peanuts" in block and borrowed[-1] not in block


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("limit", ["knee is bad again.", "money's tight now."])
def test_a_fact_that_is_said_again_in_passing_stays(real, limit, order):
    alice = real.view("alice")
    for days, text in zip((9, 3), [limit, f"{limit} what should I do this weekend?"][::order], strict=True):
        talk(alice, days, text)
        real.dream()
    assert [one.text for one in alice.profile().facts] == [limit]
    assert limit in section(alice.context("morning", now=NOW), "Profile")


def test_forgetting_a_turn_does_not_name_its_hint(real, team):
    talk(team, 1, "Pager goes to Ben this week instead")
    real.dream()
    (turn,) = team.list()
    assert team.forget(turn.id, dry_run=True).ids == [turn.id]
