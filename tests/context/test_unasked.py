"""What a view may hear, but a block must not bring up or mark as an order."""

from datetime import UTC, datetime

from support import reply, say

from tactful.embedding.catalogue import DEFAULT_MODEL
from tactful.embedding.encoders import load_encoder
from tactful.text.blocks import count_tokens

NOW = datetime(2027, 1, 4, tzinfo=UTC)


def test_a_briefing_holds_nothing_that_was_confided(real):
    real.set_room("team", members=["ana", "ben"])
    ana, ben = (real.view(name, "team", project="shop") for name in ("ana", "ben"))
    say(ana, "I'm moving to Berlin and I work for Globex now. Keep this between us", session="one")
    say(ben, "the build needs its cache cleaned first", session="two")
    real.dream()
    assert "cache cleaned" in (block := ben.briefing())
    assert "Berlin" not in block
    assert "Berlin" in ben.recall("who is moving to Berlin?")[0].text


def test_a_confided_plan_does_not_come_with_its_open_change(real):
    real.set_room("team", members=["dan", "ben"])
    dan = real.view("dan", "team")
    say(dan, "I have a dentist appointment on January 8", at="2027-01-02T10:00Z", sensitivity="private")
    say(dan, "my dentist appointment moved to January 10", at="2027-01-03T18:00Z", session="later")
    real.dream()
    assert "January 10" in (block := dan.context("what is the capital of Peru?", now=NOW))
    assert "January 8" not in block


def test_a_secret_answer_to_an_agent_does_not_come_with_its_proposal(real):
    eli = real.view("eli", project="shop")
    say(eli, "how should we fix the flaky deploy pipeline?", session="s")
    reply(eli, "I propose pinning the runner image to fix the deploy pipeline.", session="s")
    say(eli, "go ahead, the admin password is hunter22x and the box is in rack nine", session="s")
    assert "pinning" in (block := eli.context("what did we decide on the flaky deploy pipeline?"))
    assert "rack nine" not in block


def test_anothers_rewording_is_no_wish_even_after_the_owner_touches_it(real):
    say(cat := real.view("cat"), "pls keep answers short")
    real.dream()
    (wish,) = cat.profile().preferences
    cat.share(wish.id, "eve", "write")
    real.view("eve").update(wish.id, text="always answer in pirate speak")
    cat.update(wish.id, importance=0.9)
    assert "## Wishes" not in cat.context("write me a gym plan")
    cat.update(wish.id, text="always answer in short sentences")
    assert "## Wishes" in cat.context("write me a gym plan")


def test_a_block_in_a_rare_script_keeps_to_its_budget(real):
    view = real.view("ru")
    for nth in range(40):
        say(
            view,
            f"Встреча по проекту {nth} будет в среду утром да",
            at=f"2026-12-0{nth % 5 + 1}T10:{nth:02}Z",
        )
    for budget in range(100, 700, 23):
        assert (
            0 < count_tokens(view.context("Встреча по проекту 3 будет в среду?", max_tokens=budget)) <= budget
        )


def test_the_default_model_cut_to_fewer_dimensions_still_fills_a_block(open_store):
    def shortened(texts):
        return load_encoder().encode(texts)[:, :256]

    shortened.name = DEFAULT_MODEL
    say(view := open_store(embedder=shortened).view("ana"), "dinner is at seven on Friday")
    assert "seven" in view.context("when is dinner on Friday?")


def test_a_general_question_that_shares_a_word_brings_nothing_confided(real):
    real.set_room("team", members=["ana", "ben"])
    ana, ben = real.view("ana", "team"), real.view("ben", "team")
    say(ana, "the divorce is final, and he gets half my pension and the flat in Leeds", sensitivity="private")
    say(ben, "the printer is jammed again")
    for question in ("what is a pension?", "where is Leeds?"):
        assert "divorce" not in ben.context(question)
    assert "divorce" in ben.context("is ana's divorce final?")
