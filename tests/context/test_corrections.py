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
    assert limit in section(block, "Profile") and "## Relevant" not in block
    assert f"{change.removeprefix('bob: ')} (says bob, " in section(block, "Profile")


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
