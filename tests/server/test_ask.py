import httpx2
import pytest
from scripted_openai import Reply
from serving import problem, unique

import tactful


@pytest.fixture
def asker(model_server):
    person = unique("alice")
    model_server.store.view(person).remember("The launch is on March 3")
    return person


def test_a_stream_names_the_person_first_and_ends_with_the_answer(model_server, asker):
    model_server.llm.script("On March 3,\n\nyou said [1].")
    with model_server.http(asker).stream("POST", "/v1/ask/stream", json={"question": "launch?"}) as response:
        first, *pieces, last = httpx2.EventSource(response)
    assert (first.event, first.json()) == ("start", {"person": asker})
    assert "".join(one.json()["text"] for one in pieces) == "On March 3,\n\nyou said [1]."
    assert (last.event, last.json()["sources"][0]["text"]) == ("result", "The launch is on March 3")


def test_the_client_gets_the_same_answer_whole_or_streamed(model_server, asker):
    model_server.llm.script("March 3 [1].", "March 3 [1].")
    alice = model_server.connect(asker)
    *pieces, whole = alice.ask_stream("launch?")
    assert whole == alice.ask("launch?")
    assert ("".join(pieces), whole.citations) == (whole.text, {1: alice.recall("launch")[0].id})


def test_a_stream_that_breaks_off_is_an_error(model_server, asker):
    model_server.llm.script(Reply("It is on", finish_reason=None))
    pieces = model_server.connect(asker).ask_stream("launch?")
    with pytest.raises(tactful.Unavailable):
        list(pieces)


def test_without_a_model_asking_is_unavailable_before_any_stream(alice):
    for path in ("/v1/ask", "/v1/ask/stream"):
        assert problem(alice.post(path, json={"question": "x"})) == (503, "llm_not_configured")
