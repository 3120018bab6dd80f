"""What release 0.1.0 stored and exported, as `save_release.py` saved it."""

import gzip
import io
import json

import pytest
from storage.save_release import GROUP, KEY, SAVED, SCHEMA, VIEWS, write_group, written
from storage.test_formats import shape
from support import texts

_BY_KEYWORD = [("ana", "heartbeat", "heartbeat"), ("ana", "帐篷", "帐篷"), ("mei", "熊猫", "熊猫")]
_BY_MEANING = [
    ("ana", "practising a string instrument", "violin"),
    ("ana", "wrong sum on a bill", "invoice"),
    ("mei", "a family outing to see animals", "动物园"),
]


def saved(name):
    return gzip.decompress((SAVED / f"{name}.gz").read_bytes())


@pytest.fixture(
    params=["plain", "encrypted", "postgres", "plain export into sqlite", "encrypted export into postgres"]
)
def released(request, open_store, tmp_path):
    """A store with the release's data, and what the release showed of it."""
    name, *how = request.param.split()
    location, key = tmp_path / "old.db", KEY if name == "encrypted" else None
    if "postgres" in request.param:
        location = request.getfixturevalue("postgres_url")
    if name == "postgres":
        dump = saved("postgres.sql").decode().replace(f"CREATE SCHEMA {SCHEMA};", "")
        request.getfixturevalue("postgres").run(dump.replace(SCHEMA, location.rpartition("%3D")[2]))
    elif not how:
        location.write_bytes(saved(f"{name}.db"))
    store = open_store(location, key=key, embedder=None, timezone="UTC")
    if how:
        store.restore(io.BytesIO(saved(f"{name}.jsonl")))
    fresh = request.getfixturevalue("postgres").fresh_url() if "postgres" in request.param else ":memory:"
    assert shape(store) == shape(open_store(fresh))
    return store, json.loads(saved("shown.json"))[name]


def test_what_the_release_kept_opens_whole_and_is_found(released, tmp_path):
    store, shown = released
    for _ in ("as it opens", "after learning again"):
        assert {f"{who} in {room}": written(store.view(who, room)) for who, room in VIEWS} == shown
        for method, cases in (("keyword", _BY_KEYWORD), ("semantic", _BY_MEANING)):
            for person, query, word in cases:
                hits = store.view(person).recall(query, method=method, kinds=["turn"], limit=3)
                assert not hits.partial and word in " ".join(texts(hits)), (method, query)
        assert store.check() == [] and not store.dream().failures

    for person, corrected, gone in (("ana", "Initech", "Globex vegetarian"), ("mei", "重庆", "成都 花生")):
        listed = store.view(person).list(limit=1000)
        facts = " ".join(one.text for one in listed if one.kind != "turn" and not one.outdated)
        assert corrected in facts and not [word for word in gone.split() if word in facts]
    assert store.import_history(write_group(tmp_path), "ana", me=["Ana"], as_rooms=True).turns == 0
    assert {one.room for one in store.view("ana", GROUP).list()} == {GROUP}
    assert {room.id: room.complete for room in store.rooms()} == {"team": True, GROUP: False, "choir": False}
    assert texts(store.view("ida", "choir").list(kinds=["turn"])) == ["Rehearsal starts at seven."]


def test_the_releases_transcripts_are_in_their_projects_from_the_first_read(released):
    store, _ = released
    listed = store.view("ana", project="*").list(limit=1000)
    coded = {one.id: one.metadata["workspace"] for one in listed if "workspace" in one.metadata}
    assert coded and coded == {one.id: one.project for one in listed if one.project and not one.sources}
    elsewhere = store.view("ana", project="elsewhere").list(limit=1000)
    assert elsewhere and not [one for one in elsewhere if coded.keys() & {one.id, *one.sources}]


@pytest.mark.parametrize("written_by", ["the release", "this version"])
def test_one_persons_export_does_not_make_a_room_of_one(open_store, location, written_by):
    export = io.BytesIO(saved("person.jsonl"))
    if written_by == "this version":
        (first := open_store(":memory:")).restore(export)
        first.set_room("choir", ["ida", "joe"], name="Choir")
        first.export(export := io.BytesIO(), person="ida")
        export.seek(0)
    (store := open_store(location)).restore(export)
    assert (store.room("choir").members, store.room("choir").complete) == (["ida"], False)
    assert texts(store.view("ida", "choir").list()) == ["Rehearsal starts at seven."]
    assert len(store.view("ida").list()) == 2
