import pytest
from serving import Server, problem
from starlette.testclient import TestClient
from support import run

from tactful.http.app import create_app
from tactful.http.gate import Options


@pytest.fixture
def client_for(store):
    """For options that the shared server does not have, without the cost of another process."""

    def client_for(**options):
        headers = {"Authorization": f"Bearer {store.create_token('alice').secret}"}
        return TestClient(create_app(store, Options(**options)), "http://localhost", headers=headers)

    return client_for


@pytest.mark.parametrize("name", ["pages.example", "localhost.example", "localhost@pages.example", "["])
def test_a_foreign_host_header_is_refused(alice, name):
    assert problem(alice.get("/health", headers={"Host": name})) == (421, "host_not_allowed")


@pytest.mark.parametrize("origin", ["https://pages.example", "null", "http://127.0.0.1:1"])
def test_a_foreign_origin_is_refused(server, alice, origin):
    for path in ("/v1/memories", "/mcp"):
        response = alice.post(path, json={"text": "x"}, headers={"Origin": origin})
        assert problem(response) == (403, "origin_not_allowed")
    assert alice.get("/v1/stats", headers={"Origin": server.url}).json()["total"] == 0


def test_a_name_and_an_origin_can_be_allowed(client_for):
    client = client_for(allowed_hosts=("memory.example",), allowed_origins=("https://app.example",))
    assert client.get("/v1/stats", headers={"Host": "Memory.example:443"}).status_code == 200
    assert client.get("/v1/stats", headers={"Origin": "https://memory.example"}).status_code == 200
    asking = {"Origin": "https://app.example", "Access-Control-Request-Method": "POST"}
    allowed = client.options("/v1/recall", headers=asking).headers["access-control-allow-origin"]
    assert allowed == "https://app.example"


def test_a_public_server_answers_to_addresses_but_not_to_any_name(client_for):
    client = client_for(host="0.0.0.0")
    assert client.get("/health", headers={"Host": "192.0.2.7:8377"}).status_code == 200
    assert client.get("/health", headers={"Host": "pages.example"}).status_code == 421


def test_every_answer_has_the_security_headers(alice):
    for path in ("/docs", "/v1/stats", "/nothing"):
        headers = alice.get(path).headers
        assert "default-src 'none'" in headers["content-security-policy"]
        assert (headers["x-content-type-options"], headers["cache-control"]) == ("nosniff", "no-store")


def test_the_default_limit_admits_the_longest_text_fully_escaped(alice):
    body = b'{"text": "' + rb"\u0061" * 2**20 + b'"}'
    assert len(alice.post("/v1/memories", content=body).json()["text"]) == 2**20


def test_a_server_keeps_its_limits_and_stops_cleanly(tmp_path):
    with Server(tmp_path, "--max-body", "0.01", "--rate-limit", "0.5") as server:
        alice, bob, body = server.http("alice"), server.http("bob"), b'{"text": "%s"}' % (b"a" * 20_000)
        assert problem(alice.post("/v1/memories", content=body)) == (413, "body_too_large")
        assert problem(alice.post("/v1/memories", content=iter([body]))) == (413, "body_too_large")

        last = [alice.get("/v1/stats") for _ in range(12)][-1]
        assert (problem(last), last.headers["retry-after"]) == ((429, "rate_limited"), "1")
        guesser = server.http()
        guesses = [guesser.get("/v1/stats", headers={"Authorization": "Bearer x"}) for _ in range(12)]
        assert (guesses[0].status_code, guesses[-1].status_code) == (401, 429)
        assert bob.get("/v1/stats").status_code == 200

        port = server.url.rpartition(":")[2]
        assert "Cannot listen" in run("serve", "--db", server.db, "--port", port, code=6).stderr
    assert (server.process.returncode, server.log) == (0, "")


def test_a_bug_is_a_problem_whose_log_holds_no_text(client_for, store, monkeypatch, caplog):
    def failing(text):
        raise KeyError(text)

    monkeypatch.setattr("tactful.engine.notes.keywords", failing)
    response = client_for().post("/v1/memories", json={"text": "zebra"})
    assert problem(response) == (500, "internal_error")
    assert "KeyError" in caplog.text
    assert "zebra" not in caplog.text + response.text


def test_a_store_that_is_down_is_unavailable(client_for, store):
    client = client_for()
    store.close()
    assert (client.get("/health").status_code, client.get("/health").json()) == (503, {"status": "down"})
    assert problem(client.get("/v1/stats"))[0] == 503
