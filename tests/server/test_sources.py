import json

import pytest
from serving import problem

import tactful


@pytest.fixture
def chat(tmp_path):
    path = tmp_path / "chats" / "chat.json"
    path.parent.mkdir()
    path.write_text(json.dumps([{"role": "user", "content": "I keep bees"}]))
    return path


def test_a_person_uploads_a_history_into_their_own_home_only(server, alice, ids, chat):
    def upload(**params):
        return alice.post("/v1/imports", params={"name": "chat.json", **params}, content=chat.read_bytes())

    assert problem(upload(person=ids.bob)) == (403, "host_only")
    assert problem(upload(as_rooms="true")) == (403, "host_only")
    assert problem(upload(path=str(chat)))[0] == 422
    assert upload().json()["turns"] == 1
    assert [one.text for one in server.store.view(ids.alice).list()] == ["I keep bees"]


def test_the_client_uploads_a_file_of_its_own_machine(server, ids, chat):
    handle = server.connect(ids.alice)
    assert handle.import_history(chat, ids.alice, dry_run=True, progress=print).turns == 1
    assert handle.stats().total == 0
    for unreadable in (chat.parent, chat.with_name("missing")):
        with pytest.raises(tactful.InvalidInput, match="Cannot upload"):
            handle.import_history(unreadable, ids.alice)


def test_the_host_connects_a_path_and_its_person_manages_it(server, ids, chat):
    alice, bob = server.connect(ids.alice), server.connect(ids.bob)
    with pytest.raises(tactful.Forbidden):
        alice.connect_source(chat.parent, ids.alice)
    source = server.connect(host=True).connect_source(chat.parent, ids.alice)
    assert ([one.id for one in alice.sources()], bob.sources(), bob.sync_sources()) == ([source.id], [], [])
    with pytest.raises(tactful.NotFound):
        bob.disconnect_source(source.id)
    with pytest.raises(tactful.Forbidden):
        bob.sources(ids.alice)
    alice.sync_sources()
    (turn,) = alice.list()
    assert alice.disconnect_source(chat.parent, erase=True).ids[0] == turn.id


def test_hermes_folders_that_would_mix_people_are_refused(server, host, ids, tmp_path):
    profile = tmp_path / ".hermes" / "profiles" / "work"
    (profile / "memories").mkdir(parents=True)

    def connect(path, person):
        return host.post("/v1/sources", json={"path": str(path), "person": person, "format": "hermes"})

    assert problem(connect(profile.parent, ids.alice)) == (422, "hermes_root_is_profiles_container")
    assert problem(connect("profiles/work", ids.alice)) == (422, "invalid_input")
    id = connect(profile, ids.alice).json()["id"]
    assert problem(connect(profile, ids.bob)) == (409, "hermes_root_overlaps_other_user")
    assert host.delete(f"/v1/sources/{id}").status_code == 200
