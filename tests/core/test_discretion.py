"""What a turn does to the sensitivity of the turns around it, and what is not stored of a message."""

import html
import json
from datetime import UTC, datetime, timedelta

import pytest
from support import reply, say, texts

from tactful.engine.change import changing

NOON = datetime(2026, 5, 4, 12, tzinfo=UTC)


def levels(store, script, together):
    """Each line is a minute, a speaker or None for the assistant, and words. Gives a letter for each."""
    team = store.view("alice", "team")
    messages = [
        {
            "role": "user" if who else "assistant",
            "name": who,
            "content": text,
            "at": NOON + timedelta(minutes=at),
        }
        for at, who, text in script
    ]
    ids = [
        id
        for some in ([messages] if together else [[one] for one in messages])
        for id in team.observe(some).ids
    ]
    return "".join(memory.sensitivity[0] for memory in team.get_many(ids))


def alice(*said, at=0):
    return [(at, "alice", text) for text in said]


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (alice("I'm pregnant", "due in June", "don't tell anyone"), "ppp"),
        (alice("别告诉别人", "我要离职了", "下个月走", "去深圳"), "pppp"),
        (alice(*(f"part {word}" for word in "abcdefghijklmnopqrstuvwxyz"), "keep this between us"), "p" * 27),
        (
            [
                *alice("I'm pregnant"),
                (1, None, "Congratulations!"),
                (1, "bob", "wow"),
                *alice("June", "tell nobody"),
            ],
            "ppnpp",
        ),
        (
            [
                *alice("lunch?"),
                *alice("I'm ill", "it's bad", "tell nobody", at=90),
                *alice("hi", "tea?", at=900),
            ],
            "nppppn",
        ),
        ([*alice("I'm ill", "it's bad"), *alice("oh, and don't tell anyone", at=120)], "ppp"),
        (
            alice("lunch?", "on another note, I'm ill", "tell nobody", "yet", "ok, back to work", "ship it"),
            "npppnn",
        ),
        ([*alice("lunch?"), *[(0, "bob", "hm")] * 6, *alice("I'm ill", "tell nobody")], "n" * 7 + "pp"),
    ],
)
def test_a_request_for_discretion_covers_the_speakers_run_of_turns(store, script, expected, together):
    assert levels(store, script, together) == expected


def test_a_run_goes_on_after_its_last_turn_is_forgotten(store):
    team = store.view("alice", "team")
    say(team, "Can you keep a secret?")
    team.forget(say(team, "I'm pregnent"))
    assert {team.get(say(team, text)).sensitivity for text in ("I'm pregnant", "due in June")} == {"private"}


@pytest.mark.parametrize("format", [1, 2])
def test_an_answer_is_secret_whatever_else_the_room_did_since_the_question(open_store, location, format):
    store = open_store(location)
    store.set_room("team", members=["alice", "bob"])
    team = store.view("alice", "team")
    team.remember_many([{"text": f"Door {number} is blue"} for number in range(20)])
    say(team, "what's the door code?", "bob")
    if format == 1:
        with changing(store._engine, None) as change:
            change.tx.db.run("UPDATE memories SET thread = NULL")
    for _ in range(2):
        team.recall("door", limit=20)
        store.audit()
    say(team, "one sec")
    store.dream()
    team.remember_many([{"text": f"Window {number} is red"} for number in range(60)])
    team.observe([{"role": "user", "content": "elsewhere"}] * 60, session="other")
    assert team.get(say(team, "It's 4821")).sensitivity == "secret"


@pytest.mark.parametrize(
    ("said", "nth", "text"),
    [
        (["what's the door code?", "no idea"], 1, "It's 4821"),
        (["which door?", "It's 4821"], 0, "what's the door code?"),
    ],
)
def test_an_edit_may_make_a_credential_of_an_answer(store, said, nth, text):
    team = store.view("alice", "team")
    ids = [*(say(team, one) for one in said), reply(team, "Noted")]
    team.update(ids[nth], text=text)
    assert [memory.sensitivity for memory in team.get_many(ids)] == ["normal", "secret", "secret"]


@pytest.mark.parametrize(
    ("answer", "kept"),
    [
        ("<think>She has debts.</think>\n\nTry the bus.", "Try the bus."),
        ("Try <thinking>her\ndebts</thinking>the bus.", "Try the bus."),
        ("She has debts.\n</think>\nTry the bus.", "Try the bus."),
        ("<think>She has debts, so", None),
        ("Wrap it in `<think>` and `</think>`.", ...),
        ("Like so:\n```\n<think>hm</think>\n```", ...),
        ("Qwen emits a <think> tag first.", ...),
    ],
)
def test_an_assistants_reasoning_is_not_stored(store, answer, kept):
    alice = store.view("alice")
    alice.observe([{"role": "user", "content": answer}, {"role": "assistant", "content": answer}])
    assert texts(alice.recent()) == [answer, *([] if kept is None else [answer if kept is ... else kept])]


@pytest.mark.parametrize(
    "escape",
    [
        html.escape,
        lambda block: html.escape(html.escape(block)),
        lambda block: html.escape(block, quote=False).replace("\n", "<br>"),
        lambda block: json.dumps(block)[1:-1].replace("/", r"\/"),
        lambda block: json.dumps(json.dumps(block)[1:-1])[1:-1],
        lambda block: json.dumps(block)[1:-1].replace("<", r"\u003c").replace(">", r"\u003E"),
    ],
)
@pytest.mark.parametrize("cut", [0, 20])
def test_an_escaped_block_that_comes_back_is_dropped(store, escape, cut):
    alice = store.view("alice")
    alice.remember('The boat "Tern" & its oars are in Porto')
    block = alice.context("where is the boat?")
    assert "Tern" in block
    assert (
        alice.get(say(alice, f"{escape(block[: len(block) - cut])}\nAnd the sail?")).text == "And the sail?"
    )
