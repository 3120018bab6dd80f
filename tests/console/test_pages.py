"""What each token is shown, and what forms do."""

import io
import re

import pytest
from serving import unique
from support import say, sees

OWN = ["/", "/library", "/library?q=like", "/profile", "/graph", "/view-as", "/view-as?q=like"]
OWN += [
    "/conversations",
    "/projects",
    "/preview",
    "/graph?q=like",
    "/graph?topic=tastes",
    "/graph?kind=preference",
]
HOSTS = ["/rooms", "/room?id=x", "/people", "/person?id=x", "/tokens", "/audit"]


@pytest.mark.parametrize("who", ["second person", "narrowed", "narrowed host"])
def test_a_token_is_shown_nothing_that_it_cannot_read(server, ids, client, who):
    alice = server.store.view(ids.alice)
    hidden = alice.remember("I like zebras", kind="preference").id
    heard = say(server.store.view(ids.alice, ids.team), "We like the launch")
    alice.link(heard, hidden)
    limits = {} if who == "second person" else {"rooms": [ids.team], "host": who == "narrowed host"}
    http = client(ids.alice if limits else ids.bob, **limits)
    assert "We like the launch" in http.get("/library").text
    for path in [*OWN, f"/memories/{heard}", f"/graph/around?id={heard}", f"/view-as?left={ids.alice}"]:
        response = http.get(path)
        assert response.status_code == 200, path
        assert "zebras" not in response.text and hidden not in response.text, path
    as_her = http.get(f"/library?as={ids.alice}").text
    assert "zebras" not in as_her and "<main" in as_her
    assert "Health" not in http.get("/").text
    assert {http.get(path).status_code for path in HOSTS} == {403}
    missing = "0" * 16
    for rest in ("", "/edit", "/forget"):
        answers = [http.get(f"/memories/{id}{rest}") for id in (hidden, missing)]
        assert answers[0].status_code == 404 and answers[0].text == answers[1].text
    assert http.submit("/library/forget", ids=hidden).status_code == 404
    assert http.submit("/tokens", person="x", host="yes").status_code == 403
    assert sees(alice, hidden)


def test_only_a_host_imports_for_others_or_connects_a_folder(server, ids, client, tmp_path):
    source = server.store.connect_source(tmp_path, ids.alice)
    bob, files = client(ids.bob), {"file": ("chat.json", b'[{"role": "user", "content": "hello"}]')}
    assert tmp_path.name not in bob.get("/sources").text
    assert bob.submit("/sources/upload", files=files, person=ids.alice).status_code == 403
    assert bob.submit("/sources/upload", files=files, as_rooms="yes").status_code == 403
    assert bob.submit("/sources/connect", path=str(tmp_path)).status_code == 403
    assert bob.submit("/sources/disconnect", source=source.id).status_code == 404
    alice = client(ids.alice)
    assert alice.submit("/sources/sync", source=source.id).status_code == 303
    assert alice.submit("/sources/disconnect", source=source.id).status_code == 303
    assert server.store.sources(ids.alice) == []


def test_a_read_only_host_changes_nothing(server, ids, client):
    id = server.store.view(ids.alice).remember("Stays").id
    http = client(ids.alice, host=True, read_only=True)
    hosts = ["/rooms", f"/room?id={ids.team}", "/people", f"/person?id={ids.bob}", "/tokens", "/audit"]
    assert {http.get(path).status_code for path in [*hosts, "/sources", f"/memories/{id}"]} == {200}
    for path in ("/library/new", "/library/forget", "/tokens", f"/room/join?id={ids.team}"):
        assert http.submit(path, text="New", ids=id, person=ids.carol).status_code == 403, path


def test_a_secret_is_in_no_page_until_it_is_revealed(server, ids, client):
    alice = server.store.view(ids.alice)
    words = {"title": "xyzzy", "tags": ["xyzzy"], "metadata": {"a": "xyzzy"}, "kind": "preference"}
    id = alice.remember("I like xyzzy", sensitivity="secret", key="word", **words).id
    alice.update(id, text="I like xyzzy a lot")
    later = alice.remember("I like plain words", kind="preference", key="word").id
    alice.link(later, id)
    http = client(ids.alice)
    own = [f"/memories/{id}{rest}" for rest in ("", "/edit", "/forget")]
    for path in [*OWN, *own, f"/memories/{later}", f"/graph/around?id={id}"]:
        response = http.get(path, follow_redirects=True)
        assert response.status_code == 200 and "xyzzy" not in response.text, path
    assert "I like xyzzy a lot" in http.get(f"/memories/{id}?reveal=1").text


def test_an_edit_sends_only_what_changed_and_never_overwrites_unseen(server, ids, client):
    alice = server.store.view(ids.alice)
    id = alice.remember("First", tags=["a, b"], importance=0.333).id
    version = alice.share(id, ids.bob, "write").version
    bob, form = client(ids.bob), {"tags": "a, b", "importance": "0.33", "scope": "shared", "version": version}
    assert bob.submit(f"/memories/{id}/edit", text="Second", **form).status_code == 303
    assert (alice.get(id).text, alice.get(id).tags) == ("Second", ["a, b"])
    stale = bob.submit(f"/memories/{id}/edit", text="Third", **form)
    assert stale.status_code == 409 and "Second" in stale.text and "Third" in stale.text
    assert alice.get(id).text == "Second"


def test_an_open_form_does_not_undo_what_changed_beside_it(server, ids, client):
    alice, http = server.store.view(ids.alice, ids.team), client(ids.alice)
    id = say(alice, "I may be leaving")
    form = dict(re.findall(r'name="(was_\w+)" value="([^"]*)"', http.get(f"/memories/{id}/edit").text))
    say(alice, "Keep this between us")
    assert http.submit(f"/memories/{id}/edit", title="Plans", sensitivity="normal", **form).status_code == 303
    assert (alice.get(id).title, alice.get(id).sensitivity) == ("Plans", "private")


def test_memories_are_linked_archived_and_paged(server, ids, client):
    alice, http = server.store.view(ids.alice), client(ids.alice)
    a, b, *_ = (one.id for one in alice.remember_many([{"text": f"note{n}"} for n in range(60)]))
    first = http.get("/library").text
    second = http.get(re.search(r'rel="next" href="([^"]+)"', first)[1]).text
    assert len(set(re.findall(r">(note\d+)<", first + second))) == 60
    http.submit(f"/memories/{a}/link", other=f"{server.url}/memories/{b}", relation="causal")
    assert [link.target for link in alice.links(a, type="causal")] == [b]
    http.submit(f"/memories/{a}/unlink", source=a, target=b, type="causal")
    assert alice.links(a, type="causal") == []
    http.submit(f"/memories/{a}/archive", archived="True")
    assert re.findall(r">(note\d+)<", http.get("/library?archived=yes").text) == ["note0"]


def test_the_host_manages_rooms_people_and_tokens(server, ids, client):
    store, host, room = server.store, client(unique("host"), host=True), unique("a/b")
    host.submit("/rooms", id=room, access="closed")
    assert host.submit("/rooms", id=room).status_code == 422
    for who in ({"person": ids.alice}, {"person": ids.bob}, {"new_person": ids.carol}):
        host.submit(f"/room/join?id={room}", **who)
    host.submit(f"/room/leave?id={room}", member=ids.bob)
    host.submit(f"/room/access?id={room}", access="confidential")
    assert (store.room(room).members, store.room(room).access) == ([ids.alice, ids.carol], "confidential")

    host.submit("/tokens", person=ids.bob, read_only="yes", kinds=["fact", "task"], ttl="86400")
    token = store.authenticate(re.search(r"tactful_[0-9a-f]{64}", host.get("/tokens").text)[0])
    assert (token.person, token.read_only, token.kinds, token.rooms) == (
        ids.bob,
        True,
        ["fact", "task"],
        None,
    )
    assert not re.search(r"tactful_[0-9a-f]{64}", host.get("/tokens").text)
    host.submit(f"/tokens/{token.id}/revoke")
    assert store.token(token.id).state == "revoked"

    id = store.view(ids.carol).remember("Hers").id
    assert host.submit(f"/person/erase?id={ids.carol}", confirmation="yes").status_code == 422
    assert sees(store.view(ids.carol), id)
    host.submit(f"/person/erase?id={ids.carol}", confirmation=ids.carol)
    assert not sees(store.view(ids.carol), id)


def test_a_mistyped_address_gets_a_page_that_says_so(ids, client):
    http = client(ids.alice, host=True)
    library = ("since=soon", "until=9999-12-31", "kind=x", "q=a&offset=-1", "sort=x", "as=%00")
    others = ("/?days=7", "/profile?as_of=x", "/person", "/audit?action=x", "/rooms?offset=x")
    for path in [*(f"/library?{query}" for query in library), *others]:
        response = http.get(path)
        assert response.status_code == 422 and 'role="alert"' in response.text, path


def test_the_audit_log_names_the_host_who_used_someones_view(server, ids, client):
    http, id = client(boss := unique("boss"), host=True), server.store.view(ids.alice).remember("Tea").id
    http.get(f"/memories/{id}?as={ids.alice}")
    http.submit(f"/library/forget?as={ids.alice}", ids=id)
    assert f"{boss}</bdi>, as <bdi>{ids.alice}" in http.get(f"/audit?memory={id}").text
    events = {(one.action, one.actor, one.person) for one in server.store.audit(memory=id)}
    assert events == {("write", None, ids.alice), ("read", boss, ids.alice), ("forget", boss, ids.alice)}


def test_the_console_shows_a_partial_list_and_what_matched_nothing(server, ids, client):
    http, id = client("host", host=True), unique("room")
    http.submit("/rooms", id=id, name="Hikers", access="closed")
    http.submit(f"/room/join?id={id}", person=ids.alice)
    page = http.get(f"/room?id={id}").text
    assert "Hikers" in page and "a stranger may be listening" in page
    assert http.submit(f"/room/leave?id={id}", member=ids.bob).status_code == 404
    assert http.submit("/person/erase?id=nobody-at-all", confirmation="nobody-at-all").status_code == 404
    http.submit(f"/room/complete?id={id}", complete="true")
    assert server.store.room(id).complete


def test_a_token_cannot_preview_as_others_or_act_on_their_imports(server, ids, client):
    server.store.view(ids.alice).remember("I like zebras", kind="preference")
    chat = io.BytesIO(b"21/09/2026, 15:13 - Ana: hello")
    id, bob = server.store.import_upload(chat, "zebras.txt", ids.alice).id, client(ids.bob)
    say(server.store.view(ids.alice, ids.team), "Hello")
    assert bob.submit("/preview", message="What do I like?", person=ids.alice).status_code == 403
    assert bob.get(f"/imports/{id}").status_code == 404 and "zebras" not in bob.get("/sources").text
    assert {bob.submit(f"/imports/{id}/{act}", speaker="Ana").status_code for act in ("claim", "undo")} == {
        404
    }
    assert bob.submit(f"/person/download?id={ids.alice}").status_code == 403
