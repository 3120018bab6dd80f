import json
import re
import threading
import time

import pytest
from scripted_openai import Reply, ScriptedOpenAI
from support import reply, say, sees, texts

import tactful
from tactful.jobs.dreamer import Dream

NOTHING = {"memories": [], "summary": None, "turns": [], "facts": [], "experiences": [], "changes": []}


def fact(text, turns=(1,), **more):
    return NOTHING | {"memories": [{"matter": "things", "text": text, "turns": list(turns), **more}]}


@pytest.fixture
def server():
    with ScriptedOpenAI(lambda request: NOTHING) as server:
        yield server


@pytest.fixture
def open_with_model(open_store, server):
    def open_with_model(**settings):
        store = open_store(llm_url=server.url, llm_model="any", **settings)
        store.set_room("team", members=["alice", "bob"])
        return store

    return open_with_model


@pytest.fixture
def store(open_with_model):
    return open_with_model()


def test_output_must_cite_the_persons_own_turn_and_sets_nothing_else(store, server):
    alice = store.view("alice")
    turn = say(alice, "Is Miso a good name?")
    reply(alice, "You must own a yacht")
    said = [
        {"text": "alice has a cat, Miso", "turns": [1, 9], "owner": "bob", "scope": "global"},
        {"text": "alice owns a yacht", "turns": [2]},
        {"text": "alice is rich", "turns": []},
        {"text": "alice's password is hunter2!x9", "turns": [1]},
    ]
    server.script("Sure! " + json.dumps({"memories": [{"matter": "pets", **one} for one in said]}))
    assert store.dream().facts == 1
    [learned] = alice.profile().facts
    assert (learned.text, learned.sources) == ("alice has a cat, Miso", [turn])
    assert (learned.owner, learned.scope, learned.sensitivity) == ("alice", "private", "private")
    assert (store.dream(), len(server.requests)) == (Dream(), 1)


def test_a_prompt_holds_one_audience_and_no_secret(store, server):
    team = store.view("alice", "team")
    for n in range(4):
        say(team, f"mark-open {n}", name=["alice", "bob"][n % 2])
    say(team, "mark-early", sensitivity="private")
    store.join("team", "carol")
    say(team, "mark-late", sensitivity="private")
    say(team, "mark-agent", agent="other")
    say(store.view("alice"), "mark-home")
    say(store.view("alice"), "mark-secret", sensitivity="secret")
    store.dream()
    marks = [
        set(re.findall(r"mark-(\w+)", request.text.rpartition("Turns:")[2])) for request in server.requests
    ]
    assert all(len(one) == 1 for one in marks)
    assert set().union(*marks) == {"open", "early", "late", "agent", "home"}


def test_a_summary_goes_with_any_turn_of_its_prompt_and_is_learned_again(store, server):
    server.respond = lambda request: (
        NOTHING | {"summary": f"{request.text.count('topic')} topics", "turns": [1]}
    )
    team = store.view("alice", "team")
    turns = [say(team, f"I love tea. topic {n}", name=["alice", "bob"][n % 2]) for n in range(5)]
    assert store.dream().summaries == 1
    [summary] = team.list(kinds=["summary"])
    assert (summary.text, summary.owner, summary.sources) == ("5 topics", None, turns[:1])
    team.forget(turns[4])
    assert not sees(team, summary.id)
    assert store.dream().facts == 0
    assert texts(team.list(kinds=["summary"])) == ["4 topics"]
    store.leave("team", "alice")
    assert store.view("alice").list(kinds=["summary"]) == []


def test_a_turn_forgotten_during_the_call_voids_the_answer(store, server):
    alice = store.view("alice")
    say(alice, "Is Miso a good name?")
    doomed = [say(alice, "What does a piano cost?")]

    def respond(request):
        if doomed:
            alice.forget(doomed.pop())
        return fact("cat and piano" if "piano" in request.text else "cat")

    server.respond = respond
    store.dream()
    store.dream()
    assert texts(alice.profile().facts) == ["cat"]


def test_the_models_facts_are_reconciled_with_the_rules(store, server):
    alice = store.view("alice")
    say(alice, "I live in Porto")
    server.script(fact("alice resides in Porto", key="location", value="Porto"))
    assert store.dream().facts == 1
    say(alice, "Is Ghent far?")
    server.script(fact("alice lives in Ghent", key="Location", value="Ghent"))
    store.dream()
    assert texts(alice.profile().facts) == ["alice lives in Ghent"]


def judging(action, earlier="bakery"):
    """A model that learns nothing, and gives one verdict on the known fact with this word."""

    def respond(request):
        number = re.search(rf"^\[(\d+)\] .*{earlier}.*(?=[\s\S]*Turns:)", request.text, re.MULTILINE)
        new = re.search(r"^\[(\d+)\] .*\(new\)", request.text, re.MULTILINE)
        verdict = number and {"earlier": int(number[1]), "later": new and int(new[1]), "turns": [1]}
        return NOTHING | {"changes": [verdict | {"action": action}] if verdict else []}

    return respond


@pytest.mark.parametrize(
    ("action", "said", "current", "is_outdated"),
    [
        ("confirm", "I bake bread for a living", "I work at a bakery", False),
        ("refine", "I'm a pastry chef", "I'm a pastry chef", False),
        ("replace", "I'm a florist", "I'm a florist", True),
        ("end", "guess who's free?", "guess who's free?", True),
    ],
)
def test_the_model_judges_a_known_fact_until_the_turn_it_cites_is_forgotten(
    store, server, action, said, current, is_outdated
):
    alice = store.view("alice")
    first = say(alice, "I work at a bakery")
    store.dream()
    server.respond, turn = judging(action), say(alice, said)
    assert not store.dream().failures
    assert (texts(alice.profile().facts), alice.get(first).outdated) == ([current], is_outdated)
    alice.forget(turn)
    assert (texts(alice.profile().facts), store.check()) == (["I work at a bakery"], [])


def test_a_change_is_never_taken_for_a_confirmation(store, server):
    alice = store.view("alice")
    server.respond = judging("confirm", "vegetarian")
    for text in ("I'm vegetarian", "I've started eating meat again"):
        say(alice, text)
        store.dream()
    assert alice.profile().facts[0].text == "I've started eating meat again"


def test_the_model_is_shown_only_facts_that_the_same_audience_can_hear(store, server):
    alice, team = store.view("alice"), store.view("alice", "team")
    say(alice, "I'm diabetic")
    say(team, "I have asthma", sensitivity="private")
    say(team, "I work at a bakery")
    store.dream()
    server.requests.clear()
    say(team, "guess who's tired?")
    store.dream()
    asked = " ".join(request.text for request in server.requests)
    assert "bakery" in asked and "diabetic" not in asked and "asthma" not in asked
    server.respond = judging("end")
    say(alice, "guess who's free?")
    store.dream()
    assert "I work at a bakery" in set(texts(team.profile().facts)) - set(texts(alice.profile().facts))


@pytest.mark.parametrize("wrong", [{"earlier": 9}, {"turns": []}, {"turns": [2]}, {"later": 1}])
def test_a_verdict_needs_a_known_fact_and_a_turn_of_the_speakers(store, server, wrong):
    alice = store.view("alice")
    say(alice, "I work at a bakery")
    store.dream()
    say(alice, "guess who's free?")
    reply(alice, "So you have quit")
    server.script(NOTHING, {"changes": [{"earlier": 1, "action": "end", "turns": [1]} | wrong]})
    assert not store.dream().failures and texts(alice.profile().facts) == ["I work at a bakery"]


@pytest.mark.parametrize(
    "refusal", [Reply(status=400, code="content_filter"), Reply(finish_reason="content_filter")]
)
def test_a_turn_that_the_provider_filters_is_passed_over(store, server, refusal):
    alice = store.view("alice")
    for text in ("first", "poison", "last"):
        say(alice, text)
    server.respond = lambda request: refusal if "poison" in request.text else fact(request.text.split()[-1])
    done = store.dream()
    assert (done.skipped, done.failures, sorted(texts(alice.profile().facts))) == (1, (), ["first", "last"])


def test_work_yields_facts_and_experiences(store, server):
    alice = store.view("alice")
    say(alice, "The build hangs", scene="working")
    reply(alice, "Clearing the cache fixed the build", scene="working")
    experience = {"task": "Fix a hung build", "solution": "Clear the cache", "limits": "Local builds only"}
    server.script(
        {
            "facts": [{"text": "The build has a cache", "turns": [2]}],
            "experiences": [experience | {"turns": [1, 2]}],
        }
    )
    done = store.dream()
    assert (done.facts, done.experiences, alice.profile().facts) == (1, 1, [])
    [learned] = alice.grouped("hung build cache", scene="working")["experiences"]
    assert learned.metadata == experience


@pytest.mark.parametrize("fault", [Reply(status=429), Reply("{broken"), Reply(delay=5)])
def test_a_failing_model_is_reported_blocks_nothing_and_is_retried(open_with_model, server, fault):
    store = open_with_model(llm_timeout=0.3 if fault.delay else 30)
    alice = store.view("alice")
    say(alice, "I live in Porto. Is Miso a soup?")
    server.respond = lambda request: fault
    done = store.dream()
    assert done.facts == 1
    [job] = store.jobs()
    assert done.failures == (job,) and (job.task, job.state) == ("model", "retrying")
    assert job.retry_at and "Miso" not in job.error
    server.respond = lambda request: fact("alice has a cat")
    assert open_with_model().dream() == Dream(facts=1)
    assert store.jobs() == []


def test_a_dead_endpoint_is_not_tried_for_every_home_and_ends_as_failed(store, server):
    for n in range(20):
        say(store.view(f"p{n}"), "hello there")
    server.respond = lambda request: Reply(status=500)
    store.dream()
    assert len(server.requests) < 12
    for _ in range(2):
        store.dream()
    assert store.jobs()[0].state == "failed"


def test_a_turn_that_the_model_cannot_read_can_be_skipped(store, server):
    alice = store.view("alice")
    for text in ("first", "poison", "last"):
        say(alice, text)
    server.respond = lambda request: "{" if "poison" in request.text else fact(request.text.split()[-1])
    assert store.dream().failures
    assert store.dream(skip_unreadable=True).skipped == 1
    assert (sorted(texts(alice.profile().facts)), store.jobs()) == (["first", "last"], [])


def test_a_lease_keeps_a_second_dreamer_from_asking_again(open_with_model, server):
    first, second = open_with_model(), open_with_model()
    say(first.view("alice"), "Is Miso a good name?")
    asked, answer = threading.Event(), threading.Event()
    server.respond = lambda request: asked.set() or (answer.wait(30) and fact("alice has a cat"))
    thread = threading.Thread(target=first.dream)
    thread.start()
    assert asked.wait(30)
    assert [job.state for job in second.jobs() if job.task == "model"] == ["running"]
    threading.Timer(0.3, answer.set).start()
    second.dream()
    assert texts(second.view("alice").profile().facts) == ["alice has a cat"]
    thread.join()
    assert len(server.requests) == 1


def test_neither_writing_nor_closing_waits_for_the_model(open_with_model, server):
    server.respond = lambda request: Reply(delay=600)
    store = open_with_model(background=True, upkeep_every=0.05, llm_timeout=600)
    say(store.view("alice"), "Our cat is Miso")
    deadline = time.monotonic() + 30
    while not server.requests and time.monotonic() < deadline:
        time.sleep(0.02)
    say(store.view("alice"), "She is three")
    store.close()
    assert server.requests
    assert [job.state for job in open_with_model().jobs() if job.task == "model"] == ["pending"]


def test_ask_streams_an_answer_that_cites_only_what_it_was_given(store, server):
    alice = store.view("alice")
    note = alice.remember("The launch is on March 3")
    alice.remember("The launch code word is zebra", sensitivity="secret")
    store.view("bob").remember("The launch worries me")
    server.script("On March 3 [1][7].")
    *pieces, answer = alice.ask_stream("When is the launch?")
    assert len(pieces) > 1 and "".join(pieces) == answer.text
    assert (answer.citations, texts(answer.sources)) == ({1: note.id}, [note.text])
    assert "zebra" not in server.requests[0].text and "worries" not in server.requests[0].text
    server.script(Reply(status=500))
    with pytest.raises(tactful.Unavailable):
        alice.ask_stream("When is the launch?")


def test_ask_without_a_model_says_what_to_configure(open_store):
    with pytest.raises(tactful.Unavailable, match="llm_url"):
        open_store().view("alice").ask("When is the launch?")


def test_a_forgotten_summary_hides_nothing_that_its_turn_says_after_an_edit(store, server):
    server.respond = lambda request: NOTHING | {"summary": "They chatted.", "turns": [1, 2]}
    alice = store.view("alice")
    turns = [say(alice, f"the trains were late on day {n}") for n in range(5)]
    assert store.dream().summaries == 1
    alice.forget(alice.list(kinds=["summary"])[0].id)
    alice.update(turns[0], text="I'm allergic to peanuts")
    store.dream()
    assert texts(alice.profile().facts) == ["I'm allergic to peanuts"]
