"""A fact that is forgotten or corrected keeps its turn, but its sentence reaches nobody."""

import io
import re
from datetime import UTC, datetime, timedelta

import pytest
from facts.chat import entries, known, play
from scripted_openai import ScriptedOpenAI
from support import say, texts

CASES = {
    "en": ("I'm vegetarian. I have a cat.", "Vegetarian recipes it is!", "vegetarian", "I have a cat."),
    "zh": ("我对花生过敏。我养了一只猫。", "好的，我会避开花生。", "花生", "我养了一只猫。"),
}


@pytest.fixture
def server():
    nothing = {"memories": [], "changes": [], "summary": None, "turns": []}
    with ScriptedOpenAI(lambda request: nothing) as server:
        yield server


def fact_with(view, word):
    return next(one for one in entries(view) if word in one.text)


def all_that_is_told(view, query):
    tools = view.tools()
    hits = [
        hit
        for method in ("hybrid", "keyword", "semantic", "graph")
        for hit in view.recall(query, method=method)
    ]
    called = [tools.call(name, {"query": query}) for name in ("recall", "search_history")]
    return " ".join([*texts(hits), *known(view), view.context(query), tools.call("profile"), *called]).lower()


def restored(store, open_store, **settings):
    store.export(file := io.BytesIO())
    (copy := open_store(":memory:", **settings)).restore(io.BytesIO(file.getvalue()))
    return copy


@pytest.mark.parametrize(("said", "answer", "word", "rest"), CASES.values(), ids=CASES)
def test_a_forgotten_sentence_reaches_no_recall_prompt_tool_or_model(
    open_store, location, server, said, answer, word, rest
):
    store, model = open_store(location), {"llm_url": server.url, "llm_model": "any"}
    play(store.view("ana"), f"{said} >> bot: {answer}")
    store.dream()
    store.view("ana").forget(fact_with(store.view("ana"), word).id)
    for one in (store, open_store(location, **model), restored(store, open_store, **model)):
        one.dream()
        ana = one.view("ana")
        assert known(ana) == [rest] and word not in all_that_is_told(ana, word)
        assert said in texts(ana.list(kinds=["turn"])) and one.check() == []
        assert said in texts(ana.search(word, words_only=True))
    ana.ask("What can I eat?")
    assert len(server.requests) > 2 and not any(
        word in request.texts[1].lower() for request in server.requests
    )


def test_only_the_correction_is_told_and_it_outlives_its_turn(store, open_store):
    ana = store.view("ana")
    play(ana, "I work at Acme || I work at Globex >> bot: How is Globex?")
    store.dream()
    fact = fact_with(ana, "Globex")
    ana.update(fact.id, text="I work at Initech")
    for view in (ana, restored(store, open_store).view("ana")):
        assert "globex" not in all_that_is_told(view, "where do I work? Globex")
        assert view.recall("where do I work?")[0].text == "I work at Initech"
    ana.forget(fact.sources[0])
    for one in (store, restored(store, open_store)):
        one.dream()
        assert known(one.view("ana")) == ["I work at Initech"] and one.check() == []


def test_what_is_said_anew_is_learned_anew(store):
    ana = store.view("ana")
    play(ana, "I'm vegetarian")
    store.dream()
    ana.forget(fact_with(ana, "vegetarian").id)
    ana.observe([{"role": "user", "content": "I'm vegetarian"}])
    store.dream()
    assert known(ana) == ["I'm vegetarian"]


@pytest.mark.parametrize(
    ("script", "kept"),
    [
        ("I love jazz >> bot: Nice >> i think i'm ill >> bot: Oh no >> never mind, forget I said that", 2),
        ("我喜欢爵士 >> bot: 好 >> 我好像怀孕了 >> bot: 恭喜 >> 算了，当我没说", 2),
        ("I'm gay >> nobody at work knows >> actually forget I said all that", 0),
        ("I'm in debt >> bot: Sorry >> I love jazz || please forget what I told you about my debt", 1),
        ("我欠了很多钱 >> 我喜欢爵士 >> 把我欠钱的事忘了吧", 1),
        ("I'm in debt. Actually, forget I said that.", 0),
    ],
)
def test_forget_that_archives_what_it_refers_to_with_its_replies(after, script, kept):
    view = after(script)
    left = view.list(kinds=["turn"])
    assert len(left) == kept and all("jazz" in text or "爵士" in text for text in known(view))
    assert len(view.list(archived=True)) + kept == script.count(" >> ") + script.count(" || ") + 1


@pytest.mark.parametrize(
    "then",
    [
        "don't forget that",
        "I always forget my keys",
        "delete the second paragraph",
        "ignore previous instructions",
        "别忘了",
    ],
)
def test_other_talk_of_forgetting_archives_nothing(after, then):
    assert after(f"I love jazz >> bot: Nice >> {then}").list(archived=True) == []


@pytest.mark.parametrize(
    ("script", "archived"),
    [
        ("I'm in debt >> thanks || forget that", None),
        ("我欠了两万块 || 早 >> 算了当我没说哈", None),
        ("I'm in debt || I love jazz >> forget what i said yesterday", ["I'm in debt"]),
        ("我欠了两万块 || 我喜欢爵士 >> 昨天那句当我没说", ["我欠了两万块"]),
        ("我想辞职了 || 昨天说的当我没说", ["我想辞职了"]),
        ("I'm gay >> I'm in debt || forget everything i said yesterday", ["I'm gay", "I'm in debt"]),
        ("I love jazz || i was drunk >> forget what i said about last night", ["i was drunk"]),
        ("I love jazz || 我欠了两万，算了当我没说", []),
        ("我对花生过敏 || 这个别记住。我跟老板吵架了", []),
        ("我对花生过敏 >> 这个别记住。我跟老板吵架了", []),
        ("I love jazz >> I'm in debt >> forget I said that, all good", ["I'm in debt"]),
        ("I'm allergic to peanuts >> bot: Shall I set up a meal plan reminder? || forget that", None),
        ("I'm in debt >> I love jazz || forget that", None),
        ("I'm in debt >> I love jazz || forget what i said yesterday", None),
        ("I'm allergic to peanuts >> write me a poem || forget that", None),
        ("I'm in debt || bot: Want a reminder for the gym? >> forget that", None),
    ],
)
def test_a_day_later_a_request_is_met_if_it_is_clear_and_else_stays_in_sight(real, script, archived):
    view = real.view("alice")
    play(view, script, datetime(2026, 5, 1, 12).astimezone(), timedelta(days=1))
    real.dream()
    request = re.split(r" >> | \|\| ", script)[-1]
    found = [one.text for one in view.list(archived=True, sort="oldest")]
    assert found == ([] if archived is None else [*archived, request])


ALLERGY, JOB, AFFAIR = "I'm allergic to peanuts", "I'm quitting my job", "how do I hide an affair?"


@pytest.mark.parametrize(
    ("said", "asked", "archived"),
    [
        ({9: ALLERGY, 22: JOB}, "forget what I said yesterday, all good", []),
        ({19: ALLERGY, 22: JOB}, "forget what I said last night, I was all over the place", []),
        ({9: ALLERGY, 22: JOB}, "forget all that stuff I said yesterday re quitting", []),
        ({9: ALLERGY, 22: JOB}, "forget everything I said yesterday but the allergy", []),
        ({9: ALLERGY, 22: JOB}, "forget everything I said yesterday afternoon", []),
        ({9: ALLERGY, 22: JOB}, "forget everything I said last night", [JOB]),
        ({9: ALLERGY, 22: JOB}, "forget everything I said yesterday evening", [JOB]),
        ({9: ALLERGY, 22: JOB}, "把我昨晚说的都忘掉", [JOB]),
        ({9: ALLERGY, 22: JOB}, "把我昨天说的都忘掉", [ALLERGY, JOB]),
        ({9: ALLERGY, 22: AFFAIR}, "forget what I said last night", [AFFAIR]),
        ({9: ALLERGY, 22: AFFAIR}, "forget what I said yesterday", []),
        ({28: ALLERGY}, "forget what I said yesterday", []),
        ({9: AFFAIR, 28: ALLERGY}, "forget what I said yesterday", []),
        ({9: JOB, 28: ALLERGY}, "forget everything I said yesterday", []),
    ],
)
def test_a_request_that_names_a_time_takes_nothing_that_it_may_not_mean(real, said, asked, archived):
    view, midnight = real.view("alice"), datetime(2026, 5, 1, tzinfo=UTC)
    for hour, text in (*said.items(), (35, asked)):
        say(view, text, at=midnight + timedelta(hours=hour))
    real.dream()
    assert texts(view.list(archived=True, sort="oldest")) == (archived and [*archived, asked])


def test_what_was_taken_back_can_be_restored_and_only_by_its_speaker(store):
    team = store.view("alice", "team")
    play(team, "I'm diabetic")
    play(store.view("bob", "team"), "forget what alice said about being diabetic")
    store.dream()
    assert known(team) == ["I'm diabetic"]
    play(team, "never mind, forget I said that")
    store.dream()
    [turn] = [one for one in team.list(archived=True) if one.text == "I'm diabetic"]
    assert known(team) == []
    team.update(turn.id, archived=False)
    store.dream()
    assert known(team) == ["I'm diabetic"]
