import json
import traceback

import pytest
from pydantic import BaseModel
from scripted_openai import Reply, ScriptedOpenAI

from tactful import settings
from tactful.errors import InvalidInput, Unavailable
from tactful.llm import LLM

PRIVATE = "my-diagnosis"


class Facts(BaseModel):
    facts: list[str] = []


@pytest.fixture
def server():
    with ScriptedOpenAI() as server:
        yield server


def test_json_asks_for_the_schema_and_keeps_the_users_text_apart(server):
    server.script({"facts": ["住在上海"]})
    assert LLM(server.url, "m", "key").json("Extract.", "我住在上海", Facts) == Facts(facts=["住在上海"])
    (request,) = server.requests
    assert request.body["response_format"]["json_schema"]["schema"]["required"] == ["facts"]
    assert request.body["messages"][1] == {"role": "user", "content": "我住在上海"}
    assert request.headers["authorization"] == "Bearer key"


@pytest.mark.parametrize(
    "wrapping",
    [
        "```json\n%s\n```",
        "Sure {as asked} [1]:\n%s\nHope that helps {",
        '<think>Perhaps {"facts": ["a long first guess"]}</think>%s',
        'Not {"facts": []} but %s',
    ],
)
def test_json_is_found_inside_prose(server, wrapping):
    server.script(wrapping % '{"facts": ["a } b"]}')
    assert LLM(server.url, "m").json("s", "u", Facts).facts == ["a } b"]


def test_a_reasoning_tag_inside_the_json_is_only_text(server):
    server.script({"facts": ["</think>"]})
    assert LLM(server.url, "m").json("s", "u", Facts).facts == ["</think>"]


@pytest.mark.parametrize("unknown", ["response_format", "temperature"])
def test_an_option_that_the_server_refuses_is_dropped_and_stays_dropped(server, unknown):
    server.respond = lambda request: Reply(status=400) if unknown in request.body else {"facts": ["a"]}
    llm = LLM(server.url, "m")
    assert llm.json("s", "u", Facts).facts == ["a"]
    server.requests.clear()
    assert llm.json("s", "u", Facts).facts == ["a"]
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (Reply(delay=5), "llm_timeout"),
        (Reply(status=429), "llm_rate_limited"),
        (Reply(status=400, code="content_filter"), "llm_filtered"),
        (Reply({"facts": []}, finish_reason="content_filter"), "llm_filtered"),
        (Reply(status=500), "llm_unavailable"),
        (Reply(status=401), "llm_unavailable"),
        (Reply(f"I cannot discuss {PRIVATE}"), "llm_bad_output"),
        (Reply({"facts": PRIVATE}), "llm_bad_output"),
        (Reply({"other": PRIVATE}), "llm_bad_output"),
        (Reply('{"items": [{"facts": ["a"]}, {"fa'), "llm_bad_output"),
        (Reply({"facts": []}, finish_reason="length"), "llm_bad_output"),
        (Reply("[" * 100_000), "llm_bad_output"),
        (Reply(raw=f"<html>{PRIVATE}"), "llm_bad_output"),
        (Reply(raw='{"choices": []}'), "llm_bad_output"),
    ],
)
def test_a_failure_has_its_code_is_not_retried_and_quotes_nothing(server, reply, code):
    server.script(reply)
    with pytest.raises(Unavailable) as caught:
        LLM(server.url, "m", timeout=0.5 if reply.delay else 30).json("s", PRIVATE, Facts)
    assert caught.value.code == code
    assert PRIVATE not in "".join(traceback.format_exception(caught.value))
    assert len(server.requests) == 1


def test_a_request_refused_in_every_form_is_unavailable(server):
    server.respond = lambda request: Reply(status=400)
    with pytest.raises(Unavailable, match="HTTP 400"):
        LLM(server.url, "m").json("s", "u", Facts)


@pytest.mark.parametrize(("status", "code"), [(429, "insufficient_quota"), (402, "no_credit")])
def test_an_empty_account_is_reported_with_the_providers_code(server, status, code):
    server.script(Reply(status=status, code=code))
    with pytest.raises(Unavailable, match=f"{code}.*balance") as caught:
        LLM(server.url, "m").json("s", "u", Facts)
    assert caught.value.code == "llm_unavailable"


def test_extra_fields_go_with_each_request(server, monkeypatch):
    monkeypatch.setenv("TACTFUL_LLM_EXTRA_BODY", '{"enable_thinking": false}')
    list(LLM.of(settings.load({"llm_url": server.url, "llm_model": "m"})).stream("s", "u"))
    assert server.requests[0].body["enable_thinking"] is False


@pytest.mark.parametrize(
    ("pieces", "shown"),
    [
        (["\n<th", "ink>see [2]</thi", "nk>", "\n\n", "Oslo", " [1]"], "Oslo [1]"),
        (["<think></think> Oslo"], "Oslo"),
        (["<think>never ends"], ""),
        (["<", "b>Use <think>"], "<b>Use <think>"),
        (["<"], "<"),
    ],
)
def test_a_stream_leaves_out_reasoning(server, pieces, shown):
    choices = [*({"delta": {"content": piece}} for piece in pieces), {"finish_reason": "stop"}]
    server.script(Reply(raw="".join(f"data: {json.dumps({'choices': [one]})}\n\n" for one in choices)))
    assert "".join(LLM(server.url, "m").stream("s", "u")) == shown


def test_a_stopped_server_is_unavailable():
    with ScriptedOpenAI() as server:
        llm = LLM(server.url, "m")
    with pytest.raises(Unavailable) as caught:
        llm.json("s", "u", Facts)
    assert caught.value.code == "llm_unavailable"


def test_stream_yields_each_piece(server):
    server.script("She lives in 上海.")
    assert list(LLM(server.url, "m").stream("s", "u")) == ["She", " lives", " in", " 上海."]


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (Reply("a b", pause=5), "llm_timeout"),
        (Reply("<think> a b", finish_reason="length"), "llm_bad_output"),
        (Reply("a b", finish_reason="content_filter"), "llm_filtered"),
        (Reply("a b", finish_reason=None), "llm_bad_output"),
        (Reply(raw="data: {broken\n\n"), "llm_bad_output"),
        (Reply(status=429), "llm_rate_limited"),
    ],
)
def test_a_stream_that_fails_does_not_pass_for_a_whole_answer(server, reply, code):
    server.script(reply)
    with pytest.raises(Unavailable) as caught:
        list(LLM(server.url, "m", timeout=0.5 if reply.pause else 30).stream("s", "u"))
    assert caught.value.code == code


@pytest.mark.parametrize(
    "arguments",
    [
        ("localhost:8080", "m"),
        ("http://h:port", "m"),
        ("http://h", ""),
        ("http://h", "m", "a\nb"),
        (None, "m"),
    ],
)
def test_bad_settings_are_refused_at_once(arguments):
    with pytest.raises(InvalidInput):
        LLM(*arguments)
