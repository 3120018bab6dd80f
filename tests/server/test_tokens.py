import json
import re
from datetime import timedelta
from functools import partial

import pytest
from click.testing import CliRunner
from serving import problem
from support import say

import tactful
from tactful.cli import commands
from tactful.http.routes import ROUTES

HOST_ROUTES = [route for route in ROUTES if route.owner is tactful.Store]


def send(client, route):
    return client.request(route.verb, re.sub(r"{\w+}", "x", route.path))


def test_a_token_is_stored_only_as_a_hash(store, tmp_path):
    made = store.create_token("alice", name="laptop")
    assert store.authenticate(made.secret).person == "alice"
    assert made.secret not in repr(made) + repr(store.tokens()) + repr(store.audit())
    store.close()
    files = b"".join(path.read_bytes() for path in tmp_path.glob("memory.db*"))
    assert b"laptop" in files
    assert made.secret.removeprefix("tactful_").encode() not in files


def test_a_token_ends_when_revoked_or_expired_and_opens_one_space(open_store, location):
    store = open_store(location)
    kept, revoked = store.create_token("alice", rooms=[]), store.create_token("alice")
    expired = store.create_token("alice", ttl=timedelta(microseconds=1))
    store.revoke_token(revoked.id)
    assert [one.state for one in store.tokens()] == ["active", "revoked", "expired"]
    assert store.authenticate(kept.secret).rooms == []
    other = open_store(location, space="other")
    for where, secret in [
        (store, revoked.secret),
        (store, expired.secret),
        (store, ""),
        (other, kept.secret),
    ]:
        with pytest.raises(tactful.Forbidden):
            where.authenticate(secret)
    with pytest.raises(tactful.NotFound):
        other.revoke_token(kept.id)


def test_only_health_and_the_docs_answer_without_a_token(server):
    nobody = server.http()
    refusals = [send(nobody, route) for route in ROUTES] + [nobody.get("/metrics"), nobody.post("/mcp")]
    assert {problem(one) for one in refusals} == {(401, "token_required")}
    assert refusals[0].headers["www-authenticate"] == "Bearer"
    assert nobody.get("/health").json() == {"status": "ok"}
    assert [nobody.get(path).status_code for path in ("/docs", "/openapi.json")] == [200, 200]


def test_revoking_or_erasing_holds_for_the_next_request(server, alice, ids):
    bob = server.http(ids.bob)
    server.store.revoke_token(alice.get("/v1/token").json()["id"])
    assert problem(alice.get("/v1/stats")) == (401, "invalid_token")
    assert bob.get("/v1/stats").status_code == 200
    server.store.erase(ids.bob)
    assert problem(bob.get("/v1/stats")) == (401, "invalid_token")


def test_an_ordinary_token_acts_for_its_person_alone(alice, ids):
    assert alice.get("/v1/stats", params={"person": ids.alice}).status_code == 200
    spoken_for_bob = {"room": ids.team, "messages": [{"role": "user", "name": ids.bob, "content": "I quit"}]}
    refusals = [
        alice.get("/v1/stats", params={"person": ids.bob}),
        alice.post("/v1/memories", json={"text": "x", "person": ids.bob}),
        alice.post("/v1/recall", json={"query": "x", "room": ids.team, "reach": "own"}),
        alice.post("/v1/recall", json={"query": "x", "room": "a room never set"}),
        alice.post("/v1/observations", json=spoken_for_bob),
    ]
    assert [problem(one)[0] for one in refusals] == [403] * 5


def test_a_host_token_may_widen_the_reach(server, host, ids):
    say(server.store.view(ids.alice), "My salary is high")
    body = {"query": "salary", "person": ids.alice, "room": ids.team}
    assert host.post("/v1/recall", json=body).json()["hits"] == []
    assert len(host.post("/v1/recall", json=body | {"reach": "own"}).json()["hits"]) == 1


@pytest.mark.parametrize(
    "grant",
    [{}, {"host": True, "agents": ["a"]}, {"host": True, "rooms": []}, {"host": True, "kinds": ["fact"]}],
)
def test_the_hosts_calls_need_a_host_token_without_limits(server, grant):
    client = server.http("root", **grant)
    closed = [route for route in HOST_ROUTES if grant or not route.personal]
    refusals = [send(client, route) for route in closed] + [client.get("/metrics")]
    assert {problem(one)[0] for one in refusals} == {403}


def test_a_read_only_host_token_looks_and_changes_nothing(server, ids):
    client = server.http("monitor", host=True, read_only=True)
    assert [client.get(path).status_code for path in ("/metrics", "/v1/audit", "/v1/rooms")] == [200] * 3
    refusals = [send(client, route) for route in HOST_ROUTES if route.verb != "GET"]
    id = server.store.view(ids.alice).remember("stays").id
    refusals += [
        client.post("/v1/memories", json={"text": "x"}),
        client.delete(f"/v1/memories/{id}", params={"person": ids.alice}),
    ]
    assert {problem(one) for one in refusals} == {(403, "read_only")}


def test_a_narrowed_token_sees_and_counts_only_its_share(server, ids):
    alone, team = server.store.view(ids.alice), server.store.view(ids.alice, ids.team)
    alone.remember("plan one", agent="coder")
    alone.remember("plan two", kind="task")
    team.remember("plan three")
    for grant, expected in [
        ({"agents": ["coder"]}, ["plan one"]),
        ({"kinds": ["task"]}, ["plan two"]),
        ({"rooms": [ids.team]}, ["plan three"]),
        ({"rooms": []}, []),
    ]:
        narrow = server.connect(ids.alice, **grant)
        assert [hit.text for hit in narrow.recall("plan")] == expected
        assert narrow.stats().total == len(expected)
        with pytest.raises(tactful.Forbidden):
            narrow.remember("outside")


def test_only_a_token_without_limits_links_accounts(server, ids):
    code = server.connect(ids.carol).link_code().code
    for grant in ({"kinds": ["fact"]}, {"read_only": True}):
        narrow = server.connect(ids.alice, **grant)
        for call in (narrow.link_code, narrow.unlink_account, partial(narrow.confirm_link, code)):
            with pytest.raises(tactful.Forbidden):
                call()
    assert server.connect(ids.alice).confirm_link(code) == [ids.alice, ids.carol]


def test_the_command_prints_a_token_alone_and_lists_and_revokes_it(tmp_path):
    def run(*args):
        result = CliRunner().invoke(commands(), ["token", *args, "--db", str(tmp_path / "memory.db")])
        assert result.exit_code == 0, result.output
        return result.stdout

    secret = run("create", "--as", "alice", "--read-only", "--room", "team", "--ttl", "30d")
    assert re.fullmatch(r"tactful_\w{64}\n", secret)
    run("create", "--host")
    ordinary, host = json.loads(run("list", "--json"))
    assert (ordinary["person"], ordinary["host"], ordinary["rooms"]) == ("alice", False, ["team"])
    assert (host["person"], host["host"], host["rooms"]) == ("local", True, None)
    run("revoke", secret.strip())
    run("revoke", host["id"])
    assert run("list").count("revoked") == 2


def test_the_audit_log_names_who_acted_and_as_whom(server, ids):
    boss = server.connect(name := f"boss-of-{ids.alice}", host=True)
    as_alice, token = boss.view(ids.alice), boss.whoami().id
    id = as_alice.remember("Tea").id
    as_alice.share(id, ids.bob)
    as_alice.forget(id)
    boss.leave(ids.team, ids.bob)
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "profile"}}
    by_mcp = server.http(name, host=True)
    by_mcp.post(
        f"/mcp?person={ids.bob}", json=call, headers={"Accept": "application/json"}
    ).raise_for_status()
    mcp, *events = boss.audit(person=name)
    assert (mcp.action, mcp.actor, mcp.person) == ("read", name, ids.bob)
    done = [(one.action, one.person) for one in events]
    assert done == [("room", None), ("forget", ids.alice), ("share", ids.alice), ("write", ids.alice)]
    assert {(one.actor, one.token) for one in events} == {(name, token)}
