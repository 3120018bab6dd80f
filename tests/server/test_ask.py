import httpx2
import pytest
from scripted_openai import Reply, ScriptedOpenAI
from serving import Server, problem, settings_for

import tactful


@pytest.fixture(scope="module")
def llm():
    with ScriptedOpenAI() as llm:
        yield llm


@pytest.fixture(scope="module")
def asking(llm, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("asking"), env=settings_for(llm)) as server:
        server.store.view("alice").remember("The launch is on March 3")
        yield server


def test_a_stream_names_the_person_first_and_ends_with_the_answer(asking, llm):
    llm.script("On March 3,\n\nyou said [1].")
    with asking.http("alice").stream("POST", "/v1/ask/stream", json={"question": "launch?"}) as response:
        first, *pieces, last = httpx2.EventSource(response)
    assert (first.event, first.json()) == ("start", {"person": "alice"})
    assert "".join(one.json()["text"] for one in pieces) == "On March 3,\n\nyou said [1]."
    assert (last.event, last.json()["sources"][0]["text"]) == ("result", "The launch is on March 3")


def test_the_client_gets_the_same_answer_whole_or_streamed(asking, llm):
    llm.script("March 3 [1].", "March 3 [1].")
    alice = asking.connect("alice")
    *pieces, whole = alice.ask_stream("launch?")
    assert whole == alice.ask("launch?")
    assert ("".join(pieces), whole.citations) == (whole.text, {1: alice.list()[0].id})


def test_a_stream_that_breaks_off_is_an_error(asking, llm):
    llm.script(Reply("It is on", finish_reason=None))
    pieces = asking.connect("alice").ask_stream("launch?")
    with pytest.raises(tactful.Unavailable):
        list(pieces)


def test_without_a_model_asking_is_unavailable_before_any_stream(alice):
    for path in ("/v1/ask", "/v1/ask/stream"):
        assert problem(alice.post(path, json={"question": "x"})) == (503, "llm_not_configured")
