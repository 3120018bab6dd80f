from concurrent.futures import ThreadPoolExecutor

import pytest
from serving import Server, problem, unique
from support import say


def remember(client, text, **fields):
    response = client.post("/v1/memories", json={"text": text, **fields})
    assert response.status_code == 201, response.text
    return response.json()


def recalled(client, query, **fields):
    return [hit["text"] for hit in client.post("/v1/recall", json={"query": query, **fields}).json()["hits"]]


def test_a_dm_is_recalled_alone_and_not_in_the_room(alice, ids):
    remember(alice, "I interview at Acme on Friday")
    assert recalled(alice, "Acme interview") == ["I interview at Acme on Friday"]
    assert recalled(alice, "Acme interview", room=ids.team) == []
    assert alice.post("/v1/recall", params={"room": ids.team}, json={"query": "Acme"}).json()["hits"] == []


def test_every_read_names_the_person_read(host, ids):
    id = remember(host, "tea", person=ids.bob, request_id="first")["id"]
    paths = ["memories", f"memories/{id}", f"memories/{id}/history", "recent", "stats", "requests/first"]
    paths += ["profile", "profile/versions", "summary", "graph"]
    answers = [host.get(f"/v1/{path}", params={"person": ids.bob}) for path in paths]
    answers += [
        host.post(f"/v1/{path}", json={"query": "tea", "person": ids.bob}) for path in ("recall", "context")
    ]
    assert [one.json().get("person") for one in answers] == [ids.bob] * len(answers)
    assert host.get("/v1/stats").json()["person"] == "host"


def test_a_hidden_a_missing_and_an_undeletable_memory_give_one_404(server, alice, ids):
    hidden = server.store.view(ids.bob).remember("mine").id
    visible = server.store.view(ids.bob, ids.team).remember("ours").id
    own = remember(alice, "gone soon")["id"]
    deleted = alice.delete(f"/v1/memories/{own}")
    assert (deleted.status_code, deleted.content) == (204, b"")
    answers = [alice.delete(f"/v1/memories/{id}") for id in (hidden, visible, own, "0" * 16, "nonsense")]
    assert {problem(one) for one in answers} == {(404, "memory_not_found")}
    assert len({one.content for one in answers}) == 1
    assert len(server.store.view(ids.bob).get_many([hidden, visible])) == 2


def test_one_of_racing_deletions_wins(alice):
    id = remember(alice, "contested")["id"]
    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(pool.map(lambda _: alice.delete(f"/v1/memories/{id}").status_code, range(8)))
    assert statuses == [204] + [404] * 7


def test_a_replay_gives_the_first_answer_and_other_content_conflicts(alice):
    body = {"messages": [{"role": "user", "content": "hello"}], "request_id": "chat/7"}
    first, again = (alice.post("/v1/observations", json=body) for _ in range(2))
    assert (first.status_code, first.json()) == (again.status_code, again.json())
    assert alice.get("/v1/requests/chat%2F7").json() == first.json()
    body["messages"][0]["content"] = "goodbye"
    assert problem(alice.post("/v1/observations", json=body)) == (409, "request_reused")
    assert problem(alice.get("/v1/requests/other")) == (404, "request_not_found")
    assert alice.get("/v1/stats").json()["total"] == 1


@pytest.mark.parametrize(
    ("verb", "path", "body"),
    [
        ("POST", "/v1/recall", {"query": "x", "rooom": "team"}),
        ("POST", "/v1/recall?rooom=team", {"query": "x"}),
        ("POST", "/v1/recall?room=a", {"query": "x", "room": "b"}),
        ("POST", "/v1/recall", {"query": "x", "room": ""}),
        ("POST", "/v1/recall", {"query": "x", "weights": {"semantics": 1}}),
        ("POST", "/v1/recall", {"query": "x", "self": 1}),
        ("POST", "/v1/recall", ["x"]),
        ("POST", "/v1/observations", {"messages": [{"role": "user", "content": "x", "private": True}]}),
        ("POST", "/v1/cleanup", {"tag": "old"}),
        ("PATCH", "/v1/memories/1", {"id": "2", "text": "x"}),
        ("GET", "/v1/memories?kind=fact", None),
        ("GET", "/v1/memories?room=a&room=b", None),
        ("GET", "/v1/memories?room=", None),
        ("GET", "/v1/memories?room=%ff", None),
        ("GET", "/v1/memories?metadata=x", None),
        ("GET", "/v1/token?verbose=1", None),
        ("DELETE", "/v1/memories/1?everything=true", None),
    ],
)
def test_what_is_not_understood_is_a_422(alice, verb, path, body):
    assert problem(alice.request(verb, path, json=body))[0] == 422


@pytest.mark.parametrize(
    "body",
    [b"{", b"\xff\xfe", b"[" * 50_000, b'{"text": "a", "text": "b"}', b'{"text": "a", "importance": NaN}'],
)
def test_a_malformed_body_is_a_422(alice, body):
    assert problem(alice.post("/v1/memories", content=body))[0] == 422


def test_null_removes_an_expiry_and_absence_keeps_it(alice):
    path = f"/v1/memories/{remember(alice, 'for now', ttl=3600)['id']}"
    assert alice.patch(path, json={"title": "kept"}).json()["expires_at"] is not None
    assert alice.patch(path, json={"ttl": None}).json()["expires_at"] is None


def test_a_room_keeps_its_members_unless_they_are_given(host, ids):
    path = f"/v1/rooms/{ids.team}"
    assert host.patch(path, json={"access": "open"}).json()["members"] == [ids.alice, ids.bob]
    assert host.delete(f"{path}/members/{ids.bob}").json() == {"changed": True}
    assert host.get(path).json()["members"] == [ids.alice]
    assert host.patch(path, json={"members": None, "access": "closed"}).json()["members"] is None


def test_a_query_spells_lists_and_objects(alice):
    remember(alice, "a", kind="task", metadata={"n": 1})
    remember(alice, "b", kind="fact")
    remember(alice, "c", kind="knowledge")

    def listed(query):
        return sorted(one["text"] for one in alice.get(f"/v1/memories?{query}").json()["memories"])

    assert listed("kinds=task&kinds=fact") == ["a", "b"]
    assert listed("kinds=") == []
    assert listed('metadata={"n":1}') == ["a"]


def test_odd_characters_are_stored_as_the_library_stores_them(alice):
    response = alice.post("/v1/memories", content=rb'{"text": "a\u0000b \ud800 \u673a\u623f"}')
    assert response.json()["text"] == "a\0b \ufffd 机房"


def test_wrong_paths_and_methods_are_problems(alice):
    assert problem(alice.get("/v1/nothing")) == (404, "not_found")
    response = alice.delete("/v1/memories")
    assert (problem(response), response.headers["allow"]) == ((405, "method_not_allowed"), "POST, GET")


def test_neither_errors_nor_logs_hold_what_was_sent(server, alice):
    word = unique("zebra")
    remember(alice, word, request_id=word)
    recalled(alice, word)
    alice.get(f"/v1/requests/{word}")
    alice.get("/v1/memories", params={"tags": word})
    alice.get(f"/{word}")
    failures = [
        alice.post("/v1/memories", json={"text": word, "kind": word, "importance": word}),
        alice.post("/v1/memories", content=f'{{"text": "{word}"'),
        alice.get("/v1/memories", params={"since": word}),
    ]
    assert [one.status_code for one in failures] == [422] * 3
    assert "POST /v1/recall 200" in server.log
    assert word not in server.log + "".join(one.text for one in failures)
    assert alice.headers["authorization"].split()[1] not in server.log


def test_metrics_count_by_route_pattern(alice, host):
    id = remember(alice, "counted")["id"]
    alice.get(f"/v1/memories/{id}")
    text = host.get("/metrics").text
    assert 'tactful_http_request_seconds_count{method="GET",route="/v1/memories/{id}",status="200"}' in text
    assert 'tactful_call_seconds_count{call="remember"}' in text
    assert "tactful_storage_bytes" in text
    assert id not in text


def test_64_clients_on_one_token_get_no_errors(alice):
    def work(n):
        remember(alice, f"note {n}")
        return alice.post("/v1/recall", json={"query": f"note {n}"}).status_code

    with ThreadPoolExecutor(64) as pool:
        assert set(pool.map(work, range(128))) == {200}
    assert alice.get("/v1/stats").json()["total"] == 128


def test_two_servers_on_one_postgresql_agree_at_once(tmp_path, postgres_url):
    with Server(tmp_path, db=postgres_url) as one, Server(tmp_path, db=postgres_url) as two:
        first, second = one.connect(host=True), two.connect(host=True)
        first.set_room("team", members=["alice", "bob"])
        bob = second.view("bob")
        assert not bob.recall("launch")
        id = say(first.view("alice", "team"), "The launch moved")
        assert [hit.id for hit in bob.recall("launch")] == [id]
        first.leave("team", "bob")
        assert not bob.recall("launch")

        token = first.create_token("alice")
        headers = {"Authorization": f"Bearer {token.secret}"}
        assert two.http().get(f"/v1/memories/{id}", headers=headers).status_code == 200
        first.revoke_token(token.id)
        assert problem(two.http().get(f"/v1/memories/{id}", headers=headers)) == (401, "invalid_token")


def test_a_deletion_names_what_went_when_that_is_asked_for(server, ids, alice):
    said = [{"role": "user", "content": "Where is it?"}, {"role": "assistant", "content": "In the shed."}]
    turns = server.store.view(ids.alice).observe(said).ids
    preview = alice.delete(f"/v1/memories/{turns[0]}?dry_run=true")
    assert preview.status_code == 200 and sorted(preview.json()["ids"]) == sorted(turns)
    assert sorted(server.connect(ids.alice).forget(turns[0]).ids) == sorted(turns)
