import numpy as np
import pytest
from scripted_openai import Reply, ScriptedOpenAI, hashed_vector

from tactful.embedding.encoders import load_encoder
from tactful.errors import Unavailable


@pytest.fixture
def server():
    with ScriptedOpenAI() as server:
        yield server


def test_an_endpoint_is_named_by_its_model_and_is_not_called_until_used(server):
    for encoder in load_encoder(server.url, model="small", api_key="k"), load_encoder(f"{server.url}#small"):
        assert (encoder.name, encoder.remote) == ("small", True)
        assert len(encoder.encode([])) == 0
    assert server.requests == []


def test_vectors_are_normalised_and_in_input_order(server):
    texts = ["green tea", "猫", "green tea", "a bike"]
    expected = [vector / np.linalg.norm(vector) for vector in map(hashed_vector, texts)]
    np.testing.assert_allclose(load_encoder(f"{server.url}#m").encode(texts), expected, atol=1e-6)


def test_requests_stay_within_the_apis_limits(server):
    texts = [f"note {n}" for n in range(2100)] + [f"{n}" + "长" * 5000 for n in range(40)] + ["\ud800"]
    assert load_encoder(f"{server.url}#m").encode(texts).shape == (len(texts), 64)
    assert len(server.requests) == 3


def test_blank_texts_get_zero_vectors(server):
    encoder = load_encoder(f"{server.url}#m")
    assert encoder.encode(["", "tea", " \n"]).any(axis=1).tolist() == [False, True, False]
    assert encoder.encode([""]).tolist() == [[0] * 64]


@pytest.mark.parametrize("key", [None, "given"])
def test_credentials_meant_for_openai_do_not_reach_another_host(server, monkeypatch, key):
    for name in "API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID":
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: ambient\nauthorization: Bearer ambient")
    load_encoder(f"{server.url}#m", api_key=key).encode(["tea"])
    headers = server.requests[0].headers
    assert "ambient" not in str(headers)
    assert headers.get("authorization") == (key and "Bearer given")


def test_a_query_string_in_the_url_is_kept(server):
    load_encoder(f"{server.url}?api-version=1#m").encode(["tea"])
    assert server.requests[0].path == "/v1/embeddings?api-version=1"


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (Reply(status=429), "embedder_rate_limited"),
        (Reply(status=503), "embedder_unavailable"),
        (Reply(raw="{broken"), "embedder_bad_output"),
        (Reply(raw='{"data": [{"index": 0, "embedding": [1]}]}'), "embedder_bad_output"),
        (
            Reply(raw='{"data": [{"embedding": [1]}, {"index": 1, "embedding": [1, 2]}]}'),
            "embedder_bad_output",
        ),
        (
            Reply(raw='{"data": [{"embedding": [1]}, {"index": 1, "embedding": [NaN]}]}'),
            "embedder_bad_output",
        ),
    ],
)
def test_a_failure_is_unavailable_and_quotes_neither_text_nor_password(server, reply, code):
    server.script(reply)
    with pytest.raises(Unavailable) as caught:
        load_encoder(server.url.replace("//", "//me:private@"), model="m").encode(["private", "tea"])
    assert caught.value.code == code
    assert "private" not in str(caught.value)


@pytest.mark.parametrize("limit", [1, 10, 100])
def test_a_limit_on_inputs_is_found_and_remembered(server, limit):
    server.respond = lambda request: Reply(status=400 if len(request.texts) > limit else 200)
    encoder, texts = load_encoder(f"{server.url}#m"), [f"note {n}" for n in range(3 * limit + 1)]
    assert encoder.encode(texts).argmax(axis=1).tolist() == [hashed_vector(text).argmax() for text in texts]
    server.requests.clear()
    encoder.encode(texts)
    assert max(len(request.texts) for request in server.requests) <= limit


def test_one_filtered_text_costs_only_its_own_vector(server):
    server.respond = lambda request: Reply(
        status=400 if "rude" in request.text else 200, code="content_filter"
    )
    encoder = load_encoder(f"{server.url}#m")
    assert encoder.encode(["tea", "rude", "cake"]).any(axis=1).tolist() == [True, False, True]
    encoder.encode(list("abcdef"))
    assert len(server.requests[-1].texts) == 6


def test_retry_after_is_waited_for_and_no_request_is_sent_meanwhile(server):
    encoder, waits = load_encoder(f"{server.url}#m"), []
    server.script(Reply(status=429, retry_after="0.05"), Reply(), Reply(status=429, retry_after="40"))
    assert encoder.encode(["tea"]).any()
    for _ in range(2):
        with pytest.raises(Unavailable, match="rate limited"):
            encoder.encode(["tea"])
    assert len(server.requests) == 3
    assert encoder.encode(["tea"], wait=lambda seconds: waits.append(seconds) or True).any()
    assert waits == [pytest.approx(30, abs=10)]
